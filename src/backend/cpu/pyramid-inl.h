// The pyramid filter, a vector of pixels at a time. planes.h has the layout, and image/pyramid.h the rules.
//
// A pixel's weights stay in registers while the planes pass under them, so a further layer costs only its own sums.
// Absent pixels are 0 in every plane, so the same sum over the presence gives what to divide by.
#if defined(USP_CPU_PYRAMID_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_PYRAMID_INL_H
#undef USP_CPU_PYRAMID_INL_H
#else
#define USP_CPU_PYRAMID_INL_H
#endif

#include "backend/cpu/coding-inl.h"
#include "backend/cpu/head-inl.h"
#include "image/pixels.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

// Where the weights add up to 0, so does all that they weigh.
HWY_INLINE Vector divisor_of(Vector total) { return greater(total, splat(FLT_MIN)); }
HWY_INLINE Vector presence_of(Vector total) { return hn::IfThenElseZero(total > splat(0), splat(1)); }

// Whether level 1 has marks.
inline bool keeps_clear(const Frame& frame) { return frame.coverage && frame.kind != Kind::kLightmap; }

// ---- The way down ----

inline void pool(const PyramidRun& run, const PoolTask& task, int level, Range x, int y, float* scratch) {
  const Tensor features{task.features[level], run.slots, kLanes};
  const PackedHead& head = (*run.heads)[level];
  const PlaneRow target(task.values[level], run.slots, y), taps(task.logits[level], run.slots, y);
  const auto rows_under = [&](const TensorRows& rows) {
    return std::array{PlaneRow(rows, run.slots, 2 * y), PlaneRow(rows, run.slots, 2 * y + 1)};
  };
  const auto finer = rows_under(task.values[level - 1]),
             finer_taps = level > 1 ? rows_under(task.logits[level - 1]) : finer;
  const bool marks = level == 1 && keeps_clear(*run.frame);

  Prefetcher prefetcher;
  prefetcher.add(features, {x, {y + 1, y + 2}}, {0, features.blocks()});
  for (const int row : {2 * y + 2, 2 * y + 3})
    prefetcher.add_halves({task.values[level - 1], run.slots, row}, run.planes_in_use(), x);
  prefetcher.add_halves({task.values[level], run.slots, y + 1}, run.planes_in_use(), {x.begin / 2, x.end / 2});
  prefetcher.add_halves({task.logits[level], run.slots, y + 1}, kPoolLogit + 1, {x.begin / 2, x.end / 2});
  prefetcher.pace(prefetches_in(head) * divide_up(x.size(), kSpan));

  const float* const feature_row = features.row(y);
  HWY_ALIGN std::array<float, size_t{kDownwardLogits} * kSpan> weights;
  for (int span = x.begin; span < x.end; span += kSpan) {
    transpose_features(features, feature_row, span, scratch);
    run_head(head, scratch, weights.data(), prefetcher);
    for (int i = 0; i < kSpan; i += 2 * kLanes) {
      const int at = span + i;
      const auto store_split = [&](const PlaneRow& row, int plane, Vector first, Vector second) HWY_ATTR {
        const Pair halves = split(first, second);
        USP_UNROLLED for (int parity = 0; parity < 2; ++parity) store(halves[parity], row.half(plane, parity) + at / 2);
      };
      for (int k = 0; k <= kPoolLogit; ++k) {
        prefetcher.advance();
        store_split(taps, k, load(&weights[k * kSpan + i]), load(&weights[k * kSpan + i + kLanes]));
      }

      std::array<std::array<Vector, 4>, 2> block_weights;
      USP_UNROLLED for (int v = 0; v < 2; ++v) {
        USP_UNROLLED for (int p = 0; p < 4; ++p) {
          block_weights[v][p] = load((level == 1 ? &weights[(kFirstBlockWeight + p) * kSpan + i]
                                                 : finer_taps[p / 2].half(kPoolLogit, p % 2) + at) +
                                     v * kLanes);
        }
      }
      const auto sum = [&](int plane, int v) HWY_ATTR {
        Vector total = splat(0);
        USP_UNROLLED for (int p = 0; p < 4; ++p) total =
            madd(block_weights[v][p], load(finer[p / 2].half(plane, p % 2) + at + v * kLanes), total);
        return total;
      };
      const Pair totals{sum(kPresencePlane, 0), sum(kPresencePlane, 1)};
      store_split(target, kPresencePlane, presence_of(totals[0]), presence_of(totals[1]));
      if (marks) store_split(target, kMarkPlane, presence_of(sum(kMarkPlane, 0)), presence_of(sum(kMarkPlane, 1)));
      for (const int plane : run.planes)
        store_split(target, plane, sum(plane, 0) / divisor_of(totals[0]), sum(plane, 1) / divisor_of(totals[1]));
    }
  }

  if (x.end < features.size.width) return;
  const int written = round_up(x.end, kSpan) / 2;
  for (const int plane : run.planes) target.clear_halves_from(plane, written);
  for (const int plane : {kPresencePlane, kMarkPlane}) target.clear_halves_from(plane, written);
  taps.clear_halves_from(kPoolLogit, written);
}

// ---- The way up ----

template <int kCount>
using Weights = std::array<Vector, kCount>;

// The rows around a row of 2x2 blocks: four of their own level, and three of the coarser one.
struct Surroundings {
  Surroundings(const PyramidRun& run, const TensorRows& values, const TensorRows* coarser, int y) {
    for (int i = 0; i < 4; ++i) near[i] = {values, run.slots, 2 * y - 1 + i};
    for (int i = 0; i < 3 && coarser != nullptr; ++i) coarse[i] = {*coarser, run.slots, y - 1 + i};
  }

  std::array<PlaneRow, 4> near;
  std::array<PlaneRow, 3> coarse;
};

// The taps of one of the four pixels of a vector of blocks.
template <int kParity>
class Taps {
 public:
  Taps() = default;
  HWY_INLINE Taps(const Surroundings& around, int row, int x)
      : near_{around.near[row].half(0, 0) + x, around.near[row + 1].half(0, 0) + x,
              around.near[row + 2].half(0, 0) + x},
        near_pitch_(around.near[0].pitch()),
        coarse_(&around.coarse[row]),
        row_(row),
        x_(x) {}

  [[nodiscard]] HWY_INLINE Vector near(int plane, int tap) const {
    const int pixel = kParity + tap % 3 - 1;  // from the block's even one
    return hn::LoadU(kFloats, near_[tap / 3] + plane * near_pitch_ + (pixel & 1) * (near_pitch_ >> 1) + (pixel >> 1));
  }

  // Over the 3x3, and the coarser level's 2x2 if there are weights for it. A sum for each row shortens the chain.
  template <size_t kCount>
  [[nodiscard]] HWY_INLINE Vector sum(const std::array<Vector, kCount>& weights, int plane) const {
    Triple sums;
    USP_UNROLLED for (int tap = 0; tap < kNearTaps; ++tap) {
      sums[tap / 3] =
          tap % 3 == 0 ? weights[tap] * near(plane, tap) : madd(weights[tap], near(plane, tap), sums[tap / 3]);
    }
    USP_UNROLLED for (int tap = 0; tap < static_cast<int>(kCount) - kNearTaps; ++tap) {
      const float* value = coarse_[tap / 2].whole(plane) + x_ + kParity + tap % 2 - 1;
      sums[tap / 2] = madd(weights[kNearTaps + tap], hn::LoadU(kFloats, value), sums[tap / 2]);
    }
    return sums[0] + sums[1] + sums[2];
  }

  // Coarse taps also weigh four times what they would in bilinear upsampling.
  template <int kCount>
  [[nodiscard]] HWY_INLINE Weights<kCount> load_weights(const float* first, ptrdiff_t stride) const {
    Weights<kCount> weights;
    USP_UNROLLED for (int tap = 0; tap < kCount; ++tap) weights[tap] = load(first + tap * stride);
    USP_UNROLLED for (int tap = 0; tap < kCount - kNearTaps; ++tap) {
      weights[kNearTaps + tap] *= splat((row_ == tap / 2 ? 0.5F : 1.5F) * (kParity == tap % 2 ? 0.5F : 1.5F));
    }
    return weights;
  }

 private:
  std::array<const float*, 3> near_;
  ptrdiff_t near_pitch_;
  const PlaneRow* coarse_;
  int row_, x_;
};

// The blend of the even or the odd pixels of a vector of blocks.
template <int kParity, int kCount>
class LevelBlend {
 public:
  HWY_INLINE LevelBlend(const Surroundings& around, const PlaneRow& stored_weights, int row, int x, bool marks)
      : taps_(around, row, x),
        weights_(taps_.template load_weights<kCount>(stored_weights.half(0, kParity) + x, stored_weights.pitch())) {
    if (marks) {
      Vector marked = splat(1) - taps_.near(kPresencePlane, kNearTaps / 2);
      USP_UNROLLED for (int tap = 0; tap < kNearTaps; ++tap) marked += taps_.near(kMarkPlane, tap);
      USP_UNROLLED for (int tap = kNearTaps; tap < kCount; ++tap) weights_[tap] *= presence_of(marked);
    }
    total_ = taps_.sum(weights_, kPresencePlane);
  }

  [[nodiscard]] HWY_INLINE Vector presence() const { return presence_of(total_); }
  [[nodiscard]] HWY_INLINE Vector mean(int plane) const { return taps_.sum(weights_, plane) / divisor_of(total_); }

 private:
  Taps<kParity> taps_;
  Weights<kCount> weights_;
  Vector total_;
};

template <int kCount>
HWY_NOINLINE void blend_row(const PyramidRun& run, const BlendTask& task, const Surroundings& around, Range x, int y) {
  Prefetcher prefetcher;
  prefetcher.add_halves({task.logits, run.slots, y + 1}, kCount, x);
  prefetcher.add_halves({task.values, run.slots, y + 2}, run.planes_in_use(), x);
  prefetcher.add_whole({task.target, run.slots, y + 1}, run.planes_in_use(), {2 * x.begin, 2 * x.end});
  prefetcher.pace(1);

  const PlaneRow stored_weights(task.logits, run.slots, y), target(task.target, run.slots, y);
  const bool marks = task.level == 1 && keeps_clear(*run.frame);
  for (int at = x.begin; at < x.end; at += kLanes) {
    const LevelBlend<0, kCount> even(around, stored_weights, y & 1, at, marks);
    const LevelBlend<1, kCount> odd(around, stored_weights, y & 1, at, marks);
    hn::StoreInterleaved2(even.presence(), odd.presence(), kFloats, target.whole(kPresencePlane) + 2 * at);
    prefetcher.advance();
    for (const int plane : run.planes) {
      prefetcher.advance();
      hn::StoreInterleaved2(even.mean(plane), odd.mean(plane), kFloats, target.whole(plane) + 2 * at);
    }
  }
  const auto clear_margins = [&](int plane) {
    if (x.begin == 0) target.clear_before_whole(plane);
    if (2 * x.end >= task.target.size.width) target.clear_whole_from(plane, task.target.size.width);
  };
  clear_margins(kPresencePlane);
  std::ranges::for_each(run.planes, clear_margins);
}

inline void blend(const PyramidRun& run, const BlendTask& task, Range x, int y) {
  const bool is_last = task.level == kPyramidLevels - 1;
  const Surroundings around(run, task.values, is_last ? nullptr : &task.coarser, y);
  for (const int row : {2 * y, 2 * y + 1}) {
    if (task.rows.contains(row)) (is_last ? blend_row<kNearTaps> : blend_row<kTaps>)(run, task, around, x, row);
  }
}

// ---- Full size ----

// What the even or the odd pixels of a vector of blocks do to every image.
template <int kParity>
class FullFilter {
 public:
  // `weights` are these pixels' own, as [logit][kSpan].
  HWY_INLINE void prepare(const Surroundings& around, int row, int x, const float* weights) {
    taps_ = Taps<kParity>(around, row, x);
    smooth_ = taps_.template load_weights<kTaps>(weights, kSpan);
    sharp_ = taps_.template load_weights<kNearTaps>(weights + kFirstGuideLogit * kSpan, kSpan);
    const Vector sharp_total = taps_.sum(sharp_, kPresencePlane), odds = load(weights + kTextureLogit * kSpan);
    smooth_divisor_ = divisor_of(taps_.sum(smooth_, kPresencePlane));
    sharp_divisor_ = divisor_of(sharp_total);
    degree_ = hn::IfThenElseZero(sharp_total > splat(0), odds / (odds + splat(1)));

    // Light is its smooth blend, times the albedo as a matte over the albedo's smooth blend.
    const Vector plain = (splat(1) - degree_) / smooth_divisor_, textured = degree_ / sharp_divisor_;
    USP_UNROLLED for (int c = 0; c < 3; ++c) {
      const Vector ratio = taps_.sum(sharp_, kAlbedoPlane + c) / divisor_of(taps_.sum(smooth_, kAlbedoPlane + c));
      gains_[c] = madd(textured, ratio, plain);
    }
  }

  // As the channels of an RGB triple, of which the first `channels` count.
  [[nodiscard]] HWY_INLINE Triple light(int plane, int channels) const {
    Triple result{splat(0), splat(0), splat(0)};
    if (channels == 1) {
      result[0] = taps_.sum(smooth_, plane) * ((gains_[0] + gains_[1]) * splat(1 / 3.0F) + gains_[2] * splat(1 / 3.0F));
      return result;
    }
    USP_UNROLLED for (int c = 0; c < 3; ++c) {
      if (c < channels) result[c] = taps_.sum(smooth_, plane + c) * gains_[c];
    }
    return result;
  }

  // It divides, so that where a matte is 1 all around it stays exactly 1.
  [[nodiscard]] HWY_INLINE Triple matte(int plane, int channels) const {
    Triple result{splat(0), splat(0), splat(0)};
    USP_UNROLLED for (int c = 0; c < 3; ++c) {
      if (c >= channels) continue;
      const Vector smooth = taps_.sum(smooth_, plane + c) / smooth_divisor_;
      result[c] = madd(degree_, taps_.sum(sharp_, plane + c) / sharp_divisor_ - smooth, smooth);
    }
    return result;
  }

  [[nodiscard]] HWY_INLINE Vector mark() const { return taps_.near(kMarkPlane, kNearTaps / 2); }

 private:
  Taps<kParity> taps_;
  Weights<kTaps> smooth_;
  Weights<kNearTaps> sharp_;
  Vector smooth_divisor_, sharp_divisor_, degree_;
  Triple gains_;
};

// Steps 2 and 3 of writing a pixel, but for kOutside.
inline HWY_NOINLINE void finish_pixels(Kind kind, float exposure, float* rgb, int count) {
  for (int i = 0; i < count; i += kLanes) {
    Vector v = load(rgb + i);
    if (kind == Kind::kLdr || kind == Kind::kSrgb) {
      v = clean(v, 0, 1);
      v = (kind == Kind::kSrgb ? encode_curve(srgb_curve(), v) : v) / splat(exposure);
    }
    store(clean(v, -FLT_MAX, FLT_MAX), rgb + i);
  }
}

// One row of a span of blocks, from its weights to the destinations.
inline HWY_NOINLINE void filter_row(const PyramidRun& run, const FilterTask& task,
                                    std::span<const ImageView> destinations, const Surroundings& around, Range blocks,
                                    int y, const float* weights) {
  const Frame& frame = *run.frame;
  const bool has_charts = frame.coverage && frame.kind == Kind::kLightmap;
  const Range x = Range{2 * blocks.begin, 2 * blocks.end}.within(task.rect.x);
  const int vectors = divide_up(blocks.size(), kLanes);
  constexpr int kMostVectors = kSpan / kLanes;

  std::array<FullFilter<0>, kMostVectors> even;
  std::array<FullFilter<1>, kMostVectors> odd;
  for (int v = 0; v < vectors; ++v) {
    even[v].prepare(around, y & 1, blocks.begin + v * kLanes, weights + v * kLanes);
    odd[v].prepare(around, y & 1, blocks.begin + v * kLanes, weights + kFullLogits * kSpan + v * kLanes);
  }
  HWY_ALIGN std::array<float, size_t{6} * kSpan> rgb;
  for (int image = 0; image < frame.filtered_images(); ++image) {
    const ImageView& destination = destinations[image];
    const bool is_light = image == 0 || frame.layers[image - 1].kind == LayerKind::kLight;
    const auto apply = [&](const auto& own) HWY_ATTR {
      const int plane = first_plane_of(image);
      Triple result = is_light ? own.light(plane, destination.channels) : own.matte(plane, destination.channels);
      USP_UNROLLED for (Vector& channel : result) {
        if (has_charts) channel = hn::IfThenElseZero(own.mark() > splat(0), channel);
      }
      return result;
    };
    for (int v = 0; v < vectors; ++v) store_merged_rgb(apply(even[v]), apply(odd[v]), &rgb[6 * v * kLanes]);
    finish_pixels(is_light ? frame.kind : Kind::kHdr, run.exposure, rgb.data(), 6 * vectors * kLanes);
    write_pixels(destination, x.shifted(task.destination.x - task.rect.x.begin),
                 y + task.destination.y - task.rect.y.begin, false, &rgb[3 * (x.begin - 2 * blocks.begin)]);
  }
}

inline void filter(const PyramidRun& run, const FilterTask& task, std::span<const ImageView> destinations, Range x,
                   int y, float* scratch) {
  const Tensor features{task.features, run.slots, kLanes};
  const PackedHead& head = (*run.heads)[0];
  const Surroundings around(run, task.values, &task.coarser, y);

  Prefetcher prefetcher;
  prefetcher.add(features, {x, {y + 1, y + 2}}, {0, features.blocks()});
  for (const int row : {2 * y + 3, 2 * y + 4})
    prefetcher.add_halves({task.values, run.slots, row}, run.planes_in_use(), x);
  prefetcher.add_whole({task.coarser, run.slots, y + 2}, run.planes_in_use(), x);
  const Point shift{task.destination.x - task.rect.x.begin, task.destination.y - task.rect.y.begin};
  for (const ImageView& destination : destinations)
    prefetcher.add(destination, Rect{{2 * x.begin, 2 * x.end}, {2 * y + 2, 2 * y + 4}}.shifted(shift));
  prefetcher.pace(prefetches_in(head) * divide_up(x.size(), kSpan));

  const float* const feature_row = features.row(y);
  HWY_ALIGN std::array<float, size_t{4} * kFullLogits * kSpan> weights;
  for (int span = x.begin; span < x.end; span += kSpan) {
    transpose_features(features, feature_row, span, scratch);
    run_head(head, scratch, weights.data(), prefetcher);
    for (int row = 0; row < 2; ++row) {
      if (!task.rect.y.contains(2 * y + row)) continue;
      filter_row(run, task, destinations, around, Range{span, span + kSpan}.within(x), 2 * y + row,
                 &weights[2 * row * kFullLogits * kSpan]);
    }
  }
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
