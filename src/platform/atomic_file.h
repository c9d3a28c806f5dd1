// A file that appears whole or not at all.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "platform/file_system.h"

namespace usp {

// Writes to a hidden file beside the destination, which commit() renames. Until then an earlier file of that name stays
// whole, and may even be the input. The new file takes its permissions. A symbolic link is followed, and stays a link.
// Errors give the cause alone; callers add the name with naming_file.
class AtomicFile {
 public:
  explicit AtomicFile(const Path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // Throws if the constructor would, but creates nothing.
  static void check(const Path& path);
  // Deletes the hidden files for these destinations in `folder` that no process is writing: SIGKILL leaves them.
  static void remove_abandoned(const Path& folder, std::span<const Path> destinations);

  [[nodiscard]] uint64_t position() const noexcept;
  void seek(uint64_t position);
  void write(std::span<const std::byte> bytes);
  [[nodiscard]] bool has_failed() const { return !failure_.empty(); }
  // Throws if any earlier call failed, even one whose error was swallowed: OpenEXR writes in its destructors.
  // `last_check` runs once the data is on the disk, just before the rename, and throws to prevent that.
  void commit(const std::function<void()>& last_check = {});

 private:
  void require(bool succeeded);
  void forget() noexcept;

  Path destination_, temporary_;
  std::atomic<const Path::value_type*>* listing_ = nullptr;
  Stream stream_;
  std::string failure_;
};

// Deletes the hidden files of all open AtomicFiles. For the handler of a signal that ends the process.
void remove_unfinished_outputs() noexcept;

}  // namespace usp
