#include "image/statistics.h"

#include <array>
#include <cmath>
#include <span>

#include "image/pixels.h"

namespace usp {

void Statistics::append(const Statistics& below) {
  sum += below.sum;
  if (smallest.pixel.x < 0 || below.smallest.value < smallest.value) smallest = below.smallest;
  if (largest.pixel.x < 0 || below.largest.value > largest.value) largest = below.largest;
  bad_pixels += below.bad_pixels;
}

Statistics measure_statistics(const ImageView& view, Range rows, bool is_signed) {
  Statistics statistics;
  std::array<float, size_t{3} * kMaxRun> rgb;
  for_each_run({{0, view.size.width}, rows}, [&](Range run, int y, size_t /*at*/) {
    read_pixels(view, run, y, is_signed, rgb.data());
    for (int x = run.begin; x < run.end; ++x) {
      bool bad = false;
      for (const float value : std::span(rgb).subspan(3 * (x - run.begin), view.channels)) {
        bad |= !std::isfinite(value);
        if (std::isfinite(value)) statistics.append({value, {value, {x, y}}, {value, {x, y}}});
      }
      statistics.bad_pixels += static_cast<int>(bad);
    }
  });
  return statistics;
}

}  // namespace usp
