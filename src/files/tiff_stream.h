// libtiff on our own files, with its errors as exceptions.
#pragma once

#include <tiffio.h>

#include <memory>

#include "files/file_reader.h"
#include "platform/atomic_file.h"

namespace usp::files {

class TiffStream {
 public:
  explicit TiffStream(FileReader& input);
  // Only a BigTIFF can be larger than 4 GiB, but fewer programs read one.
  TiffStream(AtomicFile& output, bool is_big);
  TiffStream(const TiffStream&) = delete;
  TiffStream& operator=(const TiffStream&) = delete;
  ~TiffStream() = default;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }
  // Throws the cause unless a call to libtiff succeeded, and every read and write so far.
  void require(bool succeeded) const;

  // `absent` is for a tag that is missing and has no default.
  template <class Value>
  [[nodiscard]] Value field(uint32_t tag, Value absent = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &absent);
    return absent;
  }
  template <class... Values>
  void set_field(uint32_t tag, Values... values) const {
    require(TIFFSetField(get(), tag, values...) == 1);
  }

 private:
  void open(const char* mode);
  tmsize_t read(void* bytes, tmsize_t count) noexcept;
  tmsize_t write(const void* bytes, tmsize_t count) noexcept;

  FileReader* input_ = nullptr;
  AtomicFile* output_ = nullptr;
  uint64_t position_ = 0, size_ = 0;
  std::string failure_;  // of the file. libtiff has to clean up after one, so it cannot be thrown at once
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFCleanup};
};

}  // namespace usp::files
