// The pyramid's way up. A pixel is a softmax blend of its 3x3 neighbours and of the four nearest results of the coarser
// level. A thread has a column of pixels, which share rows of taps. Their weights stay in registers for all layers.
//
// Shared memory holds a tile's taps, with a pixel more all round: the colour and the albedo, and then each layer.
//
// Predicting a filter's weights follows Bako et al., "Kernel-Predicting Convolutional Networks for Denoising Monte
// Carlo Renderings" (SIGGRAPH 2017).
#pragma once

#include "backend/cuda/kernels/heads.cuh"
#include "backend/cuda/kernels/pyramid_values.cuh"

namespace usp::cuda {

// One level's share of a tile. These pitches spread the lanes of 2x2 blocks over all banks.
template <int kHalvings>
struct TapPlanes {
  static constexpr int kWidth = (kBlendTile.width >> kHalvings) + 2, kHeight = (kBlendTile.height >> kHalvings) + 2;
  static constexpr int kCount = kWidth * kHeight;

  float4 first[kHeight][kWidth + 2];  // or a layer
  float2 second[kHeight][kWidth + 6];

  __device__ static Point place(unsigned index) {
    return {static_cast<int>(index % kWidth), static_cast<int>(index / kWidth)};
  }
  // `corner` is the tile's, at the tile's own level.
  __device__ static Point pixel(Point corner, Point place) {
    return {(corner.x >> kHalvings) - 1 + place.x, (corner.y >> kHalvings) - 1 + place.y};
  }

  template <int kThreads>
  __device__ void start_copy_of_taps(const RingView& tensor, Point corner) {
    share<kThreads>([&](Point at) {
      StoredPixel(tensor, pixel(corner, at)).start_copy_of_tap(first[at.y][at.x], second[at.y][at.x]);
    });
  }
  template <int kThreads>
  __device__ void start_copy_of_layer(const RingView& tensor, Point corner, int layer) {
    share<kThreads>(
        [&](Point at) { StoredPixel(tensor, pixel(corner, at)).start_copy_of_layer(layer, first[at.y][at.x]); });
  }

 private:
  template <int kThreads>
  __device__ static void share(const auto& visit) {
#pragma unroll
    for (int first_index = 0; first_index < kCount; first_index += kThreads) {
      if (first_index + kThreads <= kCount || first_index + threadIdx.x < kCount)
        visit(place(first_index + threadIdx.x));
    }
  }
};

struct TileOfTaps {
  TapPlanes<0> near;
  TapPlanes<1> far;

  // Calls visit(pixel, tap, Tap) for kPixels pixels that are kStep rows apart, and reads each value once. `top` is the
  // first of them in the tile, in an even row if kStep is 1. Of a layer, only Tap::first has a meaning.
  template <int kPixels, int kStep>
  __device__ void for_each_tap(Point top, const auto& visit) const {
    for_each<kPixels, 3>(
        near, top, 0, [](int pixel) { return pixel * kStep; }, visit);
    for_each<kPixels, 2>(
        far, {(top.x + 1) >> 1, (top.y + 1) >> 1}, kNearTaps, [](int pixel) { return (pixel * kStep + 1) / 2; }, visit);
  }

 private:
  template <int kPixels, int kSide>
  __device__ static void for_each(const auto& planes, Point top, int first_tap, const auto& first_row,
                                  const auto& visit) {
#pragma unroll
    for (int i = 0; i < (first_row(kPixels - 1) + kSide) * kSide; ++i) {
      const int x = i % kSide, y = i / kSide;
      const Tap tap{planes.first[top.y + y][top.x + x], planes.second[top.y + y][top.x + x]};
#pragma unroll
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int row = y - first_row(pixel);
        if (row >= 0 && row < kSide) visit(pixel, first_tap + row * kSide + x, tap);
      }
    }
  }
};

// A coarse tap's weight is multiplied by four times what it has in bilinear upsampling.
__device__ inline float weight_of_tap(int tap, float logit, Point pixel) {
  if (tap < kNearTaps) return weight_of(logit);
  const int far = tap - kNearTaps;
  return weight_of(logit) * ((far / 2 == (pixel.y & 1) ? 0.5F : 1.5F) * (far % 2 == (pixel.x & 1) ? 0.5F : 1.5F));
}

// Whether a pixel of level 1 gives the coarser level no weight; see PixelState::kClear.
__device__ inline bool stays_clear(const RingView& values, Point pixel) {
  bool clear = StoredPixel(values, pixel).state() == PixelState::kClear;
#pragma unroll 1
  for (int i = 0; clear && i < kNearTaps; ++i)
    clear = StoredPixel(values, {pixel.x - 1 + i % 3, pixel.y - 1 + i / 3}).state() != PixelState::kPresent;
  return clear;
}

// Any level but the first. Lanes go along a row.
__device__ inline void blend_tile(const BlendParams& p) {
  __shared__ TileOfTaps tile;
  constexpr int kPixels = BlendParams::kPixelsOfThread, kThreads = BlendParams::kThreads;
  const Point corner{static_cast<int>(blockIdx.x) * kBlendTile.width,
                     p.target.rows.begin + static_cast<int>(blockIdx.y) * kBlendTile.height};
  const Point top{lane_index(), kPixels * warp_index()};
  const auto own = [&](int pixel) { return Point{corner.x + top.x, corner.y + top.y + pixel}; };
  tile.near.start_copy_of_taps<kThreads>(p.values, corner);
  tile.far.start_copy_of_taps<kThreads>(p.coarser, corner);

  float weights[kPixels][kTaps];
#pragma unroll
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    const auto [x, y] = own(pixel);
    const auto* stored = reinterpret_cast<const uint4*>(p.logits.row(min(y, p.logits.rows.end - 1)) +
                                                        min(x, p.logits.width - 1) * kPixelBytes);
    const uint4 words[2]{__ldca(stored), __ldca(stored + 1)};
    half logits[kCoarseLogits];
    memcpy(logits, words, sizeof logits);
#pragma unroll
    for (int tap = 0; tap < kTaps; ++tap)
      weights[pixel][tap] = weight_of_tap(tap, __half2float(logits[tap]), {x, pixel});
  }
  if (p.has_states) {
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      if (!stays_clear(p.values, own(pixel))) continue;
#pragma unroll
      for (int tap = kNearTaps; tap < kTaps; ++tap) weights[pixel][tap] = 0;
    }
  }
  await_copies();
  __syncthreads();

  TapSum sums[kPixels];
  tile.for_each_tap<kPixels, 1>(top,
                                [&](int pixel, int i, const Tap& tap) { sums[pixel].add(weights[pixel][i], tap); });
  TotalWeight totals[kPixels];
#pragma unroll
  for (int pixel = 0; pixel < kPixels; ++pixel) {
    totals[pixel] = TotalWeight(sums[pixel].present);
    StoredPixel(p.target, own(pixel)).set_tap(sums[pixel].mean(totals[pixel]));
  }
#pragma unroll 1
  for (int layer = 0; layer < layers_of(p.target); ++layer) {
    __syncthreads();
    tile.near.start_copy_of_layer<kThreads>(p.values, corner, layer);
    tile.far.start_copy_of_layer<kThreads>(p.coarser, corner, layer);
    await_copies();
    __syncthreads();
    Rgb values[kPixels]{};
    tile.for_each_tap<kPixels, 1>(
        top, [&](int pixel, int i, const Tap& tap) { add(values[pixel], weights[pixel][i], rgb_of(tap.first)); });
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel)
      StoredPixel(p.target, own(pixel)).set_layer(layer, totals[pixel].mean(values[pixel]));
  }
}

}  // namespace usp::cuda
