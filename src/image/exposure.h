// Automatic exposure: the scale that brings the geometric mean of the luminance of ~16x16 bins to middle grey.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "image/view.h"

namespace usp {

inline constexpr int kExposureBinSide = 16;
inline constexpr std::array<float, 3> kLuminanceWeights{0.212671F, 0.715160F, 0.072169F};
inline constexpr double kDarkestLitBin = 1e-8;  // darker bins are empty background, and do not count
inline constexpr double kMiddleGrey = 0.18;

// A side is cut into equal bins of at most kExposureBinSide pixels.
constexpr int exposure_bin_count(int side) { return divide_up(side, kExposureBinSide); }
constexpr int exposure_bin_start(int bin, int side) { return bin * side / exposure_bin_count(side); }

struct LitBins {
  double log2_sum = 0;
  int64_t count = 0;
};

// Rows of bins are independent, and are combined in order, so any number of threads gives the same exposure.
LitBins measure_bin_row(const ImageView& color, int bin_row);
float exposure_from(std::span<const LitBins> bin_rows);

// The whole measurement on the calling thread.
float measure_exposure(const ImageView& color);

}  // namespace usp
