#include "platform/path.h"

#include "platform/path_spelling.h"

namespace usp {

size_t start_of_name(std::string_view path) { return path.rfind('/') + 1; }

std::vector<Path> expand_as_a_shell_would(const Path& argument) { return {argument}; }

Path spelling_for_comparison(const Path& path) { return path; }

}  // namespace usp
