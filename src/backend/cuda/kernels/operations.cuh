// The operations of backend/operation.h, and copies between images of any layout. Each pixel has a thread.
#pragma once

#include "backend/cuda/kernels/pixels.cuh"

namespace usp::cuda {

__device__ inline Point own_pixel(Rect rect) {
  return {rect.x.begin + static_cast<int>(blockIdx.y * kPixelsPerBlock + threadIdx.x),
          rect.y.begin + static_cast<int>(blockIdx.x)};
}

extern "C" __global__ __launch_bounds__(kPixelsPerBlock) void copy_pixels(const __grid_constant__ CopyParams p) {
  const auto [x, y] = own_pixel(p.rect);
  await_previous_kernel();
  if (x >= p.rect.x.end) return;
  const Rgb rgb = read_any_pixel(p.from, x, y, p.is_signed);
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    if (c < p.to.channels)
      write_any_value(address_of(p.to, x + p.shift.x, y + p.shift.y, c), p.to.format, p.to.aligned, p.is_signed,
                      rgb[c]);
  }
}

__device__ inline Rgb pixel_of(const Pixels& scratch, Point pixel) {
  return read_pixel<true>(scratch, pixel.x, pixel.y, false);
}

// formula(c) for each channel.
__device__ Rgb by_channel(const auto& formula) { return {formula(0), formula(1), formula(2)}; }

// Calls visit(value) for the pixels around one, leaving out those past an edge that does not wrap.
__device__ void for_each_neighbour(const Pixels& image, Point centre, int radius, Wrap wrap, const auto& visit) {
  const auto [width, height] = image.size;
  for (int y = centre.y - radius; y <= centre.y + radius; ++y) {
    for (int x = centre.x - radius; x <= centre.x + radius; ++x) {
      const bool exists = (wrap.x || within(x, {0, width})) && (wrap.y || within(y, {0, height}));
      if (exists && Point{x, y} != centre) visit(pixel_of(image, {fold(x, width, true), fold(y, height, true)}));
    }
  }
}

__device__ inline float peak_of(const Rgb& rgb) {
  const bool is_finite = isfinite(rgb[0]) && isfinite(rgb[1]) && isfinite(rgb[2]);
  return is_finite ? fmaxf(fmaxf(rgb[0], rgb[1]), fmaxf(rgb[2], 0)) : 0;
}

__device__ inline bool is_emitter(const Pixels& albedo, Point pixel, Wrap wrap) {
  const Rgb own = pixel_of(albedo, pixel);
  int balance = 0;
  for_each_neighbour(albedo, pixel, 1, wrap, [&](const Rgb& other) {
    const auto exceeds = [&](int c) { return own[c] - other[c] > kEmitterAlbedoStep; };
    balance += exceeds(0) || exceeds(1) || exceeds(2) ? 1 : -1;
  });
  return balance > 0;
}

__device__ inline Rgb tamed(const OperationParams& p, Point pixel) {
  const Pixels &noisy = p.sources[0], &albedo = p.sources[1];
  const Rgb value = pixel_of(noisy, pixel);
  const float peak = peak_of(value), white = p.amount;
  if (peak <= white) return value;
  float largest = 0, around = 0;
  for_each_neighbour(noisy, pixel, kFireflyRadius, p.wrap, [&](const Rgb& other) {
    around = fmaxf(around, fminf(peak_of(other), largest));
    largest = fmaxf(largest, peak_of(other));
  });
  const float limit = kFireflyRatio * around + white;
  if (peak <= limit || (albedo.channels > 0 && is_emitter(albedo, pixel, p.wrap))) return value;
  return by_channel([&](int c) { return fminf(value[c], fmaxf(around, limit * (limit / peak))); });
}

// Whether holds(pixel) for all within the radius, which are folded into the image.
__device__ bool all_within(const OperationParams& p, Point centre, int radius, const auto& holds) {
  const auto [width, height] = p.target.size;
  for (int y = centre.y - radius; y <= centre.y + radius; ++y) {
    for (int x = centre.x - radius; x <= centre.x + radius; ++x) {
      if (!holds(Point{fold(x, width, p.wrap.x), fold(y, height, p.wrap.y)})) return false;
    }
  }
  return true;
}

__device__ inline Rgb confined(const OperationParams& p, Point pixel) {
  Rgb least{1, 1, 1}, most{};
  all_within(p, pixel, kConfineRadius, [&](Point near) {
    const Rgb noisy = pixel_of(p.sources[1], near);
    least = by_channel([&](int c) { return fminf(least[c], __saturatef(noisy[c])); });
    most = by_channel([&](int c) { return fmaxf(most[c], __saturatef(noisy[c])); });
    return true;
  });
  const Rgb value = pixel_of(p.sources[0], pixel);
  return by_channel([&](int c) { return fminf(fmaxf(value[c], least[c]), most[c]); });
}

__device__ inline Rgb cleared(const OperationParams& p, Point pixel) {
  const bool is_empty = all_within(p, pixel, kConfineRadius, [&](Point near) {
    return is_black(pixel_of(p.sources[1], near)) && is_black(pixel_of(p.sources[2], near));
  });
  return is_empty ? Rgb{} : pixel_of(p.sources[0], pixel);
}

__device__ inline Rgb reconciled(const OperationParams& p, Point pixel) {
  const auto& [ours, theirs, noisy] = p.sources;
  const auto mean = [&](const Rgb& rgb) { return __fmul_rn(rgb[0] + rgb[1] + rgb[2], p.amount / 3); };
  const Rgb own = pixel_of(ours, pixel);
  float by_ours = 0, by_theirs = 0;  // how much each removed
  const bool is_light = all_within(p, pixel, kReconcileRadius, [&](Point near) {
    const Rgb given = pixel_of(noisy, near);
    const float our_change = mean(pixel_of(ours, near)) - mean(given),
                their_change = mean(pixel_of(theirs, near)) - mean(given);
    by_ours += our_change * our_change;
    by_theirs += their_change * their_change;
    return given[0] >= 0 && given[1] >= 0 && given[2] >= 0;
  });
  const float both = by_ours + by_theirs;
  if (!(is_light && mean(own) > 0 && both > 0 && both <= FLT_MAX)) return own;
  const float trust = fminf(fminf(by_ours, by_theirs) / fmaxf(by_ours, by_theirs) / kFullAgreement, 1);
  const float ratio = fminf(mean(pixel_of(theirs, pixel)) / mean(own), 2);
  return by_channel([&](int c) { return fminf(own[c] * (1 + trust / 2 * (ratio - 1)), FLT_MAX); });
}

// Along one axis, of value_at(padded coordinate).
__device__ Rgb faded(int i, int side, int margin, int overlap, const auto& value_at) {
  const Rgb own = value_at(margin + i);
  if (i >= overlap) return own;
  const Rgb other = value_at(margin + side + i);
  const float share = (overlap - i - 0.5F) / overlap;
  return by_channel([&](int c) { return own[c] + __fmul_rn(other[c] - own[c], share); });
}

__device__ inline Rgb unpadded(const OperationParams& p, Point pixel) {
  const auto [width, height] = p.target.size;
  return faded(pixel.y, height, p.margin.y, p.overlap.y, [&](int y) {
    return faded(pixel.x, width, p.margin.x, p.overlap.x, [&](int x) { return pixel_of(p.sources[0], {x, y}); });
  });
}

// Products are rounded before they are added, as on the host.
__device__ inline Rgb operated(const OperationParams& p, Point pixel) {
  const auto source = [&](int i) { return p.sources[i].channels > 0 ? pixel_of(p.sources[i], pixel) : Rgb{}; };
  switch (p.kind) {
    case OperationKind::kLoad:
    case OperationKind::kStore: break;  // those are copy_pixels()
    case OperationKind::kPad: {
      const auto [width, height] = p.sources[0].size;
      return pixel_of(p.sources[0],
                      {fold(pixel.x - p.margin.x, width, true), fold(pixel.y - p.margin.y, height, true)});
    }
    case OperationKind::kUnpad: return unpadded(p, pixel);
    case OperationKind::kTameFireflies: return tamed(p, pixel);
    case OperationKind::kConfine: return confined(p, pixel);
    case OperationKind::kClear: return cleared(p, pixel);
    case OperationKind::kReconcile: return reconciled(p, pixel);
    case OperationKind::kMix:
      return by_channel([&, a = source(0), b = source(1)](int c) {
        const float mixed = __fmul_rn(b[c], p.amount) + __fmul_rn(a[c], 1 - p.amount);
        return isfinite(mixed) ? mixed : a[c];
      });
    case OperationKind::kAccumulate:
      return by_channel(
          [&, a = source(0), b = source(1)](int c) { return fminf(b[c] + fmaxf(a[c] * p.amount, 0), FLT_MAX); });
    case OperationKind::kShare:
      return by_channel([&, part = source(0), sum = source(1), whole = source(2)](int c) {
        return fminf(part[c], 0) + __fmul_rn(whole[c], sum[c] > 0 ? fmaxf(part[c], 0) / sum[c] : p.amount);
      });
  }
  __builtin_unreachable();
}

extern "C" __global__ __launch_bounds__(kPixelsPerBlock) void operate(const __grid_constant__ OperationParams p) {
  const Point pixel = own_pixel(p.rect);
  await_previous_kernel();
  if (pixel.x >= p.rect.x.end) return;
  const Rgb result = operated(p, pixel);
#pragma unroll
  for (int c = 0; c < 3; ++c) store_value(address_of(p.target, pixel.x, pixel.y, c), true, result[c]);
}

}  // namespace usp::cuda
