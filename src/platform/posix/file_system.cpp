#include "platform/file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace usp {
namespace {

int64_t nanoseconds_of(const timespec& time) {
  // Unsigned, since a file may claim a date beyond 2262.
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

}  // namespace

Stream open_for_reading(const Path& path) { return Stream(std::fopen(path.c_str(), "rbe")); }

Stream create_successor(const Path& path, const Path& earlier) {
  Stream stream(std::fopen(path.c_str(), "wbxe"));
  if (!stream) return stream;
  const int file = fileno(stream.get());
  flock(file, LOCK_EX | LOCK_NB);  // a sign of life for remove_if_abandoned
  struct stat status {};
  if (stat(earlier.c_str(), &status) == 0) {
    // Either may be forbidden, or mean nothing on this file system, and the picture is no worse for it.
    [[maybe_unused]] const int kept_group = fchown(file, static_cast<uid_t>(-1), status.st_gid);
    fchmod(file, status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
  }
  return stream;
}

uint64_t position_of(std::FILE* stream) { return static_cast<uint64_t>(ftello(stream)); }

bool seek_to(std::FILE* stream, uint64_t position) {
  return fseeko(stream, static_cast<off_t>(position), SEEK_SET) == 0;
}

bool sync_to_disk(std::FILE* stream) { return std::fflush(stream) == 0 && fsync(fileno(stream)) == 0; }

std::optional<FileStatus> status_of(std::FILE* stream) {
  struct stat status {};
  if (fstat(fileno(stream), &status) != 0) return std::nullopt;
#ifdef __APPLE__
  const timespec written = status.st_mtimespec, changed = status.st_ctimespec;
#else
  const timespec written = status.st_mtim, changed = status.st_ctim;
#endif
  return FileStatus{.identity = {static_cast<uint64_t>(status.st_dev), status.st_ino},
                    .size = static_cast<uint64_t>(status.st_size),
                    .written = nanoseconds_of(written),
                    .changed = nanoseconds_of(changed)};
}

bool may_write(const Path& path) {
  std::error_code ignored;
  return access(path.c_str(), std::filesystem::is_directory(path, ignored) ? W_OK | X_OK : W_OK) == 0;
}

bool rename_over(const Path& from, const Path& to) { return std::rename(from.c_str(), to.c_str()) == 0; }

void remove_file(const Path::value_type* path) noexcept { unlink(path); }

void remove_if_abandoned(const Path& path) {
  const int file = open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return;
  if (flock(file, LOCK_EX | LOCK_NB) == 0) unlink(path.c_str());
  close(file);
}

}  // namespace usp
