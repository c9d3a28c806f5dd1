#include "workflow/repairs.h"

#include <algorithm>

namespace usp::workflow {
namespace {

using files::Picture;

bool is_gap(float value) { return !std::isfinite(value); }

// Of the 3x3 pixels. In the middle one only what is positive counts, such as the other channels of a spectral sample.
float peak_around(const Picture& color, int x, int y) {
  const Rect whole = color.size().rect();
  const Rect around{Range{x - 1, x + 2}.within(whole.x), Range{y - 1, y + 2}.within(whole.y)};
  const size_t channels = color.channels();
  float peak = 0;
  for (int row = around.y.begin; row < around.y.end; ++row) {
    for (int column = around.x.begin; column < around.x.end; ++column) {
      for (const float value : color.row(row).subspan(column * channels, channels)) {
        if (!is_gap(value)) peak = std::max(peak, row == y && column == x ? value : std::abs(value));
      }
    }
  }
  return peak;
}

// Along `count` values that lie `stride` apart.
void fill_line(float* first, ptrdiff_t stride, int count) {
  const auto at = [&](int i) -> float& { return first[i * stride]; };
  for (int i = 1; i < count; ++i) at(i) = is_gap(at(i)) ? at(i - 1) : at(i);
  for (int i = count - 2; i >= 0; --i) at(i) = is_gap(at(i)) ? at(i + 1) : at(i);
}

}  // namespace

void raise_negative_outliers(Picture& color) {
  constexpr float kOutlier = 4;  // times the peak
  for (int y = 0; y < color.size().height; ++y) {
    const std::span<float> row = color.row(y);
    for (size_t i = 0; i < row.size(); ++i) {
      if (row[i] >= 0 || is_gap(row[i])) continue;
      // With nothing around it, it is a sample of a sparse pass.
      const float peak = peak_around(color, static_cast<int>(i) / color.channels(), y);
      if (peak > 0 && row[i] < -kOutlier * peak) row[i] = -peak;
    }
  }
}

size_t fill_gaps(Picture& alpha) {
  const size_t gaps = std::ranges::count_if(alpha.values(), is_gap);
  if (gaps == 0) return 0;
  const auto [width, height] = alpha.size();
  for (int y = 0; y < height; ++y) fill_line(alpha.row(y).data(), 1, width);
  for (float& top : alpha.row(0)) fill_line(&top, width, height);
  return gaps;
}

}  // namespace usp::workflow
