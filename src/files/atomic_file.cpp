#include "files/atomic_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <random>
#include <utility>

#include "files/file_reader.h"

namespace usp::files {
namespace {

namespace fs = std::filesystem;

// The hidden files that exist now. A signal handler can neither lock nor follow a container that is growing.
std::array<std::atomic<const char*>, 256> unfinished;

std::atomic<const char*>* list_unfinished(const char* path) {
  for (std::atomic<const char*>& slot : unfinished) {
    const char* vacant = nullptr;
    if (slot.compare_exchange_strong(vacant, path)) return &slot;
  }
  refuse("{} other outputs are open", unfinished.size());
}

// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
Path follow_links(Path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; fs::is_symlink(path); ++links) {
    if (links == kMostLinks) refuse("its symbolic links form a loop");
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

Path checked_destination(const Path& path) {
  Path destination = follow_links(path);
  const Path folder = destination.has_parent_path() ? destination.parent_path() : ".";
  if (!fs::is_directory(folder)) refuse("there is no folder {}", quote_path(folder));
  if (access(folder.c_str(), W_OK | X_OK) != 0) refuse("{}", system_reason());
  if (fs::exists(destination)) {
    if (!fs::is_regular_file(destination)) refuse("it exists and is not a regular file");
    // Renaming needs no permission on the file, but its owner has protected it.
    if (access(destination.c_str(), W_OK) != 0) refuse("{}", system_reason());
  }
  return destination;
}

}  // namespace

AtomicFile::AtomicFile(const Path& path)
    : destination_(checked_destination(path)),
      temporary_(destination_.parent_path() /
                 fmt::format(".unspeckle-{}-{:08x}.tmp", getpid(), std::random_device()())),
      listing_(list_unfinished(temporary_.c_str())),
      stream_(std::fopen(temporary_.c_str(), "wbxe")) {
  if (stream_ == nullptr) {
    forget();
    refuse("{}", system_reason());
  }
  struct stat earlier {};
  if (stat(destination_.c_str(), &earlier) == 0) {
    // Either may be forbidden, or mean nothing on this file system, and the picture is no worse for it.
    [[maybe_unused]] const int kept_group = fchown(fileno(stream_), static_cast<uid_t>(-1), earlier.st_gid);
    fchmod(fileno(stream_), earlier.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
  }
}

AtomicFile::~AtomicFile() {
  if (stream_ != nullptr) static_cast<void>(std::fclose(stream_));
  if (listing_ != nullptr) unlink(temporary_.c_str());
  forget();
}

void AtomicFile::check(const Path& path) { checked_destination(path); }

uint64_t AtomicFile::position() const noexcept { return static_cast<uint64_t>(ftello(stream_)); }

void AtomicFile::seek(uint64_t position) { require(fseeko(stream_, static_cast<off_t>(position), SEEK_SET) == 0); }

void AtomicFile::write(std::span<const std::byte> bytes) {
  require(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), stream_) == bytes.size());
}

void AtomicFile::commit() {
  // Without the sync, a power cut could keep the new name and lose the data.
  require(std::fflush(stream_) == 0 && fsync(fileno(stream_)) == 0);
  require(std::fclose(std::exchange(stream_, nullptr)) == 0);
  require(std::rename(temporary_.c_str(), destination_.c_str()) == 0);
  forget();
}

void AtomicFile::require(bool succeeded) {
  if (!succeeded && failure_.empty()) failure_ = system_reason();
  if (!failure_.empty()) refuse("{}", failure_);
}

void AtomicFile::forget() noexcept {
  if (listing_ != nullptr) std::exchange(listing_, nullptr)->store(nullptr);
}

void remove_unfinished_outputs() noexcept {
  for (const std::atomic<const char*>& slot : unfinished) {
    if (const char* path = slot.load()) unlink(path);
  }
}

}  // namespace usp::files
