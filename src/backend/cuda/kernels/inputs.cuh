// Reads a frame's colour and guides for either family of networks, and takes their census on the way.
#pragma once

#include "backend/cuda/kernels/census.cuh"
#include "backend/cuda/kernels/coding.cuh"
#include "image/pyramid.h"

namespace usp::cuda {

// As they are stored. A missing guide is 0.
struct InputPixel {
  Rgb color, albedo, normal;
};

// One of a thread's pixels.
struct Visit {
  int index;
  Point pixel;  // the nearest that is readable
  bool inside;  // it is the one that was wanted
  float exposure;
};

__device__ inline InputPixel read_any_inputs(const EncodeParams& p, Point pixel) {
  const auto guide = [&](const Pixels& image, bool is_signed) {
    return image.channels > 0 ? read_any_pixel(image, pixel.x, pixel.y, is_signed) : Rgb{};
  };
  return {read_any_pixel(p.color, pixel.x, pixel.y, p.coding.is_signed), guide(p.albedo, false), guide(p.normal, true)};
}

// For a whole warp. Calls encode(visit, inputs, is_ordinary) for each of the pixels that `wanted(index)` gives.
// If all the warp's are ordinary floats, as census.cuh has it, their loads are in flight together and `is_ordinary` is
// std::true_type. Otherwise it takes them one by one, with every rule.
__device__ void for_each_input(const EncodeParams& p, const auto& wanted, const auto& encode) {
  constexpr int kCount = EncodeParams::kRowsOfThread;
  static_assert(3 * kCount * kWarpSize < 1 << kPackedCountBits);
  const float exposure = value_of(p.exposure);
  const auto visit_of = [&](int index) {
    const auto [x, y] = wanted(index);
    const Point pixel{min(max(x, p.readable.x.begin), p.readable.x.end - 1), min(y, p.readable.y.end - 1)};
    return Visit{index, pixel, pixel.x == x && pixel.y == y, exposure};
  };
  const auto is_counted = [&](const Visit& visit) {
    return visit.inside & within(visit.pixel.x, p.counted.x) & within(visit.pixel.y, p.counted.y);
  };

  std::array<PackedCensus, 3> counts{};
  InputPixel inputs[kCount];
  bool ordinary = p.floats.has_value();
  if (ordinary) {
    const auto& [color, albedo, normal] = *p.floats;
    const float brightest = p.coding.hdr ? kLargestFiltered : __fdividef(kLargestOrdinaryGuide, exposure);
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const Point pixel = visit_of(i).pixel;
      inputs[i] = {read_pixel(color, pixel), read_pixel(albedo, pixel), read_pixel(normal, pixel)};
      ordinary &= is_ordinary(inputs[i].color, fminf(brightest, kLargestFiltered)) &
                  is_ordinary(inputs[i].albedo, kLargestOrdinaryGuide) & is_ordinary_normal(inputs[i].normal);
    }
  }
  if (__all_sync(kAllLanes, ordinary)) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (is_counted(visit_of(i))) {
        count_ordinary(counts[0], inputs[i].color);
        count_ordinary(counts[1], inputs[i].albedo);
        count_ordinary_normal(counts[2], inputs[i].normal);
      }
      encode(visit_of(i), inputs[i], std::true_type{});
    }
    return add_to_census(p.shards, counts);
  }
#pragma unroll 1
  for (int i = 0; i < kCount; ++i) {
    const Visit visit = visit_of(i);
    const InputPixel any = read_any_inputs(p, visit.pixel);
    if (is_counted(visit)) {
      constexpr Coding kAlbedoCoding = kAlbedoGuideCoding, kNormalCoding = kNormalGuideCoding;
      count_pixel(counts[0], any.color, p.color.channels, p.coding, exposure);
      count_pixel(counts[1], any.albedo, p.albedo.channels, kAlbedoCoding, 1);
      count_pixel(counts[2], any.normal, p.normal.channels, kNormalCoding, 1);
    }
    encode(visit, any, std::false_type{});
  }
  add_to_census(p.shards, counts);
}

// Threads go from the bottom up, where measuring the exposure has just ended and its last rows are still in the cache.
__device__ inline int first_encoded_row(const EncodeParams& p) {
  return p.target.rows.begin + static_cast<int>(gridDim.y - 1 - blockIdx.y) * EncodeParams::kRowsOfThread;
}

}  // namespace usp::cuda
