// From the images to the first tensor of a network of ours, and to the values that its filter keeps.
//
// Four lanes have a 2x2 block, a pixel each, in each of a few rows of the tensor. They go along the stored row, margins
// included. stored_input_channel() has the order of a block's 48 halves.
#pragma once

#include "backend/cuda/kernels/inputs.cuh"
#include "backend/cuda/kernels/pyramid_values.cuh"

namespace usp::cuda {

__device__ inline float feature_curve(float value) {
  const float log2 = quick_log2(fmaf(fabsf(value), 1 / kCurveKnee, 1));
  return fmaf(copysignf(log2, value), kCurveSlope * kLn2, kCurveOffset);
}

// Of a pixel that is present, as pairs of halves, without the last.
__device__ inline std::array<uint32_t, 5> pixel_features(const Tap& tap, const Rgb& normal, float scale) {
  const Rgb linear = rgb_of(tap.first), floored = tap.albedo();
  Rgb color, albedo;
  float light = 0;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const float exposed = clamp_magnitude(linear[c] * scale, kLargestFiltered),
                per_root = quick_inverse_root(floored[c]);
    color[c] = feature_curve(exposed);
    albedo[c] = fmaf(floored[c] * per_root, 3, -1.5F);
    light = fmaf(exposed, per_root * per_root, light);
  }
  return {pair_of(color[0], color[1]), pair_of(color[2], albedo[0]), pair_of(albedo[1], albedo[2]),
          pair_of(normal[0], normal[1]), pair_of(normal[2], feature_curve(light * (kMissingAlbedo / 3)))};
}

__device__ inline float state_of(const EncodeBlocksParams& p, Point pixel, const Rgb& stored, bool whole) {
  const float state = whole ? PixelState::kPresent : PixelState::kHole;
  if (p.coverage.channels == 0) return state;
  const float coverage = read_any_pixel(p.coverage, pixel.x, pixel.y, false)[0];
  if (p.lightmap) return coverage > 0 ? state : PixelState::kOutside;
  return coverage == 0 && is_black(stored) ? PixelState::kClear : state;
}

__device__ inline void encode_own_blocks(const EncodeBlocksParams& p) {
  const EncodeParams& frame = p.encode;
  const TensorView& target = frame.target;
  const int stored = (blockIdx.x * kPixelsPerBlock + threadIdx.x) / 4, t = threadIdx.x % 4,
            top = first_encoded_row(frame);
  const auto own = [&](int row) { return Point{2 * (stored - 1) + t % 2, 2 * (top + row) + t / 2}; };
  const bool flags[kBlockFlags]{frame.albedo.channels == 0, frame.normal.channels == 0, !p.light.hdr, p.lightmap};
  const bool flag = within(stored - 1, {0, target.width}) && (t < 2 ? flags[t == 1] : t == 2 ? flags[2] : flags[3]);

  for_each_input(
      frame,
      [&](int row) {
        return Point{frame.origin.x + own(row).x, frame.origin.y + own(row).y};
      },
      [&](const Visit& visit, InputPixel inputs, auto is_ordinary) {
        const Light color = is_ordinary && p.light.hdr ? Light{inputs.color, true}
                                                       : light_of(inputs.color, visit.pixel, frame.color, p.light);
        const float state = visit.inside ? state_of(p, visit.pixel, inputs.color, color.whole) : PixelState::kOutside;
        const Tap tap =
            floored_tap(color.value, flags[0] ? Rgb{kMissingAlbedo, kMissingAlbedo, kMissingAlbedo} : inputs.albedo);
#pragma unroll
        for (float& value : inputs.normal) value = !is_ordinary && isnan(value) ? 0 : clamp_magnitude(value, 1);
        const auto pairs = state > 0 ? pixel_features(tap, inputs.normal, p.light.hdr ? visit.exposure : 1)
                                     : std::array<uint32_t, 5>{};

        const int row = visit.index;
        const bool wanted = (stored <= target.width + 1) & (top + row < target.rows.end);
        const DeviceAddress first = target.row(top + row) + swizzled_offset(stored, 8 * t, target.swizzle);
        store_if(wanted, first, uint2{pairs[0], pairs[1]});
        store_if(wanted, first + target.block_bytes, uint2{pairs[2], pairs[3]});
        store_if(wanted, first + 2 * target.block_bytes, uint2{pairs[4], pair_of(state > 0 ? 1 : 0, flag ? 1 : 0)});
        if (p.values.rows.empty()) return;
        const StoredPixel kept(p.values, own(row));
        kept.set_tap(state > 0 ? tap : Tap{});
        if (p.coverage.channels > 0) kept.set_state(state);
      });
}

// A thread for each pixel. Only one that is present lies in the image for sure.
__device__ inline void keep_own_pixel(const KeepLayerParams& p) {
  const Point own{static_cast<int>(blockIdx.y * kPixelsPerBlock + threadIdx.x),
                  p.values.rows.begin + static_cast<int>(blockIdx.x)};
  const Point pixel{p.origin.x + own.x, p.origin.y + own.y};
  const StoredPixel kept(p.values, own);
  Rgb value{};
  if (kept.is_present())
    value = light_of(read_any_pixel(p.image, pixel.x, pixel.y, false), pixel, p.image, p.light).value;
  kept.set_layer(p.layer, value);
}

}  // namespace usp::cuda
