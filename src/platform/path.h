// Paths. As text they are the system's bytes on POSIX, and UTF-8 on Windows.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/error.h"

namespace usp {

using Path = std::filesystem::path;

inline std::string quote_path(const Path& path) { return join("'", path.string(), "'"); }

// Where the file's own name begins, after its drive and its folders.
size_t start_of_name(std::string_view path);

}  // namespace usp
