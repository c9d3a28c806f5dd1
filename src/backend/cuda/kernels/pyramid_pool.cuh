// The pyramid's way down, as two kernels.
//
// The first runs all the heads, and pools level 1. A warp has 32 pixels of one row of one level, and waits for no
// other. It stores their logits and their pooling weights. At level 1 it also weighs and pools each 2x2 block.
//
// The second pools the other levels, which are small. No pixel looks beyond its own cell of 16x16, so a block does a
// row of cells, each level from the values that it has just stored.
#pragma once

#include "backend/cuda/kernels/heads.cuh"
#include "backend/cuda/kernels/pyramid_values.cuh"

namespace usp::cuda {

__device__ inline Point finer_pixel(Point pixel, int i) { return {2 * pixel.x + i % 2, 2 * pixel.y + i / 2}; }

// A pixel as the mean of its four in the level before, which it starts to read when it is made.
template <class Finer>
class Pooling {
 public:
  __device__ Pooling(const Finer& finer, Point pixel) : finer_(finer), pixel_(pixel) {
#pragma unroll
    for (int i = 0; i < 4; ++i) taps_[i] = finer_.try_tap(finer_pixel(pixel, i));
  }

  __device__ void store(const RingView& values, const float4& weights) const {
    const StoredPixel target(values, pixel_);
    TapSum sum;
    unsigned present = 0;
    for_each(
        weights, taps_, [&](int i) { return finer_.tap(finer_pixel(pixel_, i)); },
        [&](int i, float weight, const Tap& tap) {
          sum.add(weight, tap);
          if (tap.presence() > 0) present |= 1U << i;
        });
    const TotalWeight total(sum.present);
    target.set_tap(sum.mean(total));
#pragma unroll 1
    for (int layer = 0; layer < layers_of(values); ++layer) {
      Attempt<Rgb> attempts[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) attempts[i] = finer_.try_layer(layer, finer_pixel(pixel_, i), present >> i & 1);
      Rgb layer_sum{};
      for_each(
          weights, attempts, [&](int i) { return finer_.layer(layer, finer_pixel(pixel_, i), present >> i & 1); },
          [&](int /*i*/, float weight, const Rgb& value) { add(layer_sum, weight, value); });
      target.set_layer(layer, total.mean(layer_sum));
    }
  }

 private:
  // Calls visit(i, weight, value) for the four, with the attempts' values or else with_care(i).
  __device__ static void for_each(const float4& weights, const auto& attempts, const auto& with_care,
                                  const auto& visit) {
    const auto weight = [&](int i) { return i == 0 ? weights.x : i == 1 ? weights.y : i == 2 ? weights.z : weights.w; };
    if (attempts[0].is_right & attempts[1].is_right & attempts[2].is_right & attempts[3].is_right) {
#pragma unroll
      for (int i = 0; i < 4; ++i) visit(i, weight(i), attempts[i].value);
    } else {
#pragma unroll 1
      for (int i = 0; i < 4; ++i) visit(i, weight(i), with_care(i));
    }
  }

  Finer finer_;
  Point pixel_;
  Attempt<Tap> taps_[4];
};

// Of a warp's run of pixels that begins at `first`, lane 4g + t has a part of pixels g, g + 8, and so on.
inline constexpr int kPixelsOfLane = 4;
__device__ inline Point pixel_of_lane(Point first, int i) { return {first.x + 8 * i + lane_index() / 4, first.y}; }

// This lane has logits 4t to 4t + 3.
template <int kLogits>
__device__ void store_logits(const PoolParams& p, int level, Point first,
                             const float (&logits)[kPixelsOfLane][kLogits]) {
  const RingView& stored = p.logits[level - 1];
  const int t = lane_index() % 4;
#pragma unroll
  for (int i = 0; i < kPixelsOfLane; ++i) {
    const auto& own = logits[i];
    const Point pixel = pixel_of_lane(first, i);
    store_if(pixel.x < stored.width, stored.row(pixel.y) + (pixel.x * kPixelBytes + 8 * t),
             uint2{pair_of(own[0], own[1]), pair_of(own[2], own[3])});
  }
  // Lane i of each four takes pixel i's, so that the warp stores all in one go.
  float own = 0;
#pragma unroll
  for (int i = 0; i < kPixelsOfLane; ++i) {
    const float logit = __shfl_sync(kAllLanes, logits[i][kPoolLogit % 4], lane_index() - t + kPoolLogit / 4);
    if (i == t) own = logit;
  }
  StoredPixel(p.values[level - 1], pixel_of_lane(first, t)).set_pool_weight(weight_of(own));
}

__device__ inline void pool_states(const PoolParams& p, Point pixel) {
  float pooled = PixelState::kOutside;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float state = StoredPixel(p.full.kept, finer_pixel(pixel, i)).state();
    if (state > 0 && pooled != PixelState::kPresent) pooled = state;
  }
  StoredPixel(p.values[0], pixel).set_state(pooled);
}

template <class FullSize>
__device__ void pool_full_size(const PoolParams& p, Point first) {
  __shared__ float4 weights[kPixelsPerBlock];
  const Point own{first.x + lane_index(), first.y};
  HeadRun<kPixelsOfLane, 3> head(p.heads[0], [&](int i) { return pixel_of_lane(first, i); });
  head.load();
  const Pooling pooling(FullSize(p.full), own);

  float logits[kPixelsOfLane][8];
  head.finish(logits);
  store_logits(p, 1, first, logits);
  auto* of_warp = reinterpret_cast<float*>(&weights[threadIdx.x - lane_index()]);
#pragma unroll
  for (int i = 0; i < kPixelsOfLane; ++i) of_warp[kWarpSize * i + lane_index()] = weight_of(logits[i][4]);
  __syncwarp();
  pooling.store(p.values[0], weights[threadIdx.x]);
  if (p.pools_states) pool_states(p, own);
}

// The grid's rows are those of level 1, and then of each coarser level. The last of an even number of steps goes
// upwards, so the first rows are still in the cache.
template <class FullSize>
__device__ void run_heads(const PoolParams& p) {
  const int x = blockIdx.x * kPixelsPerBlock + warp_index() * kWarpSize;
  int level = 1, row = blockIdx.y;
  if (row < p.values[0].rows.size()) {
    if (x < p.values[0].width) pool_full_size<FullSize>(p, {x, p.values[0].rows.begin + row});
    return;
  }
  for (int rows = p.values[0].rows.size(); row >= rows; rows /= 2, ++level) row -= rows;
  const RingView& values = p.values[level - 1];
  if (x >= values.width) return;
  const Point first{x, values.rows.begin + row};
  HeadRun<kPixelsOfLane, 7> head(p.heads[level - 1], [&](int i) { return pixel_of_lane(first, i); });
  head.load();
  float logits[kPixelsOfLane][4];
  head.finish(logits);
  store_logits(p, level, first, logits);
}

__device__ inline void pool_coarse_levels(const PoolParams& p) {
  constexpr Size kTile = PoolParams::kCoarseTile;
#pragma unroll
  for (int level = 2; level < kPyramidLevels; ++level) {
    const int width = kTile.width >> level, height = kTile.height >> level;
    if (level > 2) __syncthreads();
    if (threadIdx.x >= width * height) return;
    const RingView &finer = p.values[level - 2], &values = p.values[level - 1];
    const Point pixel{static_cast<int>(blockIdx.x * width + threadIdx.x % width),
                      values.rows.begin + static_cast<int>(blockIdx.y * height + threadIdx.x / width)};
    const auto weight = [&](int i) { return StoredPixel(finer, finer_pixel(pixel, i)).pool_weight(); };
    Pooling(KeptValues(finer), pixel).store(values, {weight(0), weight(1), weight(2), weight(3)});
  }
}

}  // namespace usp::cuda
