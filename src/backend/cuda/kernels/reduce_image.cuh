// Measures the exposure and the statistics of an image. A warp takes a bin, two rows of 16 pixels at a time.
//
// A block is kBinsPerBlock neighbouring bins of one row. It adds them to the running tally with atomics, and the block
// that brings the last bins works out the exposure.
//
// The exposure is the scaling by log-average luminance of Reinhard et al., "Photographic Tone Reproduction for Digital
// Images" (SIGGRAPH 2002), taken over bins in place of pixels.
#pragma once

#include "backend/cuda/kernels/pixels.cuh"
#include "image/exposure.h"

namespace usp::cuda {

// As Tally has it. Adding 0 makes the two zeros one.
__device__ inline unsigned long long extreme_key(float value, uint32_t pixel) {
  const uint32_t bits = __float_as_uint(value + 0.0F), rank = bits >> 31 != 0 ? ~bits : bits | 1U << 31;
  return static_cast<unsigned long long>(rank) << 32 | ~pixel;
}

__device__ __noinline__ inline void add_statistics(const ReduceImageParams& p, Rect bin, Tally& tally) {
  Tally own;
  for (int i = lane_index(); i < bin.x.size() * bin.y.size(); i += kWarpSize) {
    const int x = bin.x.begin + i % bin.x.size(), y = bin.y.begin + i / bin.x.size();
    const uint32_t pixel = static_cast<uint32_t>(y) * p.color.size.width + x;
    const Rgb rgb = read_pixel(p.color, x, y, p.is_signed);
    own.bad_pixels += isfinite(rgb[0]) && isfinite(rgb[1]) && isfinite(rgb[2]) ? 0 : 1;
#pragma unroll
    for (int c = 0; c < 3; ++c) {
      if (c >= p.color.channels || !isfinite(rgb[c])) continue;
      own.sum += rgb[c];
      own.smallest = max(own.smallest, extreme_key(-rgb[c], pixel));
      own.largest = max(own.largest, extreme_key(rgb[c], pixel));
    }
  }
  const auto plus = [](auto a, auto b) { return a + b; };
  const auto larger = [](auto a, auto b) { return max(a, b); };
  own = {.smallest = reduce_warp(own.smallest, larger),
         .largest = reduce_warp(own.largest, larger),
         .bad_pixels = reduce_warp(own.bad_pixels, plus),
         .sum = reduce_warp(own.sum, plus)};
  if (lane_index() != 0) return;
  atomicMax(&tally.smallest, own.smallest);
  atomicMax(&tally.largest, own.largest);
  atomicAdd(&tally.bad_pixels, own.bad_pixels);
  atomicAdd(&tally.sum, own.sum);
  __threadfence();
}

// A lane's share of a bin is every other row of one column.
__device__ inline float mean_luminance(const Pixels& color, Rect bin) {
  constexpr int kSteps = kExposureBinSide * kExposureBinSide / kWarpSize;
  const int x = bin.x.begin + lane_index() % kExposureBinSide, top = bin.y.begin + lane_index() / kExposureBinSide;
  const float share = 1.0F / (bin.x.size() * bin.y.size());
  const auto is_own = [&](int step) { return (x < bin.x.end) & (top + 2 * step < bin.y.end); };
  const auto plus = [&](float sum, const Rgb& rgb) {
    constexpr Rgb kWeights = kLuminanceWeights;
#pragma unroll
    for (int c = 0; c < 3; ++c) sum = fmaf(fmaxf(rgb[c], 0), kWeights[c] * share, sum);
    return sum;
  };

  // Floats are first summed as they are, with all loads in flight. Lanes beyond the bin read its edge again.
  float mean = INFINITY;
  if (FloatImage::can_be(color)) {
    const FloatImage floats = FloatImage::of(color);
    mean = 0;
#pragma unroll
    for (int i = 0; i < kSteps; ++i) {
      const float sum = plus(mean, read_pixel(floats, {min(x, bin.x.end - 1), min(top + 2 * i, bin.y.end - 1)}));
      mean = is_own(i) ? sum : mean;
    }
  }
  if (mean == INFINITY) {
    mean = 0;
#pragma unroll 1
    for (int i = 0; i < kSteps && is_own(i); ++i) {
      Rgb rgb = read_pixel(color, x, top + 2 * i, false);
      sanitise_infinities(color, x, top + 2 * i, rgb);
      mean = plus(mean, rgb);
    }
  }
  return fminf(reduce_warp(mean, [](float a, float b) { return a + b; }), FLT_MAX);
}

__device__ inline void conclude(Summary& summary) {
  const volatile Tally& running = summary.running;
  const Tally total{running.bins,    running.lit_bins,   running.log2_sum, running.smallest,
                    running.largest, running.bad_pixels, running.sum};
  const double log2_sum = static_cast<long long>(total.log2_sum) / Tally::kLog2Unit;
  summary = {.total = total,
             .exposure = total.lit_bins == 0 ? 1 : static_cast<float>(kMiddleGrey / exp2(log2_sum / total.lit_bins))};
}

extern "C" __global__ __launch_bounds__(ReduceImageParams::kBinsPerBlock* kWarpSize,
                                        4) void reduce_image(const __grid_constant__ ReduceImageParams p) {
  __shared__ float luminances[ReduceImageParams::kBinsPerBlock];
  Summary& summary = *reinterpret_cast<Summary*>(p.summary);
  const auto [width, height] = p.color.size;
  const Range bins = Range{0, ReduceImageParams::kBinsPerBlock}
                         .shifted(p.bins.x.begin + blockIdx.x * ReduceImageParams::kBinsPerBlock)
                         .within(p.bins.x);
  await_previous_kernel();

  if (const int i = bins.begin + warp_index(), j = p.bins.y.begin + blockIdx.y; i < bins.end) {
    const Rect bin{{exposure_bin_start(i, width), exposure_bin_start(i + 1, width)},
                   {exposure_bin_start(j, height), exposure_bin_start(j + 1, height)}};
    const float luminance = mean_luminance(p.color, bin);
    if (lane_index() == 0) luminances[i - bins.begin] = luminance;
    if (p.statistics) add_statistics(p, bin, summary.running);
  }
  __syncthreads();
  if (threadIdx.x != 0) return;

  unsigned long long lit_bins = 0, log2_sum = 0;
  for (int i = 0; i < bins.size(); ++i) {
    if (luminances[i] <= static_cast<float>(kDarkestLitBin)) continue;
    ++lit_bins;
    log2_sum += __float2ll_rn(__log2f(luminances[i]) * static_cast<float>(Tally::kLog2Unit));
  }
  atomicAdd(&summary.running.lit_bins, lit_bins);
  atomicAdd(&summary.running.log2_sum, log2_sum);
  __threadfence();
  const int all_bins = exposure_bin_count(width) * exposure_bin_count(height);
  if (atomicAdd(&summary.running.bins, bins.size()) + bins.size() != all_bins) return;
  __threadfence();
  conclude(summary);
}

}  // namespace usp::cuda
