// The rules of image/pixels.h, one value at a time.
#pragma once

#include "backend/cuda/kernels/ptx.cuh"
#include "base/half.h"

namespace usp::cuda {

using Rgb = std::array<float, 3>;

__device__ inline bool is_black(const Rgb& rgb) { return (rgb[0] == 0) & (rgb[1] == 0) & (rgb[2] == 0); }

__device__ inline DeviceAddress address_of(const Pixels& image, int x, int y, int channel) {
  return image.origin + y * image.row_stride + x * image.pixel_stride + channel * image.channel_stride;
}

// The bytes are volatile, or the compiler would merge the two ways into the aligned one.
template <class T>
__device__ T load_value(DeviceAddress address, bool aligned) {
  if (aligned) return *reinterpret_cast<const T*>(address);
  uint8_t bytes[sizeof(T)];
  for (size_t i = 0; i < sizeof(T); ++i) bytes[i] = reinterpret_cast<const volatile uint8_t*>(address)[i];
  T value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
__device__ void store_value(DeviceAddress address, bool aligned, T value) {
  if (aligned) return __stwb(reinterpret_cast<T*>(address), value);
  uint8_t bytes[sizeof(T)];
  memcpy(bytes, &value, sizeof value);
  for (size_t i = 0; i < sizeof(T); ++i) reinterpret_cast<volatile uint8_t*>(address)[i] = bytes[i];
}

__device__ inline float srgb_to_linear(float encoded) {
  constexpr TransferCurve kSrgb = srgb_curve();
  if (encoded <= kSrgb.toe_top) return encoded * (1 / kSrgb.toe_slope);
  return __powf((encoded - kSrgb.power_offset) * (1 / kSrgb.power_scale), 1 / kSrgb.exponent);
}

// Bytes are converted without fused operations, so that they round as they do on the host.
__device__ __noinline__ inline float read_any_value(DeviceAddress address, Format format, bool aligned,
                                                    ValueEncoding encoding) {
  const float stored = format == Format::kFloat ? load_value<float>(address, aligned)
                       : format == Format::kHalf
                           ? __half2float(__ushort_as_half(load_value<uint16_t>(address, aligned)))
                           : __fdiv_rn(load_value<uint8_t>(address, true), 255);
  if (encoding == ValueEncoding::kUnit) return 2 * stored - 1;
  return encoding == ValueEncoding::kSrgb ? srgb_to_linear(stored) : stored;
}

__device__ inline float read_value(const Pixels& image, DeviceAddress address, bool is_signed) {
  return read_any_value(address, image.format, image.aligned, resolved(image.encoding, image.format, is_signed));
}

__device__ __noinline__ inline void write_any_value(DeviceAddress address, Format format, bool aligned, bool is_signed,
                                                    float value) {
  if (format == Format::kFloat) return store_value(address, aligned, value);
  if (format == Format::kHalf) {
    return store_value(address, aligned,
                       __half_as_ushort(__float2half_rn(fminf(fmaxf(value, -kLargestHalf), kLargestHalf))));
  }
  const float scaled = __fadd_rn(__fmul_rn(value, is_signed ? 127.5F : 255), is_signed ? 128 : 0.5F);
  store_value(address, true, static_cast<uint8_t>(fminf(fmaxf(scaled, 0), 255)));
}

// With `kAlignedFloats` it has no branch, so that the loads of several pixels can be in flight together.
template <bool kAlignedFloats = false>
__device__ Rgb read_pixel(const Pixels& image, int x, int y, bool is_signed) {
  Rgb rgb;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const DeviceAddress address = address_of(image, x, y, min(c, image.channels - 1));
    rgb[c] = kAlignedFloats ? load_value<float>(address, true) : read_value(image, address, is_signed);
  }
  return rgb;
}

__device__ inline Rgb read_pixel(const FloatImage& image, Point pixel) {
  const DeviceAddress red = image.origin + int64_t{pixel.x} * image.pixel_stride + int64_t{pixel.y} * image.row_stride;
  const auto at = [](DeviceAddress address) { return __ldca(reinterpret_cast<const float*>(address)); };
  return {at(red), at(red + image.to_green), at(red + image.to_blue)};
}

__device__ inline Rgb read_any_pixel(const Pixels& image, int x, int y, bool is_signed) {
  return holds_aligned_floats(image) ? read_pixel<true>(image, x, y, is_signed) : read_pixel(image, x, y, is_signed);
}

__device__ __noinline__ inline float largest_finite_neighbour(const Pixels& image, int x, int y, int channel) {
  float largest = -INFINITY;
  for (int row = max(y - 1, 0); row < min(y + 2, image.size.height); ++row) {
    for (int column = max(x - 1, 0); column < min(x + 2, image.size.width); ++column) {
      const DeviceAddress address = address_of(image, column, row, min(channel, image.channels - 1));
      const float value = read_value(image, address, false);
      if (isfinite(value)) largest = fmaxf(largest, value);
    }
  }
  return largest == -INFINITY ? kLargestHalf : largest;
}

__device__ inline void sanitise_infinities(const Pixels& image, int x, int y, Rgb& rgb) {
  if (fmaxf(fmaxf(rgb[0], rgb[1]), rgb[2]) != INFINITY) return;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    if (rgb[c] == INFINITY) rgb[c] = largest_finite_neighbour(image, x, y, c);
  }
}

}  // namespace usp::cuda
