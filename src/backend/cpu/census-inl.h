// Takes the census of a run of pixels, on vectors. image/census.h says what is counted.
#if defined(USP_CPU_CENSUS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_CENSUS_INL_H
#undef USP_CPU_CENSUS_INL_H
#else
#define USP_CPU_CENSUS_INL_H
#endif

#include "backend/cpu/vector-inl.h"
#include "image/census.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

// How often a condition has held, in any lane.
class Tally {
 public:
  HWY_INLINE Tally() : counts_(hn::Zero(kIntegers)) {}
  HWY_INLINE void add(hn::Mask<decltype(kFloats)> holds) {
    counts_ -= hn::BitCast(kIntegers, hn::VecFromMask(kFloats, holds));
  }
  [[nodiscard]] HWY_INLINE uint32_t total() const { return hn::GetLane(hn::SumOfLanes(kIntegers, counts_)); }

 private:
  hn::Vec<decltype(kIntegers)> counts_;
};

HWY_INLINE Vector finite_or_zero(Vector v) { return hn::IfThenElseZero(hn::Abs(v) <= splat(FLT_MAX), v); }

// As count_run(), which it leaves the last few pixels to, and images of fewer channels.
inline Census count_pixels(std::span<const float> rgb, int channels, const Coding& coding, float exposure) {
  const size_t whole = channels == 3 ? round_down(rgb.size(), size_t{3} * kLanes) : 0;
  const Vector scale = splat(census_scale(coding, exposure)), lowest = splat(coding.lowest()),
               highest = splat(coding.highest());
  Tally nan, infinite, clamped, negative, filled, surfaces, too_long;
  for (size_t i = 0; i < whole; i += kLanes) {
    const Vector stored = hn::LoadU(kFloats, &rgb[i]), value = finite_or_zero(stored);
    nan.add(hn::IsNaN(stored));
    infinite.add(hn::Abs(stored) > splat(FLT_MAX));
    clamped.add(hn::Or(value * scale<lowest, value * scale> highest));
    negative.add(value < splat(0));
    filled.add(value != splat(0));
  }
  for (size_t i = 0; coding.is_signed && i < whole; i += size_t{3} * kLanes) {
    std::array<Vector, 3> stored;
    hn::LoadInterleaved3(kFloats, &rgb[i], stored[0], stored[1], stored[2]);
    const Vector x = finite_or_zero(stored[0]), y = finite_or_zero(stored[1]), z = finite_or_zero(stored[2]);
    const Vector from_black = hn::Abs(x + splat(1)) + hn::Abs(y + splat(1)) + hn::Abs(z + splat(1));
    const Vector square = hn::IfThenElseZero(from_black > splat(0), x * x + y * y + z * z);
    surfaces.add(square > splat(0));
    too_long.add(square > splat(kLongestNormal * kLongestNormal));
  }
  Census census{nan.total(),
                infinite.total(),
                clamped.total(),
                negative.total(),
                (coding.is_signed ? surfaces : filled).total(),
                too_long.total()};
  if (whole < rgb.size()) census += count_run(rgb.subspan(whole), channels, coding, exposure);
  return census;
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
