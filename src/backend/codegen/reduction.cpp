#include "backend/codegen/reduction.h"

namespace usp::shader {

float Summary::exposure() const {
  const LitBins lit{log2_sum, lit_bins};
  return exposure_from({&lit, 1});
}

Statistics Summary::statistics(int image_width) const {
  const auto pixel = [&](uint32_t at) {
    return at == UINT32_MAX ? Point{-1, -1}
                            : Point{static_cast<int>(at) % image_width, static_cast<int>(at) / image_width};
  };
  return {double{scaled_sum} / kSumScale, {smallest, pixel(smallest_at)}, {largest, pixel(largest_at)}, bad_pixels};
}

Reduction::Reduction(Size image)
    : bins{exposure_bin_count(image.width), exposure_bin_count(image.height)},
      runs{divide_up(bins.width, kRunBins), bins.height},
      counts{runs.width * runs.height} {
  while (counts.back() > 1) counts.push_back(divide_up(counts.back(), kFanIn));
}

}  // namespace usp::shader
