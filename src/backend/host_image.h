// An OwnedImage in host memory.
#pragma once

#include "backend/backend.h"
#include "backend/host_buffer.h"
#include "image/pixels.h"

namespace usp {

class HostImage final : public OwnedImage {
 public:
  HostImage(Ledger& ledger, Size size) : size_(size), pixels_(ledger, packed_rgb_bytes(size)) {}

  [[nodiscard]] ImageView view() const override { return ImageView::packed(pixels_.data(), size_); }
  void write(const ImageView& from) override {
    for_each_run(size_.rect(),
                 [&](Range x, int y, size_t at) { read_pixels(from, x, y, false, pixels_.floats() + at); });
  }
  void read(const ImageView& to) const override {
    for_each_run(size_.rect(),
                 [&](Range x, int y, size_t at) { write_pixels(to, x, y, false, pixels_.floats() + at); });
  }

 private:
  Size size_;
  HostBuffer pixels_;
};

}  // namespace usp
