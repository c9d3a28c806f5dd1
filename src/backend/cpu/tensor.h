// A tensor's rows in host memory. A pixel's channels are contiguous, in blocks of one vector each.
#pragma once

#include <algorithm>
#include <cstddef>

#include "plan/task.h"

namespace usp::cpu {

struct Tensor : TensorRows {
  std::byte* slot_data = nullptr;

  // Pixel 0 of the row; pixel -1 is the left margin. All rows above or below the tensor are its two rows of zeros.
  [[nodiscard]] float* row(int y) const {
    return reinterpret_cast<float*>(slot_data + offset(std::clamp(y, -1, size.height))) + channels;
  }

  // Zeroes these channels of whichever margins border on pixels `x` of the row.
  void clear_margins(float* row, Range x, Range channel_range) const {
    const auto clear = [&](ptrdiff_t pixel) {
      std::fill_n(row + pixel * channels + channel_range.begin, channel_range.size(), 0.0F);
    };
    if (x.begin == 0) clear(-1);
    if (x.end < size.width) return;
    for (int pixel = size.width; pixel < stored_width - 1; ++pixel) clear(pixel);
  }
};

}  // namespace usp::cpu
