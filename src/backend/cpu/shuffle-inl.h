// Moves values between lanes: from pixels of many channels to vectors of many pixels, and back.
#if defined(USP_CPU_SHUFFLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_SHUFFLE_INL_H
#undef USP_CPU_SHUFFLE_INL_H
#else
#define USP_CPU_SHUFFLE_INL_H
#endif

#include "backend/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

using Pair = std::array<Vector, 2>;
using Triple = std::array<Vector, 3>;
using Square = std::array<Vector, kLanes>;

// The even and the odd values of two vectors in a row.
HWY_INLINE Pair split(Vector first, Vector second) {
#if HWY_TARGET == HWY_SCALAR
  return {first, second};
#else
  return {hn::ConcatEven(kFloats, second, first), hn::ConcatOdd(kFloats, second, first)};
#endif
}

// The reverse.
HWY_INLINE Pair merge(Vector even, Vector odd) {
  HWY_ALIGN std::array<float, size_t{2} * kLanes> both;
  hn::StoreInterleaved2(even, odd, kFloats, both.data());
  return {load(both.data()), load(both.data() + kLanes)};
}

// Each round rotates the bits of a value's index by one.
HWY_INLINE void transpose(Square& square) {
  USP_UNROLLED for (int round = 1; round < kLanes; round *= 2) {
    Square next;
    USP_UNROLLED for (int i = 0; i < kLanes / 2; ++i) {
      const Pair halves = split(square[2 * i], square[2 * i + 1]);
      next[i] = halves[0];
      next[i + kLanes / 2] = halves[1];
    }
    USP_UNROLLED for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

// Of 2 * kLanes RGB triples, by parity and channel.
HWY_INLINE std::array<Triple, 2> load_split_rgb(const float* rgb) {
  Triple first, second;
  hn::LoadInterleaved3(kFloats, rgb, first[0], first[1], first[2]);
  hn::LoadInterleaved3(kFloats, rgb + 3 * kLanes, second[0], second[1], second[2]);
  const Pair red = split(first[0], second[0]), green = split(first[1], second[1]), blue = split(first[2], second[2]);
  return {{{red[0], green[0], blue[0]}, {red[1], green[1], blue[1]}}};
}

HWY_INLINE void store_merged_rgb(const Triple& even, const Triple& odd, float* rgb) {
  const Pair red = merge(even[0], odd[0]), green = merge(even[1], odd[1]), blue = merge(even[2], odd[2]);
  hn::StoreInterleaved3(red[0], green[0], blue[0], kFloats, rgb);
  hn::StoreInterleaved3(red[1], green[1], blue[1], kFloats, rgb + 3 * kLanes);
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
