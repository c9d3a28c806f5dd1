// The values that the pyramid filters: reading them by the rules of image/pyramid.h, and weighted means of them.
#pragma once

#include "backend/cuda/kernels/pixels.cuh"
#include "backend/cuda/kernels/pyramid_params.h"

namespace usp::cuda {

// A pixel's colour and albedo, as planes 0 and 1 have them. All 0 if it is absent.
struct Tap {
  float4 first;
  float2 second;

  [[nodiscard]] __device__ Rgb albedo() const { return {first.w, second.x, second.y}; }
  // 1 or 0.
  [[nodiscard]] __device__ float presence() const { return __saturatef(first.w * (2 / kAlbedoFloor)); }
};

__device__ inline Rgb rgb_of(const float4& quad) { return {quad.x, quad.y, quad.z}; }
__device__ inline float4 quad_of(const Rgb& rgb, float last = 0) { return {rgb[0], rgb[1], rgb[2], last}; }
__device__ inline Tap tap_of(const Rgb& color, const Rgb& albedo) {
  return {quad_of(color, albedo[0]), {albedo[1], albedo[2]}};
}

__device__ inline void add(Rgb& sum, float weight, const Rgb& value) {
#pragma unroll
  for (int c = 0; c < 3; ++c) sum[c] = fmaf(weight, value[c], sum[c]);
}

// The weight of the pixels that were present, which turns a sum into a mean.
class TotalWeight {
 public:
  TotalWeight() = default;
  // The smallest weight is far above FLT_MIN, so that only keeps the mean of nothing at 0.
  __device__ explicit TotalWeight(float total) : total_(total), inverse_(quick_inverse(total + FLT_MIN)) {}

  [[nodiscard]] __device__ bool any() const { return total_ > 0; }
  [[nodiscard]] __device__ float inverse() const { return inverse_; }
  // A step of Newton's method makes the mean of ones exactly 1, so that what was opaque stays so.
  [[nodiscard]] __device__ Rgb mean(Rgb sum) const {
#pragma unroll
    for (float& value : sum) value = fmaf(fmaf(-value * inverse_, total_, value), inverse_, value * inverse_);
    return sum;
  }

 private:
  float total_, inverse_;
};

struct TapSum {
  Rgb color{}, albedo{};
  float present = 0;

  __device__ void add(float weight, const Tap& tap) {
    cuda::add(color, weight, rgb_of(tap.first));
    cuda::add(albedo, weight, tap.albedo());
    present = fmaf(weight, tap.presence(), present);
  }
  [[nodiscard]] __device__ Tap mean(const TotalWeight& total) const {
    return tap_of(total.mean(color), total.mean(albedo));
  }
};

// One pixel of a tensor of values. Outside the tensor's rows and width it reads as absent, and is not written.
class StoredPixel {
 public:
  __device__ StoredPixel(const RingView& tensor, Point pixel)
      : row_(tensor.row(pixel.y)),
        x_(pixel.x),
        plane_bytes_(tensor.block_bytes),
        stored_(within(pixel.x, {0, tensor.width}) & within(pixel.y, tensor.rows)) {}

  [[nodiscard]] __device__ Tap tap() const { return {read(quad(0)), read(second())}; }
  [[nodiscard]] __device__ Rgb layer(int layer) const { return rgb_of(read(quad(kFirstLayerQuad + layer))); }
  [[nodiscard]] __device__ bool is_present() const { return read(second()).x > 0; }
  [[nodiscard]] __device__ float state() const { return read(scalar(0)); }
  [[nodiscard]] __device__ float pool_weight() const { return read(scalar(1)); }

  __device__ void set_tap(const Tap& tap) const {
    write(quad(0), tap.first);
    write(second(), tap.second);
  }
  __device__ void set_layer(int layer, const Rgb& value) const { write(quad(kFirstLayerQuad + layer), quad_of(value)); }
  __device__ void set_state(float state) const { write(scalar(0), state); }
  __device__ void set_pool_weight(float weight) const { write(scalar(1), weight); }

  // To shared memory.
  __device__ void start_copy_of_tap(float4& first, float2& rest) const {
    start_copy_if(stored_, first, quad(0));
    start_copy_if(stored_, rest, second());
  }
  __device__ void start_copy_of_layer(int layer, float4& to) const {
    start_copy_if(stored_, to, quad(kFirstLayerQuad + layer));
  }

 private:
  template <class T>
  [[nodiscard]] __device__ T* place(int offset) const {
    return reinterpret_cast<T*>(row_ + (offset + x_ * static_cast<int>(sizeof(T))));
  }
  [[nodiscard]] __device__ float4* quad(int plane) const { return place<float4>(plane * plane_bytes_); }
  [[nodiscard]] __device__ float2* second() const { return place<float2>(plane_bytes_); }
  [[nodiscard]] __device__ float* scalar(int which) const { return place<float>((6 + which) * (plane_bytes_ / 4)); }

  template <class T>
  [[nodiscard]] __device__ T read(const T* from) const {
    return stored_ ? __ldca(from) : T{};
  }
  template <class T>
  __device__ void write(T* to, const T& value) const {
    if (stored_) __stwb(to, value);
  }

  DeviceAddress row_;
  int x_, plane_bytes_;
  bool stored_;
};

__device__ inline int layers_of(const RingView& values) { return values.blocks - kFirstLayerQuad; }

// ---- From images ----

struct Light {
  Rgb value;   // with 0 for NaN and -Inf
  bool whole;  // there was neither
};

__device__ inline Light hdr_light(Rgb rgb, Point pixel, const Pixels& image) {
  sanitise_infinities(image, pixel.x, pixel.y, rgb);
  const auto kept = [&](int c) { return isfinite(rgb[c]) ? clamp_magnitude(rgb[c], kLargestFiltered) : 0; };
  return {{kept(0), kept(1), kept(2)}, isfinite(rgb[0]) && isfinite(rgb[1]) && isfinite(rgb[2])};
}

__device__ inline Light light_of(const Rgb& rgb, Point pixel, const Pixels& image, const LightCoding& coding) {
  if (coding.hdr) return hdr_light(rgb, pixel, image);
  const auto linear = [&](int c) {
    const float value = __saturatef(rgb[c] * coding.ldr_exposure);
    return coding.srgb ? srgb_to_linear(value) : value;
  };
  return {{linear(0), linear(1), linear(2)}, rgb[0] > -INFINITY && rgb[1] > -INFINITY && rgb[2] > -INFINITY};
}

__device__ inline Tap floored_tap(const Rgb& color, const Rgb& albedo) {
  const auto floored = [&](int c) { return __saturatef(albedo[c]) + kAlbedoFloor; };
  return tap_of(color, {floored(0), floored(1), floored(2)});
}

// ---- At full size ----

// Reading that does not branch, so that the loads of several pixels are in flight together. It is right for nearly
// every pixel. For any other, whoever tried must read again with care.
template <class T>
struct Attempt {
  T value;
  bool is_right;
};

// The two ways to read FullSizeValues. A layer is 0 where the pixel is not `present`.
class KeptValues {
 public:
  __device__ explicit KeptValues(const RingView& kept) : kept_(kept) {}
  __device__ explicit KeptValues(const FullSizeValues& full) : kept_(full.kept) {}

  [[nodiscard]] __device__ Tap tap(Point pixel) const { return StoredPixel(kept_, pixel).tap(); }
  [[nodiscard]] __device__ Rgb layer(int index, Point pixel, bool /*present*/) const {
    return StoredPixel(kept_, pixel).layer(index);
  }
  [[nodiscard]] __device__ Attempt<Tap> try_tap(Point pixel) const { return {tap(pixel), true}; }
  [[nodiscard]] __device__ Attempt<Rgb> try_layer(int index, Point pixel, bool present) const {
    return {layer(index, pixel, present), true};
  }

 private:
  const RingView& kept_;
};

class CallersImages {
 public:
  __device__ explicit CallersImages(const FullSizeValues& full) : full_(full) {}

  [[nodiscard]] __device__ Tap tap(Point pixel) const {
    const auto [at, inside] = locate(pixel);
    if (!inside) return {};
    const float4 color = read_with_care(full_.images[0], full_.size, at);
    return color.w > 0 ? floored_tap(rgb_of(color), read_pixel(full_.albedo, at)) : Tap{};
  }
  [[nodiscard]] __device__ Rgb layer(int index, Point pixel, bool present) const {
    return present ? rgb_of(read_with_care(full_.images[1 + index], full_.size, locate(pixel).value)) : Rgb{};
  }

  [[nodiscard]] __device__ Attempt<Tap> try_tap(Point pixel) const {
    const auto [at, inside] = locate(pixel);
    const Rgb color = read_pixel(full_.images[0], at);
    return {floored_tap(color, read_pixel(full_.albedo, at)), inside && needs_no_care(color)};
  }
  [[nodiscard]] __device__ Attempt<Rgb> try_layer(int index, Point pixel, bool present) const {
    const Rgb value = read_pixel(full_.images[1 + index], locate(pixel).value);
    return {value, present && needs_no_care(value)};
  }

 private:
  // A pixel of the images, which is the wanted one if that lies in them.
  [[nodiscard]] __device__ Attempt<Point> locate(Point pixel) const {
    const unsigned x = pixel.x + full_.origin.x, y = pixel.y + full_.origin.y;
    const unsigned right = full_.size.width - 1, bottom = full_.size.height - 1;
    return {{static_cast<int>(min(x, right)), static_cast<int>(min(y, bottom))}, x <= right && y <= bottom};
  }
  __device__ static bool needs_no_care(const Rgb& rgb) {
    return fabsf(rgb[0]) + fabsf(rgb[1]) + fabsf(rgb[2]) <= kLargestFiltered;
  }

  // The quad ends in 1 if the light is whole.
  __device__ __noinline__ static float4 read_with_care(const FloatImage& image, Size size, Point pixel) {
    const int channels = image.to_blue != image.to_green ? 3 : 2;
    const Light light = hdr_light(read_pixel(image, pixel), pixel,
                                  {image.origin, image.to_green, image.pixel_stride, image.row_stride, size, channels});
    return quad_of(light.value, light.whole ? 1 : 0);
  }

  const FullSizeValues& full_;
};

}  // namespace usp::cuda
