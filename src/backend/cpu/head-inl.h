// Runs a head on a span of pixels, and turns its logits into weights.
//
// The features are transposed to [channel][pixel], so that the results are vectors of pixels, as the filter takes them.
// Registers: kHeadGroup x 2 sums, two vectors of pixels and one broadcast weight.
#if defined(USP_CPU_HEAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_HEAD_INL_H
#undef USP_CPU_HEAD_INL_H
#else
#define USP_CPU_HEAD_INL_H
#endif

#include <numbers>

#include "backend/cpu/prefetcher.h"
#include "backend/cpu/pyramid_kernels.h"
#include "backend/cpu/shuffle-inl.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

// Of a logit to the base 2, within 3e-6. Adding 1.5 x 2^23 rounds it, and leaves the whole part in the lowest bits.
HWY_INLINE Vector weight_of(Vector logit) {
  constexpr float kLimit = kLogitLimit * std::numbers::log2e_v<float>, kRounder = 0x1.8p23F;
  const Vector x = lesser(greater(logit, splat(-kLimit)), splat(kLimit)), rounded = x + splat(kRounder);
  const Vector power = polynomial(x - (rounded - splat(kRounder)),
                                  std::array{1.0F, 0.693124193F, 0.240240986F, 0.0559064276F, 0.00958285345F});
  return hn::BitCast(kFloats, hn::BitCast(kIntegers, power) + hn::ShiftLeft<23>(hn::BitCast(kIntegers, rounded)));
}

// Pixels past the row's end repeat its last one.
inline HWY_NOINLINE void transpose_features(const Tensor& features, const float* row, int x, float* columns) {
  for (int block = 0; block < features.blocks(); ++block) {
    for (int i = 0; i < kSpan; i += kLanes) {
      const float* line = row + block * features.block_stride();
      Square square;
      if (x + i + kLanes <= features.size.width) {
        USP_UNROLLED for (int k = 0; k < kLanes; ++k) square[k] = load(line + (x + i + k) * kLanes);
      } else {
        USP_UNROLLED for (int k = 0; k < kLanes; ++k) square[k] =
            load(line + std::min(x + i + k, features.size.width - 1) * kLanes);
      }
      transpose(square);
      USP_UNROLLED for (int k = 0; k < kLanes; ++k) store(square[k], columns + (block * kLanes + k) * kSpan + i);
    }
  }
}

// From [input][kSpan] to [logit][kSpan].
inline HWY_NOINLINE void run_head(const PackedHead& head, const float* columns, float* results,
                                  Prefetcher& prefetcher) {
  const int inputs = head.inputs;
  for (int group = 0; group < head.groups; ++group) {
    for (int i = 0; i < kSpan; i += 2 * kLanes) {
      const float* weights = head.weights.data() + ptrdiff_t{group} * (1 + inputs) * kHeadGroup;
      std::array<Pair, kHeadGroup> sums;
      USP_UNROLLED for (int k = 0; k < kHeadGroup; ++k) sums[k] = {splat(weights[k]), splat(weights[k])};
      const float* column = columns + i;
      for (int input = 0; input < inputs; ++input, column += kSpan) {
        if (input % 8 == 0) prefetcher.advance();
        weights += kHeadGroup;
        const Vector first = load(column), second = load(column + kLanes);
        USP_UNROLLED for (int k = 0; k < kHeadGroup; ++k) {
          sums[k][0] = madd(weights[k], first, sums[k][0]);
          sums[k][1] = madd(weights[k], second, sums[k][1]);
        }
      }
      USP_UNROLLED for (int k = 0; k < kHeadGroup; ++k) {
        float* result = results + (group * kHeadGroup + k) * kSpan + i;
        store(weight_of(sums[k][0]), result);
        store(weight_of(sums[k][1]), result + kLanes);
      }
    }
  }
}

// How often run_head() advances its prefetcher.
inline int prefetches_in(const PackedHead& head) {
  return head.groups * (kSpan / (2 * kLanes)) * divide_up(head.inputs, 8);
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
