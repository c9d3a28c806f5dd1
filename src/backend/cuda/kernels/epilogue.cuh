// The two ends of a warp's sums: they start as the bias, and end in tensors, whole or pooled, or decoded in the image.
//
// Sums are [row][value], as the tensor cores leave them. Of each 16 pixels and 16 channels, lane 4g + t has pixels g
// and g + 8, and channels 4t to 4t + 3.
#pragma once

#include "backend/cuda/kernels/coding.cuh"
#include "backend/cuda/kernels/pixels.cuh"
#include "backend/cuda/kernels/tile.cuh"

namespace usp::cuda {

// `bias` is in shared memory, by column.
template <int kWidth, int kRows>
__device__ void start_sums(Sums<kWidth, kRows>& sums, const float* bias, int first_row = 0) {
#pragma unroll
  for (int i = 0; i < kWidth / 2; i += 2) {
    const float2 pair = reinterpret_cast<const float2*>(bias)[i / 4 * 4 + lane_index() % 4];
#pragma unroll
    for (int row = first_row; row < kRows; ++row) {
      sums[row][i] = pair.x;
      sums[row][i + 1] = pair.y;
    }
  }
}

// Saturates, so that custom weights cannot make an infinity, and from that a NaN.
template <bool kRelu>
__device__ uint32_t activate(float low, float high) {
#if __CUDA_ARCH__ >= 800
  uint32_t pair;
  if constexpr (kRelu) {
    asm("cvt.rn.relu.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
#else
  const auto clamp = [](float value) { return fminf(fmaxf(value, kRelu ? 0 : -kLargestHalf), kLargestHalf); };
  return pair_of(clamp(low), clamp(high));
#endif
}

// This lane's four channels of a block, for pixel g (`upper` = 0) or g + 8.
template <bool kRelu, size_t kCount>
__device__ uint2 activate_block(const float (&row)[kCount], int block, int upper) {
  const int i = 8 * block + 2 * upper;
  return {activate<kRelu>(row[i], row[i + 1]), activate<kRelu>(row[i + 4], row[i + 5])};
}

__device__ inline uint32_t larger_halves(uint32_t a, uint32_t b) {
  return bits_of(__hmax2(reinterpret_cast<const half2&>(a), reinterpret_cast<const half2&>(b)));
}

// Takes the first kWarpRows rows of a warp's sums, whose pixels and rows are kScale apart.
template <int kWidth, int kScale = 1>
class Finisher {
 public:
  __device__ Finisher(const Destination& destination, int first_column)
      : to_(destination), first_block_(first_column / kBlockChannels), decoder_(destination.decoding) {}

  template <int kRows>
  __device__ void finish(const Sums<kWidth, kRows>& sums, Point origin, Rect wanted) const {
    if constexpr (kWidth == kDecodedColumns) {
      decode(sums, origin, wanted);
    } else {
      if (kScale > 1 || to_.whole.blocks > 0)
        to_.relu ? store<true>(sums, origin, wanted) : store<false>(sums, origin, wanted);
      if (kScale == 1 && to_.pooled.blocks > 0)
        to_.relu ? pool<true>(sums, origin, wanted) : pool<false>(sums, origin, wanted);
    }
  }

  // Neighbouring pixels are 4 lanes apart. The even one of two takes the pair among pixels 0 to 7, and the odd one the
  // pair among 8 to 15, so one exchange serves both. All coordinates are even.
  template <bool kRelu>
  __device__ void pool(const auto& sums, Point origin, Rect wanted) const {
    const int g = lane_index() / 4;
    const bool odd = g % 2 != 0;
    const auto across = [&](uint32_t lower, uint32_t upper) {
      return larger_halves(odd ? upper : lower, __shfl_xor_sync(kAllLanes, odd ? lower : upper, 4));
    };
    origin = {origin.x >> 1, origin.y >> 1};
    wanted = {{wanted.x.begin >> 1, wanted.x.end >> 1}, {wanted.y.begin >> 1, wanted.y.end >> 1}};
#pragma unroll
    for (int row = 0; row < kWarpRows / 2; ++row) {
      store_pixel(to_.pooled, {origin.x + g / 2 + 4 * (g % 2), origin.y + row}, wanted, [&](int block) {
        const auto down = [&](int upper) {
          const uint2 a = activate_block<kRelu>(sums[2 * row], block, upper);
          const uint2 b = activate_block<kRelu>(sums[2 * row + 1], block, upper);
          return uint2{larger_halves(a.x, b.x), larger_halves(a.y, b.y)};
        };
        const uint2 lower = down(0), upper = down(1);
        return uint2{across(lower.x, upper.x), across(lower.y, upper.y)};
      });
    }
    clear_margins(to_.pooled, origin, {kWarpPixels / 2, kWarpRows / 2}, wanted);
  }

 private:
  static constexpr int kBlocks = kWidth / kBlockChannels;

  template <bool kRelu>
  __device__ void store(const auto& sums, Point origin, Rect wanted) const {
#pragma unroll
    for (int row = 0; row < kWarpRows; ++row) {
#pragma unroll
      for (int upper = 0; upper < 2; ++upper) {
        store_pixel(to_.whole, {origin.x + kScale * (lane_index() / 4 + 8 * upper), origin.y + kScale * row}, wanted,
                    [&](int block) { return activate_block<kRelu>(sums[row], block, upper); });
      }
    }
    clear_margins(to_.whole, origin, {kWarpPixels, kWarpRows}, wanted);
  }

  [[nodiscard]] __device__ DeviceAddress place(const TensorView& tensor, int stored_pixel, int y, int block,
                                               int byte) const {
    return tensor.row(y) +
           ((first_block_ + block) * tensor.block_bytes + swizzled_offset(stored_pixel, byte, tensor.swizzle));
  }

  // `values(block)` gives this lane's part.
  __device__ void store_pixel(const TensorView& tensor, Point pixel, Rect wanted, const auto& values) const {
    const int blocks = (pixel.x < wanted.x.end) & within(pixel.y, wanted.y) ? tensor.blocks - first_block_ : 0;
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) {
      store_if(block < blocks, place(tensor, pixel.x + 1, pixel.y, block, 8 * (lane_index() % 4)), values(block));
    }
  }

  // Whoever writes a row's first or last pixel clears the margin beside it. Lanes take blocks, rows and halves.
  __device__ void clear_margins(const TensorView& tensor, Point origin, Size size, Rect wanted) const {
    static_assert(kBlocks * kWarpRows * 2 <= kWarpSize);
    const int width = tensor.width, to_last = width - 1 - origin.x;
    const bool left = origin.x == 0;
    const bool right = (wanted.x.end == width) & within(to_last, {0, kScale * size.width}) & (to_last % kScale == 0);
    if (!(left | right)) return;
    const int lane = lane_index(), block = lane / 8, row = lane / 2 % kWarpRows, y = origin.y + kScale * row;
    if (row >= size.height || !within(y, wanted.y) || block >= min(kBlocks, tensor.blocks - first_block_)) return;
    if (left) __stwb(reinterpret_cast<uint4*>(place(tensor, 0, y, block, lane % 2 * 16)), uint4{});
    if (right) __stwb(reinterpret_cast<uint4*>(place(tensor, width + 1, y, block, lane % 2 * 16)), uint4{});
  }

  // Lane t of each four has channel t. Decoding clamps at 0, so there is no ReLU to apply.
  __device__ void decode(const auto& sums, Point origin, Rect wanted) const {
    const Pixels& image = to_.decoding.image;
    const Point shift = to_.decoding.shift;
    constexpr int kValues = 2 * kWarpRows;
    float values[kValues];
#pragma unroll
    for (int i = 0; i < kValues; ++i) values[i] = decoder_.undo_curve(sums[i / 2][i % 2 * 2]);
    if (image.channels == 1) {
#pragma unroll
      for (float& value : values) {
        value *= 1.0F / 3;
        value += __shfl_down_sync(kAllLanes, value, 1) + __shfl_down_sync(kAllLanes, value, 2);
      }
    }

    const int channel = lane_index() % 4, x = origin.x + lane_index() / 4;
    const DeviceAddress first = address_of(image, x + shift.x, origin.y + shift.y, channel);
    const auto write_all = [&](const auto& write) {
#pragma unroll
      for (int i = 0; i < kValues; ++i) {
        write((channel < image.channels) & within(x + i % 2 * 8, wanted.x) & within(origin.y + i / 2, wanted.y),
              first + i / 2 * image.row_stride + i % 2 * 8 * image.pixel_stride, decoder_.undo_range(values[i]));
      }
    };
    if (holds_aligned_floats(image))
      return write_all([](bool is_wanted, DeviceAddress at, float value) { store_if(is_wanted, at, value); });
    write_all([&](bool is_wanted, DeviceAddress at, float value) {
      if (is_wanted) write_any_value(at, image.format, image.aligned, to_.decoding.coding.is_signed, value);
    });
  }

  const Destination& to_;
  int first_block_;
  Decoder decoder_;  // the compiler drops it from kernels that store
};

}  // namespace usp::cuda
