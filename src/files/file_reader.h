// A regular file open for reading. Its errors give the cause alone; callers add the name with naming_file.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <vector>

#include "files/text.h"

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
  struct Close {
    void operator()(std::FILE* stream) const { static_cast<void>(std::fclose(stream)); }
  };

  Path path_;
  uint64_t size_ = 0, position_ = 0;
  std::unique_ptr<std::FILE, Close> stream_;
};

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// What errno says.
std::string system_reason();

}  // namespace usp::files
