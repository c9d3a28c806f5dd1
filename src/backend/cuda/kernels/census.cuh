// Counts the values of a frame's inputs; image/census.h has the rules. A warp sums packed counts, and each of its first
// lanes then adds one of them to a shard.
#pragma once

#include "backend/cuda/kernels/pixels.cuh"

namespace usp::cuda {

__device__ inline uint32_t in_field(int field, bool holds) { return holds ? 1U << kPackedCountBits * field : 0; }

__device__ inline float square_of(const Rgb& v) { return v[0] * v[0] + v[1] * v[1] + v[2] * v[2]; }

__device__ inline void count_pixel(PackedCensus& words, const Rgb& stored, int channels, const Coding& coding,
                                   float exposure) {
  const float scale = census_scale(coding, exposure);
  Rgb v;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const float value = c < channels ? stored[c] : 0;
    v[c] = isfinite(value) ? value : 0;
    words[0] += in_field(0, isnan(value)) + in_field(1, isinf(value)) +
                in_field(2, v[c] * scale < coding.lowest() || v[c] * scale > coding.highest());
    words[1] += in_field(0, v[c] < 0) + in_field(1, !coding.is_signed && v[c] != 0);
  }
  if (coding.is_signed && !(v[0] == v[1] && v[1] == v[2] && (v[0] == 0 || v[0] == -1)))
    words[1] += in_field(1, true) + in_field(2, square_of(v) > kLongestNormal * kLongestNormal);
}

// ---- Ordinary pixels ----
// Nearly all pixels are finite, in range, and not negative unless they are normals. Those take a fifth of the work.

// Positive floats are ordered as their bits, which puts all negative ones and NaN above any limit.
__device__ inline bool is_ordinary(const Rgb& rgb, float limit) {
  return max(max(__float_as_uint(rgb[0]), __float_as_uint(rgb[1])), __float_as_uint(rgb[2])) <= __float_as_uint(limit);
}
__device__ inline void count_ordinary(PackedCensus& words, const Rgb& rgb) {
  const auto filled = [&](int c) { return min(__float_as_uint(rgb[c]), 1U); };
  words[1] += (filled(0) + filled(1) + filled(2)) * in_field(1, true);
}

// Half of the slack keeps clear of how the test for clamping rounds, and still admits normals that were halves.
inline constexpr float kLargestOrdinaryGuide = (1 + kRangeSlack) / 2;

__device__ inline bool is_ordinary_normal(const Rgb& normal) {
  return square_of(normal) <= kLargestOrdinaryGuide * kLargestOrdinaryGuide;
}
__device__ inline void count_ordinary_normal(PackedCensus& words, const Rgb& normal) {
#pragma unroll
  for (const float value : normal) words[1] += in_field(0, value < 0);
  words[1] += in_field(1, !is_black(normal));
}

__device__ inline uint32_t warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  return reduce_warp(value, [](uint32_t a, uint32_t b) { return a + b; });
#endif
}

// For a whole warp.
__device__ inline void add_to_census(DeviceAddress shards, const std::array<PackedCensus, 3>& images) {
  const int lane = lane_index();
  uint32_t own = 0;
#pragma unroll
  for (int word = 0; word < CensusShards::kCounts / 3; ++word) {
    const uint32_t sum = warp_sum(images[word / 2][word % 2]);
    if (lane / 3 == word) own = packed_count(sum, lane % 3);
  }
  const int shard = (blockIdx.y * gridDim.x + blockIdx.x) % CensusShards::kShards;
  if (own != 0) atomicAdd(&reinterpret_cast<CensusShards*>(shards)->counts[shard][lane], own);
}

}  // namespace usp::cuda
