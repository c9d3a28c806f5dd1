// The vector type of the instruction set being compiled. Like every -inl.h file, this is included once for each.
#if defined(USP_CPU_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_VECTOR_INL_H
#undef USP_CPU_VECTOR_INL_H
#else
#define USP_CPU_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include "backend/cpu/kernels.h"

// Arrays of vectors only become registers when the loops over them are unrolled completely.
#define USP_UNROLLED _Pragma("GCC unroll 36")

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
using Vector = hn::Vec<decltype(kFloats)>;
inline constexpr hn::RebindToSigned<decltype(kFloats)> kIntegers;
inline constexpr int kLanes = hn::MaxLanes(kFloats);
inline constexpr int kRegisters = HWY_ARCH_ARM_A64 || kLanes == 16 ? 32 : 16;
static_assert(kLanes <= kWidestVector);

inline constexpr ptrdiff_t kPlane = scratch_plane_floats(kLanes), kBlockFloats = scratch_block_floats(kLanes);

HWY_INLINE Vector splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vector load(const float* aligned) { return hn::Load(kFloats, aligned); }
HWY_INLINE void store(Vector vector, float* aligned) { hn::Store(vector, kFloats, aligned); }

// madd is factor * a + b, fused where the instruction set can. msub is b - factor * a, which shares its constant.
#ifdef __wasm_relaxed_simd__  // which Highway does not use
HWY_INLINE Vector madd(Vector factor, Vector a, Vector b) {
  return {wasm_f32x4_relaxed_madd(factor.raw, a.raw, b.raw)};
}
HWY_INLINE Vector msub(float factor, Vector a, Vector b) {
  return {wasm_f32x4_relaxed_nmadd(splat(factor).raw, a.raw, b.raw)};
}
#else
HWY_INLINE Vector madd(Vector factor, Vector a, Vector b) { return hn::MulAdd(factor, a, b); }
HWY_INLINE Vector msub(float factor, Vector a, Vector b) { return hn::NegMulAdd(splat(factor), a, b); }
#endif
HWY_INLINE Vector madd(float factor, Vector a, Vector b) { return madd(splat(factor), a, b); }

// For where a NaN may give anything. WebAssembly's usual minimum takes x86 eight instructions, and this one.
#if HWY_TARGET == HWY_WASM
HWY_INLINE Vector lesser(Vector a, Vector b) { return {wasm_f32x4_pmin(a.raw, b.raw)}; }
HWY_INLINE Vector greater(Vector a, Vector b) { return {wasm_f32x4_pmax(a.raw, b.raw)}; }
#else
HWY_INLINE Vector lesser(Vector a, Vector b) { return hn::Min(a, b); }
HWY_INLINE Vector greater(Vector a, Vector b) { return hn::Max(a, b); }
#endif

// The coefficients begin with the constant one.
template <size_t kCount>
HWY_INLINE Vector polynomial(Vector x, const std::array<float, kCount>& coefficients) {
  Vector sum = splat(coefficients.back());
  USP_UNROLLED for (size_t i = 2; i <= kCount; ++i) sum = madd(sum, x, splat(coefficients[kCount - i]));
  return sum;
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
