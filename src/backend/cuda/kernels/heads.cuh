// The 1x1 convolutions that give the filter's logits, on tensor cores. Each feature is used once, so it goes from
// global memory straight to a register, and the weights come from the cache.
#pragma once

#include "backend/cuda/kernels/coding.cuh"
#include "backend/cuda/kernels/mma.cuh"
#include "backend/cuda/kernels/pyramid_params.h"

namespace usp::cuda {

// The heads give logits to the base 2.
__device__ inline float weight_of(float logit) { return quick_exp2(clamp_magnitude(logit, kLogitLimit / kLn2)); }

// One head for kPixels x 8 pixels. It loads in a step of its own, so that other loads can join those in flight.
template <int kPixels, int kBlocksAtOnce>
class HeadRun {
 public:
  // `pixel(i)` is the same for the four lanes 4g + t. One beyond the tensor's rows or width stands for the nearest.
  __device__ HeadRun(const HeadParams& head, const auto& pixel) : head_(head) {
    const RingView& tensor = head.features;
#pragma unroll
    for (int i = 0; i < kPixels; ++i) {
      const auto [x, y] = pixel(i);
      pixels_[i] = tensor.row(min(y, tensor.rows.end - 1)) +
                   swizzled_offset(min(x, tensor.width - 1) + 1, 8 * (lane_index() % 4), head.swizzle);
    }
  }

  __device__ void load() {
#pragma unroll
    for (int block = 0; block < kBlocksAtOnce; ++block) {
      if (block == 0 || block < head_.features.blocks) load_block(block, values_[block]);
    }
  }

  // After load(). `logits[i][2j]` and the next are columns 8j + 2t and the next, of pixel i.
  template <int kLogits>
  __device__ void finish(float (&logits)[kPixels][kLogits]) {
    constexpr int kGroups = kLogits / 4;
    float sums[kPixels / 2][2 * kGroups][4]{};
    const uint4* weights = reinterpret_cast<const uint4*>(head_.weights) + lane_index();
    const auto multiply = [&](int block, const uint2(&values)[kPixels]) {
      // Plain moves into the fragments' order would do, but the compiler repeats those for every multiplication.
      uint32_t a[kPixels / 2][4];
#pragma unroll
      for (int i = 0; i < kPixels; ++i) {
        a[i / 2][i % 2] = __byte_perm(values[i].x, values[i].y, 0x5410);
        a[i / 2][i % 2 + 2] = __byte_perm(values[i].x, values[i].y, 0x7632);
      }
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        const uint4 b = __ldg(weights + ((1 + block) * kGroups + group) * kWarpSize);
#pragma unroll
        for (int pair = 0; pair < kPixels / 2; ++pair) {
          mma(sums[pair][2 * group], a[pair], b.x, b.y);
          mma(sums[pair][2 * group + 1], a[pair], b.z, b.w);
        }
      }
    };
    uint2 ones[kPixels];
#pragma unroll
    for (uint2& four : ones) four = {pair_of(1, 1), pair_of(1, 1)};
    multiply(-1, ones);
#pragma unroll
    for (int block = 0; block < kBlocksAtOnce; ++block) {
      if (block == 0 || block < head_.features.blocks) multiply(block, values_[block]);
    }
#pragma unroll 1
    for (int block = kBlocksAtOnce; block < head_.features.blocks; ++block) {
      load_block(block, values_[0]);
      multiply(block, values_[0]);
    }
#pragma unroll
    for (int i = 0; i < kPixels * kLogits; ++i) {
      const int pixel = i / kLogits, logit = i % kLogits;
      logits[pixel][logit] = sums[pixel / 2][logit / 2][pixel % 2 * 2 + logit % 2];
    }
  }

 private:
  __device__ void load_block(int block, uint2 (&values)[kPixels]) const {
    const int64_t offset = int64_t{block} * head_.features.block_bytes;
#pragma unroll
    for (int i = 0; i < kPixels; ++i) values[i] = __ldcs(reinterpret_cast<const uint2*>(pixels_[i] + offset));
  }

  const HeadParams& head_;
  DeviceAddress pixels_[kPixels];
  uint2 values_[kBlocksAtOnce][kPixels];
};

}  // namespace usp::cuda
