// Images in awkward layouts.
#pragma once

#include <cstdlib>
#include <vector>

#include "image/view.h"
#include "support/random.h"

namespace usp::test {

// Memory that ends exactly at the last value, so that a sanitizer sees any byte beyond it.
struct StridedImage {
  StridedImage(Size size, int channels, Format format, ptrdiff_t channel_stride, ptrdiff_t pixel_stride,
               ptrdiff_t row_stride)
      : view{nullptr, size, channels, format, channel_stride, pixel_stride, row_stride} {
    const ptrdiff_t rows = std::abs(row_stride) * (size.height - 1);
    bytes.resize(rows + pixel_stride * (size.width - 1) + channel_stride * (channels - 1) + element_bytes(format));
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = std::byte(i * 7 + 3);
    view.data = bytes.data() + (row_stride < 0 ? rows : 0);
  }
  StridedImage(const StridedImage& other) : bytes(other.bytes), view(other.view) {
    view.data = bytes.data() + (other.view.data - other.bytes.data());
  }

  std::vector<std::byte> bytes;
  ImageView view;
};

inline StridedImage random_layout(Size size, int channels, Format format, Random& random) {
  const ptrdiff_t element = element_bytes(format), padding = random.among({0, 0, 3, 64});
  if (random.one_in(5)) {
    const ptrdiff_t row = element * size.width + padding;
    return {size, channels, format, row * size.height, element, row};
  }
  const ptrdiff_t pixel = element * random.between(channels, 4) + random.among({0, 0, 1});
  return {size, channels, format, element, pixel, (pixel * size.width + padding) * random.among({1, 1, -1})};
}

}  // namespace usp::test
