#include "files/file_reader.h"

#include <system_error>

namespace usp::files {

FileReader::FileReader(const Path& path) : path_(path) {
  // Checked before opening, which would block on a pipe.
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (error) refuse("{}", error.message());
  if (is_directory(status)) refuse("it is a folder");
  if (!is_regular_file(status)) refuse("it is not a regular file");

  stream_ = open_for_reading(path);
  const std::optional<FileStatus> opened = stream_ ? status_of(stream()) : std::nullopt;
  if (!opened) refuse("{}", system_reason());
  size_ = opened->size;
  if (size_ == 0) refuse("it is empty");
}

void FileReader::seek(uint64_t position) {
  if (position > size_) refuse("it is truncated");
  if (!seek_to(stream(), position)) refuse("{}", system_reason());
  position_ = position;
}

void FileReader::read(std::span<std::byte> bytes) {
  const size_t count = bytes.empty() ? 0 : std::fread(bytes.data(), 1, bytes.size(), stream());
  position_ += count;  // newer OpenEXRs swallow the error, and tell a short read by this
  if (count == bytes.size()) return;
  refuse("{}", std::ferror(stream()) != 0 ? system_reason() : "it is truncated");
}

std::vector<std::byte> FileReader::head(uint64_t most) {
  std::vector<std::byte> bytes(std::min(most, size_));
  seek(0);
  read(bytes);
  return bytes;
}

}  // namespace usp::files
