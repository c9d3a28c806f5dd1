// A regular file open for reading. Its errors give the cause alone; callers add the name with naming_file.
#pragma once

#include <cstdint>
#include <cstdio>
#include <span>
#include <vector>

#include "files/text.h"
#include "platform/file_system.h"

namespace usp::files {

class FileReader {
 public:
  explicit FileReader(const Path& path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] uint64_t size() const { return size_; }
  // For a codec that reads by itself. position() is then wrong until the next seek().
  [[nodiscard]] std::FILE* stream() const { return stream_.get(); }

  [[nodiscard]] uint64_t position() const { return position_; }
  void seek(uint64_t position);
  // Fills all of `bytes`, or throws.
  void read(std::span<std::byte> bytes);
  // The file from its start, up to `most` bytes.
  std::vector<std::byte> head(uint64_t most);

 private:
  Path path_;
  uint64_t size_ = 0, position_ = 0;
  Stream stream_;
};

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace usp::files
