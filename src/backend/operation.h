// The operations on whole images that stand around the runs of a network, as plain data. host_operator.cpp defines
// their results, and tests/api/operations_test.cpp holds every other back end to those.
//
// They work on *scratch images*: packed RGB floats from Backend::create_image. Only kLoad and kStore may touch others.
// An operation writes the pixels of `rect` in its target and no others, and the target is never one of its sources.
// Below, a, b and c are the sources at the pixel that is written. All images have one size, but for kPad and kUnpad.
#pragma once

#include <array>
#include <optional>

#include "image/view.h"
#include "image/wrap.h"

namespace usp {

inline constexpr int kFireflyRadius = 2, kConfineRadius = 2, kReconcileRadius = 2;
inline constexpr float kFireflyRatio = 4, kEmitterAlbedoStep = 0.2F, kFullAgreement = 0.3F;

// Each channel is treated alone, except by kTameFireflies, kClear and kReconcile. "Not finite" is NaN or an infinity.
enum class OperationKind {
  // a, as read_pixels gives it, from any image that an Executor can read, also on the host. Nothing is sanitised.
  kLoad,
  // a, as write_pixels puts it into any image that an Executor can write, also on the host. Floats keep NaN.
  kStore,
  // a(fold(x - margin.x), fold(y - margin.y)), wrapping on both axes.
  kPad,
  // The reverse. With v(i) = a(margin + i) along an axis, and `side` the target's: v(i) where i >= overlap, and else
  //   v(i) + (v(side + i) - v(i)) * (overlap - i - 0.5) / overlap.
  // x comes first, and then y.
  kUnpad,
  // a, but for pixels that are far too bright. With `amount` as white, and peak(p) as the largest of 0 and p's
  // channels,
  // or 0 if any is not finite:
  //   around = the second largest peak of the other pixels within kFireflyRadius, or 0
  //   limit  = kFireflyRatio * around + white
  // Where peak(a) > limit, the result is min(a, max(around, limit * (limit / peak(a)))). But if there is an albedo b, a
  // pixel is spared that in some channel exceeds more than half of the pixels next to it by over kEmitterAlbedoStep.
  // Pixels past an edge do not count, unless `wrap` brings them round.
  kTameFireflies,
  // a, clamped to the range of the values of b within kConfineRadius, which are folded by `wrap` and clamped to 0..1,
  // with NaN as 0.
  kConfine,
  // a, but 0 where every channel of b and c is 0 in all pixels within kConfineRadius, which are folded by `wrap`.
  kClear,
  // Two networks' results, a and b, for the noisy image c: a, brought halfway to the brightness of b wherever both
  // took about as much out of c. With m(p) as the mean of p's channels times `amount`, and sums over the pixels within
  // kReconcileRadius, which are folded by `wrap`:
  //   A = sum (m(a) - m(c))^2,  B = sum (m(b) - m(c))^2
  //   trust  = min(min(A, B) / (kFullAgreement * max(A, B)), 1)
  //   result = a * (1 + trust / 2 * (min(m(b) / m(a), 2) - 1)), with no value above FLT_MAX
  // It is a unless m(a) > 0, 0 < A + B <= FLT_MAX, and no channel of c in those pixels is negative or NaN.
  kReconcile,
  // b * amount + a * (1 - amount), or a where that is not finite.
  kMix,
  // min(b + max(a * amount, 0), FLT_MAX). Without b, it is 0.
  kAccumulate,
  // min(a, 0) + c * (b > 0 ? max(a, 0) / b : amount)
  kShare,
};

struct Operation {
  static constexpr size_t kMaxSources = 3;

  OperationKind kind = OperationKind::kLoad;
  std::array<std::optional<ImageView>, kMaxSources> sources;
  ImageView target;
  Rect rect;  // not empty

  float amount = 0;
  Wrap wrap;
  Point margin, overlap;
  bool is_signed = false;  // for kLoad and kStore: bytes stand for -1..1

  // An operation that tames fireflies and has no white yet takes it from the exposure.
  void take_exposure(float exposure) {
    if (kind == OperationKind::kTameFireflies && amount == 0) amount = 1 / exposure;
  }
};

}  // namespace usp
