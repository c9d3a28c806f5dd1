// Pixels that own their memory.
#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <span>

#include "image/view.h"
#include "platform/large_memory.h"

namespace usp::files {

// Packed floats, 1 to 3 to a pixel, top row first.
class Picture {
 public:
  // The values start unset, so that memory is touched only as fast as a file delivers the pixels that it claims.
  Picture(Size size, int channels);

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] int channels() const { return channels_; }
  [[nodiscard]] ImageView view() const { return ImageView::packed(first(), size_, channels_); }

  [[nodiscard]] std::span<float> values() { return {first(), row_length() * size_.height}; }
  [[nodiscard]] std::span<const float> values() const { return {first(), row_length() * size_.height}; }
  [[nodiscard]] std::span<float> row(int y) { return values().subspan(row_length() * y, row_length()); }
  [[nodiscard]] std::span<const float> row(int y) const { return values().subspan(row_length() * y, row_length()); }

 private:
  [[nodiscard]] float* first() const { return reinterpret_cast<float*>(memory_.get()); }
  [[nodiscard]] size_t row_length() const { return static_cast<size_t>(size_.width) * channels_; }

  Size size_;
  int channels_;
  LargeMemory memory_;
};

Picture copy_of(const Picture& picture);

// Value by value.
void multiply(Picture& picture, const Picture& factor);

// One channel becomes x x x, and two become x y y.
Picture to_rgb(Picture picture);

// Each pixel is the mean of those that it covers. `size` is no larger than the picture.
Picture shrink(const Picture& picture, Size size);

// The nearest level of an integer that stands for 0..1. NaN becomes 0.
template <class Level>
Level quantize(float value) {
  const float unit = value > 0 ? std::min(value, 1.0F) : 0;
  return static_cast<Level>(std::lrint(unit * std::numeric_limits<Level>::max()));
}

struct Pixels {
  Picture color;
  std::optional<Picture> alpha;
};

}  // namespace usp::files
