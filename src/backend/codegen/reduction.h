// Exposure and the image statistics come from one reduction, whose stages are fixed by the image's size.
#pragma once

#include <cstdint>
#include <vector>

#include "image/exposure.h"
#include "image/statistics.h"

namespace usp::shader {

inline constexpr int kFanIn = 128;                          // threads in a workgroup of any stage
inline constexpr int kRunBins = kFanIn / kExposureBinSide;  // bins that a workgroup of the first stage takes
inline constexpr float kSumScale = 0x1p-32F;                // so that 3 x 2^30 of the largest floats still add up

// As the shaders store it.
struct Summary {
  float scaled_sum, smallest, largest;
  uint32_t smallest_at, largest_at, bad_pixels;
  float log2_sum;
  uint32_t lit_bins;

  [[nodiscard]] float exposure() const;
  [[nodiscard]] Statistics statistics(int image_width) const;
};

// Stage i leaves counts[i] summaries in buffer i % 2, so two buffers serve any number of stages. The last count is 1.
struct Reduction {
  explicit Reduction(Size image);

  Size bins, runs;
  std::vector<int> counts;

  [[nodiscard]] uint64_t buffer_bytes(size_t buffer) const {
    return sizeof(Summary) * counts[std::min(buffer, counts.size() - 1)];
  }
  [[nodiscard]] int result_buffer() const { return static_cast<int>(counts.size() - 1) % 2; }
};

}  // namespace usp::shader
