// Pulls the next batch's pixels into the second-level cache while arithmetic keeps the core busy. The kernels
// would otherwise stall on memory, because their streams are too short for the hardware to pick up.
#pragma once

#include <array>
#include <cstddef>

#include "backend/cpu/planes.h"
#include "backend/cpu/tensor.h"
#include "backend/host_buffer.h"
#include "image/view.h"

namespace usp::cpu {

inline constexpr int kLineFloats = kCacheLine / sizeof(float);

#ifdef __wasm__
inline constexpr bool kCanPrefetch = false;
#else
inline constexpr bool kCanPrefetch = true;
#endif

class Prefetcher {
 public:
  // Rows past the capacity, which only the short rows of narrow batches reach, are left to the hardware.
  void add(const Tensor& tensor, Rect pixels, Range blocks) {
    if (!kCanPrefetch) return;
    const auto [x, y] = pixels;
    const int lines = divide_up(x.size() * tensor.lanes, kLineFloats);
    for (int row = std::max(y.begin, 0); row < y.end && count_ < kCapacity; ++row) {
      push(tensor.row(row) + tensor.index(x.begin, blocks.begin * tensor.lanes), tensor.block_stride(), blocks.size(),
           lines);
    }
  }
  // The first planes of a row of the pyramid.
  void add_halves(const PlaneRow& row, int planes, Range x) {
    push(row.half(0, 0) + x.begin, row.pitch() / 2, 2 * planes, divide_up(x.size(), kLineFloats));
  }
  void add_whole(const PlaneRow& row, int planes, Range x) {
    push(row.whole(0) + x.begin, row.pitch(), planes, divide_up(x.size(), kLineFloats));
  }
  // Whatever of these pixels the image has, unless they lie far apart.
  void add(const ImageView& image, Rect pixels) {
    const Range x = pixels.x.within({0, image.size.width}), y = pixels.y.within({0, image.size.height});
    if (!kCanPrefetch || x.empty() || image.pixel_stride <= 0 || image.pixel_stride > kCacheLine) return;
    const int planes = image.channel_stride < image.pixel_stride ? 1 : image.channels;
    const int lines = divide_up(x.size() * static_cast<int>(image.pixel_stride), kCacheLine);
    for (int row = y.begin; row < y.end; ++row) push(image.pixel(x.begin, row), image.channel_stride, planes, lines);
  }

  // Spreads all that was added over this many calls of advance().
  void pace(int calls) { lines_per_call_ = std::min(divide_up(total_lines_, std::max(calls, 1)), kLongestBurst); }

  void advance() {
    if (!kCanPrefetch || (lines_left_ == 0 && !start_next_block())) return;
    const int lines = std::min(lines_per_call_, lines_left_);
    for (int i = 0; i < lines; ++i, line_ += kCacheLine) __builtin_prefetch(line_, 0, 2);
    lines_left_ -= lines;
  }

 private:
  static constexpr int kCapacity = 64;
  static constexpr int kLongestBurst = 16;  // more would only queue behind the core's miss buffers

  struct Row {
    const std::byte* next_block;
    ptrdiff_t block_stride;
    int blocks_left, lines;
  };

  template <class T>
  void push(const T* first, ptrdiff_t block_stride, int blocks, int lines) {
    if (!kCanPrefetch || count_ == kCapacity) return;
    rows_[count_++] = {reinterpret_cast<const std::byte*>(first), block_stride * ptrdiff_t{sizeof(T)}, blocks, lines};
    total_lines_ += blocks * lines;
  }

  bool start_next_block() {
    if (current_ == count_) return false;
    Row& row = rows_[current_];
    line_ = row.next_block;
    lines_left_ = row.lines;
    if (--row.blocks_left == 0) {
      ++current_;
    } else {
      row.next_block += row.block_stride;
    }
    return true;
  }

  std::array<Row, kCapacity> rows_;
  int count_ = 0, current_ = 0;
  int total_lines_ = 0, lines_per_call_ = 0;
  const std::byte* line_ = nullptr;
  int lines_left_ = 0;
};

}  // namespace usp::cpu
