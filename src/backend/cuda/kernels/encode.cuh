// From the images to the first tensor of a network that predicts the picture.
//
// Threads go along the stored row, margins included, and each has a few rows. An encoded pixel is one block of 16
// halves: colour, albedo, normal, and zeros.
#pragma once

#include "backend/cuda/kernels/inputs.cuh"

namespace usp::cuda {

// As pairs of halves.
template <bool kIsOrdinary>
__device__ std::array<uint32_t, 5> encode_pixel(const EncodeParams& p, const Visit& visit, InputPixel inputs) {
  constexpr Coding kNormalCoding = kNormalGuideCoding;
  auto& [color, albedo, normal] = inputs;
  if (!kIsOrdinary && p.coding.hdr) sanitise_infinities(p.color, visit.pixel.x, visit.pixel.y, color);
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const float exposed = visit.exposure * color[c];
    color[c] = encode_curve(p.coding.curve,
                            kIsOrdinary ? fminf(exposed, p.coding.highest()) : encode_range(p.coding, exposed));
    albedo[c] = __saturatef(albedo[c]);
    normal[c] = kIsOrdinary ? __saturatef(normal[c] / 2 + 0.5F) : encode_range(kNormalCoding, normal[c]);
  }
  return {pair_of(color[0], color[1]), pair_of(color[2], albedo[0]), pair_of(albedo[1], albedo[2]),
          pair_of(normal[0], normal[1]), pair_of(normal[2], 0)};
}

extern "C" __global__ __launch_bounds__(kPixelsPerBlock) void encode(const __grid_constant__ EncodeParams p) {
  const int stored = blockIdx.x * kPixelsPerBlock + threadIdx.x, top = first_encoded_row(p);
  const int lane = lane_index(), upper = lane % 2;
  await_previous_kernel();
  for_each_input(
      p,
      [&](int row) {
        return Point{p.origin.x + stored - 1, p.origin.y + top + row};
      },
      [&](const Visit& visit, const InputPixel& inputs, auto is_ordinary) {
        const auto pairs = visit.inside ? encode_pixel<is_ordinary>(p, visit, inputs) : std::array<uint32_t, 5>{};
        const int row = visit.index;
    // Two lanes store each pixel, so that every store fills whole sectors.
#pragma unroll
        for (int first = 0; first < kWarpSize; first += kWarpSize / 2) {
          const int owner = first + lane / 2;
          const auto take = [&](int i) { return __shfl_sync(kAllLanes, pairs[i], owner); };
          const uint4 low{take(0), take(1), take(2), take(3)}, high{take(4), 0, 0, 0};
          const int place = stored - lane + owner;
          if (place > p.target.width + 1 || top + row >= p.target.rows.end) continue;
          __stwb(
              reinterpret_cast<uint4*>(p.target.row(top + row) + swizzled_offset(place, 16 * upper, p.target.swizzle)),
              upper != 0 ? high : low);
        }
      });
}

}  // namespace usp::cuda
