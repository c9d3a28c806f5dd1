// Evaluates a Coding on vectors. Its rules are the same for every channel, so RGB triples need no unpacking.
#if defined(USP_CPU_CODING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_CODING_INL_H
#undef USP_CPU_CODING_INL_H
#else
#define USP_CPU_CODING_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "backend/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

HWY_INLINE Vector clean(Vector v, float lowest, float highest) {
  return lesser(greater(hn::IfThenZeroElse(hn::IsNaN(v), v), splat(lowest)), splat(highest));
}

// Both keep their argument inside the domain on which Highway defines them. The lanes that this changes belong to
// another piece of the curve, or saturate anyway.
HWY_INLINE Vector safe_log(Vector v) { return hn::Log(kFloats, hn::Min(hn::Max(v, splat(FLT_MIN)), splat(FLT_MAX))); }
HWY_INLINE Vector safe_exp(Vector v) { return hn::Exp(kFloats, hn::Min(v, splat(88.72F))); }

// The power and the logarithmic piece share one logarithm and one exponential.
HWY_INLINE Vector encode_curve(const TransferCurve& curve, Vector y) {
  const auto in_power = y <= splat(curve.power_end);
  const Vector log = safe_log(hn::IfThenElse(in_power, y, y + splat(curve.log_shift)));
  const Vector power = madd(curve.power_scale, safe_exp(log * splat(curve.exponent)), splat(curve.power_offset));
  const Vector curved = hn::IfThenElse(in_power, power, madd(curve.log_scale, log, splat(curve.log_offset)));
  return hn::IfThenElse(y <= splat(curve.toe_end), y * splat(curve.toe_slope), curved);
}

HWY_INLINE Vector decode_curve(const TransferCurve& curve, Vector x) {
  const auto in_power = x <= splat(curve.power_top);
  const Vector base = (x - splat(curve.power_offset)) * splat(1 / curve.power_scale);
  const Vector exp = safe_exp(hn::IfThenElse(in_power, safe_log(base) * splat(1 / curve.exponent),
                                             (x - splat(curve.log_offset)) / splat(curve.log_scale)));
  const Vector curved = hn::IfThenElse(in_power, exp, exp - splat(curve.log_shift));
  return hn::IfThenElse(x <= splat(curve.toe_top), x * splat(1 / curve.toe_slope), curved);
}

inline void encode(const Coding& shared_coding, float exposure, float* rgb, int pixels) {
  const Coding coding = shared_coding;  // a copy cannot alias the pixels, so its constants leave the loop
  for (int i = 0; i < 3 * pixels; i += kLanes) {
    Vector v = clean(load(rgb + i) * splat(exposure), coding.lowest(), coding.highest());
    if (coding.is_signed) v = madd(0.5F, v, splat(0.5F));
    store(coding.curve.is_identity() ? v : encode_curve(coding.curve, v), rgb + i);
  }
}

inline void decode(const Coding& shared_coding, float exposure, bool to_grey, float* rgb, int pixels) {
  const Coding coding = shared_coding;
  for (int i = 0; i < 3 * pixels; i += kLanes) {
    const Vector v = clean(load(rgb + i), 0, FLT_MAX);
    store(coding.curve.is_identity() ? v : decode_curve(coding.curve, v), rgb + i);
  }
  for (int i = 0; to_grey && i < 3 * pixels; i += 3) rgb[i] = (rgb[i] + rgb[i + 1] + rgb[i + 2]) / 3;
  for (int i = 0; i < 3 * pixels; i += kLanes) {
    Vector v = load(rgb + i);
    if (coding.is_signed) v = madd(2, v, splat(-1));
    store(clean(hn::Min(v, splat(coding.highest())) / splat(exposure), -FLT_MAX, FLT_MAX), rgb + i);
  }
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
