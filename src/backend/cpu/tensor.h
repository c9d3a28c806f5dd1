// A tensor's rows in host memory. A row is [block][pixel][lane], where a block is one vector of channels.
#pragma once

#include <algorithm>
#include <cstddef>

#include "plan/task.h"

namespace usp::cpu {

struct Tensor : TensorRows {
  std::byte* const* slots = nullptr;
  int lanes = 1;

  [[nodiscard]] int blocks() const { return channels / lanes; }
  [[nodiscard]] ptrdiff_t block_stride() const { return ptrdiff_t{stored_width} * lanes; }

  // Pixel 0 of block 0; pixel -1 is the left margin. All rows above or below the tensor are its two rows of zeros.
  [[nodiscard]] float* row(int y) const {
    const Address place = address(std::clamp(y, -1, size.height));
    return reinterpret_cast<float*>(slots[place.slot] + place.offset) + lanes;
  }
  // From a row's start. The next pixel's value is `lanes` further on.
  [[nodiscard]] ptrdiff_t index(ptrdiff_t x, int channel) const {
    return channel / lanes * block_stride() + x * lanes + channel % lanes;
  }

  // Zeroes these blocks of whichever margins border on pixels `x` of the row.
  void clear_margins(float* row, Range x, Range block_range) const {
    for (int block = block_range.begin; block < block_range.end; ++block) {
      float* line = row + block * block_stride();
      if (x.begin == 0) std::fill(line - lanes, line, 0.0F);
      if (x.end >= size.width) std::fill(line + ptrdiff_t{size.width} * lanes, line + block_stride() - lanes, 0.0F);
    }
  }
};

}  // namespace usp::cpu
