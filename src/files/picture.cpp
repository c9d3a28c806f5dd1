#include "files/picture.h"

#include <array>
#include <functional>

#include "base/error.h"

namespace usp::files {

Picture::Picture(Size size, int channels)
    : size_(size), channels_(channels), memory_(allocate_large(sizeof(float) * row_length() * size.height)) {
  if (!memory_) fail(Fault::kOutOfMemory, "there is not enough memory for ", size.width, "x", size.height, " pixels");
}

Picture copy_of(const Picture& picture) {
  Picture copy(picture.size(), picture.channels());
  std::ranges::copy(picture.values(), copy.values().begin());
  return copy;
}

void multiply(Picture& picture, const Picture& factor) {
  std::ranges::transform(picture.values(), factor.values(), picture.values().begin(), std::multiplies());
}

Picture to_rgb(Picture picture) {
  const size_t channels = picture.channels();
  if (channels == 3) return picture;
  Picture rgb(picture.size(), 3);
  const std::span<float> from = picture.values(), to = rgb.values();
  for (size_t i = 0; i < to.size(); ++i) to[i] = from[i / 3 * channels + std::min(i % 3, channels - 1)];
  return rgb;
}

Picture shrink(const Picture& picture, Size size) {
  const auto covered = [](int64_t i, int64_t from, int64_t to) {
    return Range{static_cast<int>(i * from / to), static_cast<int>((i + 1) * from / to)};
  };
  const int channels = picture.channels();
  Picture small(size, channels);
  for (int y = 0; y < size.height; ++y) {
    const Range rows = covered(y, picture.size().height, size.height);
    for (int x = 0; x < size.width; ++x) {
      const Range columns = covered(x, picture.size().width, size.width);
      std::array<double, 3> sums{};
      for (int row = rows.begin; row < rows.end; ++row) {
        const std::span<const float> values = picture.row(row);
        for (int i = columns.begin * channels; i < columns.end * channels; ++i) sums[i % channels] += values[i];
      }
      for (int c = 0; c < channels; ++c) {
        small.row(y)[x * channels + c] = static_cast<float>(sums[c] / rows.size() / columns.size());
      }
    }
  }
  return small;
}

}  // namespace usp::files
