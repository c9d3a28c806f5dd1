// The way up at full size, fused with the head that gives its logits, so that those never leave the registers.
//
// A warp has 8 of the network's pixels across, each a block of 2x2. The head's columns are ordered so that the tensor
// cores leave lane 4g + t with all 24 logits of pixel t of each block in column g. A thread's pixels are therefore two
// rows apart. pyramid_blend.cuh has the rest of the method.
#pragma once

#include "backend/cuda/kernels/pyramid_blend.cuh"

namespace usp::cuda {

// All that one pixel does to a layer.
struct PixelFilter {
  float smooth[kTaps], sharp[kNearTaps];
  TotalWeight smooth_total, sharp_total;
  float degree;  // to which the result follows the sharp blend
  Rgb gain;      // from a smooth sum of light to its result, with the texture
};

__device__ __noinline__ inline void write_any_pixel(const FilterParams& p, int output, Point pixel, Rgb rgb) {
  const Pixels& image = p.outputs[output];
  const bool is_light = (p.mattes >> output & 1) == 0;
  if (is_light && image.channels == 1) rgb[0] = (rgb[0] + rgb[1] + rgb[2]) / 3;
  const bool outside = p.has_charts && StoredPixel(p.full.kept, pixel).state() == PixelState::kOutside;
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    float value = outside ? 0 : rgb[c];
    if (is_light && !p.light.hdr) {
      constexpr TransferCurve kSrgb = srgb_curve();
      value = __saturatef(value);
      value = fminf((p.light.srgb ? encode_curve(kSrgb, value) : value) / p.light.ldr_exposure, FLT_MAX);
    }
    if (c >= image.channels) continue;
    write_any_value(address_of(image, pixel.x + p.shift.x, pixel.y + p.shift.y, c), image.format, image.aligned, false,
                    value);
  }
}

template <class FullSize, bool kIsPlain>
class TileFilter {
 public:
  __device__ TileFilter(const FilterParams& params, TileOfTaps& tile)
      : p_(params),
        full_size_(params.full),
        tile_(tile),
        corner_{(params.rect.x.begin & ~1) + static_cast<int>(blockIdx.x) * kBlendTile.width,
                (params.rect.y.begin & ~1) + static_cast<int>(blockIdx.y) * kBlendTile.height} {
    constexpr int kWarpsAcross = kBlendTile.width / 16;
    const unsigned warp = warp_index(), lane = lane_index();
    top_ = {static_cast<int>(warp % kWarpsAcross * 16 + lane / 4 * 2 + lane % 2),
            static_cast<int>(warp / kWarpsAcross * 2 * kPixels + lane / 2 % 2)};
  }

  __device__ void run() {
    HeadRun<kPixels, 3> head(p_.head, [&](int pixel) { return Point{own(pixel).x >> 1, own(pixel).y >> 1}; });
    head.load();
    load_taps();
    float logits[kPixels][kFullLogits];
    head.finish(logits);
    exponentiate(logits);
    await_copies();
    __syncthreads();
    filter_color();
#pragma unroll 1
    for (int image = max(p_.images.begin, 1); !kIsPlain && image < p_.images.end; ++image) {
      __syncthreads();
      load_layer(image - 1);
      await_copies();
      __syncthreads();
      filter_layer(image - p_.images.begin);
    }
  }

 private:
  static constexpr int kPixels = FilterParams::pixels_of_thread(kIsPlain), kThreads = FilterParams::threads(kIsPlain);
  using Near = TapPlanes<0>;

  [[nodiscard]] __device__ Point own(int pixel) const { return {corner_.x + top_.x, corner_.y + top_.y + 2 * pixel}; }

  // Calls store(place, value) for this thread's share of the near taps, with attempt(place) or else with_care(place).
  __device__ static void fill(const auto& attempt, const auto& with_care, const auto& store) {
    constexpr int kRounds = divide_up(Near::kCount, kThreads);
    // The last round's spare threads load its last pixel too, since a branch would hold the round's loads back.
    const auto index = [](int round) -> int { return threadIdx.x + round * kThreads; };
    const auto place = [&](int round) {
      return Near::place(round + 1 < kRounds ? index(round) : min(index(round), Near::kCount - 1));
    };
    decltype(attempt({})) attempts[kRounds];
#pragma unroll
    for (int round = 0; round < kRounds; ++round) attempts[round] = attempt(place(round));
    unsigned wrong_rounds = 0;
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      if (round + 1 == kRounds && index(round) >= Near::kCount) break;
      store(place(round), attempts[round].value);
      if (!attempts[round].is_right) wrong_rounds |= 1U << round;
    }
    for (; wrong_rounds != 0; wrong_rounds &= wrong_rounds - 1) {
      const Point wrong = place(__ffs(wrong_rounds) - 1);
      store(wrong, with_care(wrong));
    }
  }

  __device__ void load_taps() const {
    tile_.far.start_copy_of_taps<kThreads>(p_.coarser, corner_);
    fill([&](Point place) { return full_size_.try_tap(Near::pixel(corner_, place)); },
         [&](Point place) { return full_size_.tap(Near::pixel(corner_, place)); },
         [&](Point place, const Tap& tap) {
           tile_.near.first[place.y][place.x] = tap.first;
           tile_.near.second[place.y][place.x] = tap.second;
         });
  }

  // The second plane keeps its albedo, which says what is present.
  __device__ void load_layer(int layer) const {
    tile_.far.start_copy_of_layer<kThreads>(p_.coarser, corner_, layer);
    const auto present = [&](Point place) { return tile_.near.second[place.y][place.x].x > 0; };
    fill([&](Point place) { return full_size_.try_layer(layer, Near::pixel(corner_, place), present(place)); },
         [&](Point place) { return full_size_.layer(layer, Near::pixel(corner_, place), present(place)); },
         [&](Point place, const Rgb& value) { tile_.near.first[place.y][place.x] = quad_of(value); });
  }

  __device__ void exponentiate(const float (&logits)[kPixels][kFullLogits]) {
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      PixelFilter& filter = filters_[pixel];
#pragma unroll
      for (int i = 0; i < kTaps; ++i) filter.smooth[i] = weight_of_tap(i, logits[pixel][i], top_);
#pragma unroll
      for (int i = 0; i < kNearTaps; ++i) filter.sharp[i] = weight_of(logits[pixel][kFirstGuideLogit + i]);
      filter.degree = quick_inverse(1 + quick_exp2(-logits[pixel][kTextureLogit]));
    }
  }

  __device__ void filter_color() {
    TapSum smooth[kPixels], sharp[kPixels];
    tile_.for_each_tap<kPixels, 2>(top_, [&](int pixel, int i, const Tap& tap) {
      smooth[pixel].add(filters_[pixel].smooth[i], tap);
      if (i < kNearTaps) sharp[pixel].add(filters_[pixel].sharp[i], tap);
    });
    Rgb results[kPixels];
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      PixelFilter& filter = filters_[pixel];
      filter.smooth_total = TotalWeight(smooth[pixel].present);
      filter.sharp_total = TotalWeight(sharp[pixel].present);
      if (!filter.sharp_total.any()) filter.degree = 0;
      // The texture is 1 - degree + degree * sharp mean / smooth mean.
      const float plain = (1 - filter.degree) * filter.smooth_total.inverse();
      const float textured = filter.degree * filter.sharp_total.inverse();
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        filter.gain[c] =
            fmaf(textured * sharp[pixel].albedo[c], quick_inverse(smooth[pixel].albedo[c] + FLT_MIN), plain);
        results[pixel][c] = smooth[pixel].color[c] * filter.gain[c];
      }
    }
    if (kIsPlain || p_.images.begin == 0) write(0, results);
  }

  __device__ void filter_layer(int output) const {
    Rgb results[kPixels]{};
    tile_.for_each_tap<kPixels, 2>(top_, [&](int pixel, int i, const Tap& tap) {
      add(results[pixel], filters_[pixel].smooth[i], rgb_of(tap.first));
    });
    if ((p_.mattes >> output & 1) != 0) {
      sharpen_matte(results);
    } else {
#pragma unroll
      for (int i = 0; i < 3 * kPixels; ++i) results[i / 3][i % 3] *= filters_[i / 3].gain[i % 3];
    }
    write(output, results);
  }

  // From smooth sums to results.
  __device__ void sharpen_matte(Rgb (&results)[kPixels]) const {
    Rgb sharp[kPixels]{};
    tile_.for_each_tap<kPixels, 2>(top_, [&](int pixel, int i, const Tap& tap) {
      if (i < kNearTaps) add(sharp[pixel], filters_[pixel].sharp[i], rgb_of(tap.first));
    });
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      const PixelFilter& filter = filters_[pixel];
      const Rgb from = filter.smooth_total.mean(results[pixel]), to = filter.sharp_total.mean(sharp[pixel]);
#pragma unroll
      for (int c = 0; c < 3; ++c) results[pixel][c] = fmaf(filter.degree, to[c] - from[c], from[c]);
    }
  }

  __device__ void write(int output, const Rgb (&results)[kPixels]) const {
    const Pixels& image = p_.outputs[output];
    const auto wanted = [&](int pixel) { return within(own(pixel).x, p_.rect.x) & within(own(pixel).y, p_.rect.y); };
    if (!kIsPlain && !p_.writes_plainly(output)) {
#pragma unroll
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        if (wanted(pixel)) write_any_pixel(p_, output, own(pixel), results[pixel]);
      }
      return;
    }
    DeviceAddress address = address_of(image, own(0).x + p_.shift.x, own(0).y + p_.shift.y, 0);
#pragma unroll
    for (int pixel = 0; pixel < kPixels; ++pixel, address += 2 * image.row_stride) {
#pragma unroll
      for (int c = 0; c < 3; ++c)
        store_if(wanted(pixel) & (c < image.channels), address + c * image.channel_stride, results[pixel][c]);
    }
  }

  const FilterParams& p_;
  FullSize full_size_;
  TileOfTaps& tile_;
  Point corner_, top_;  // the first of this thread's pixels, in the tile
  PixelFilter filters_[kPixels];
};

template <class FullSize, bool kIsPlain>
__device__ void filter_tile(const FilterParams& p) {
  __shared__ TileOfTaps tile;
  TileFilter<FullSize, kIsPlain>(p, tile).run();
}

}  // namespace usp::cuda
