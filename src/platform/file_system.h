// What std::filesystem and <cstdio> lack. A call that gives null or false leaves its reason for system_reason().
#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "platform/path.h"

namespace usp {

inline std::string system_reason() { return std::generic_category().message(errno); }

struct CloseStream {
  void operator()(std::FILE* stream) const { static_cast<void>(std::fclose(stream)); }
};
// Binary, and not inherited by child processes. The file can be renamed, replaced or removed while it is open.
using Stream = std::unique_ptr<std::FILE, CloseStream>;

Stream open_for_reading(const Path& path);
// Fails if `path` exists. The new file takes the permissions of `earlier`, if there is one.
Stream create_successor(const Path& path, const Path& earlier);

uint64_t position_of(std::FILE* stream);
[[nodiscard]] bool seek_to(std::FILE* stream, uint64_t position);
// Returns once all that was written is on the disk.
[[nodiscard]] bool sync_to_disk(std::FILE* stream);

// Whatever writes to a file or replaces it changes this, as far as the file system's clock can tell.
struct FileStatus {
  std::array<uint64_t, 2> identity{};  // its volume, and its number there
  uint64_t size = 0;
  int64_t written = 0, changed = 0;  // its data, and anything about it, in nanoseconds since 1970

  bool operator==(const FileStatus&) const = default;
};
// Of an open file, since NFS answers for a name from its cache.
std::optional<FileStatus> status_of(std::FILE* stream);

// For a folder: whether files can be made in it.
[[nodiscard]] bool may_write(const Path& path);
[[nodiscard]] bool rename_over(const Path& from, const Path& to);
// Safe in the handler of a signal.
void remove_file(const Path::value_type* path) noexcept;
// Leaves the file alone if some process still has the stream that create_successor gave for it.
void remove_if_abandoned(const Path& path);

}  // namespace usp
