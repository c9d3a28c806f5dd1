// Portable float maps (PFM) and their half-float twin (PHM): a line of type, one of size, one of scale, then raw rows
// from the bottom up.
#pragma once

#include "files/image_file.h"

namespace usp::files {

struct PfmHeader {
  Size size;
  int channels = 3;
  Storage storage = Storage::kFloat;
  bool big_endian = false;
  float scale = 1;  // multiplies every value
  size_t data_offset = 0;

  [[nodiscard]] size_t row_bytes() const;
};

// `head` is the start of a file of `file_size` bytes. Throws unless that file holds all the rows.
PfmHeader parse_pfm_header(std::span<const std::byte> head, uint64_t file_size);
void decode_pfm_row(const PfmHeader& header, std::span<const std::byte> stored, std::span<float> values);

std::unique_ptr<ImageFile> open_pfm(FileReader file, FileFormat format);
// Always three plain lines and little-endian data, which is all that some readers take.
void write_pfm(const Picture& picture, Storage storage, AtomicFile& output);

}  // namespace usp::files
