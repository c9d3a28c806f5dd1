// The rules of image/coding.h, without branches. The hardware's approximate logarithm and exponential are a thousand
// times finer than the tensors' halves.
#pragma once

#include "backend/cuda/kernels/ptx.cuh"

namespace usp::cuda {

inline constexpr float kLn2 = 0.69314718F;

__device__ inline float quick_log2(float x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ inline float quick_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ inline float value_of(const Exposure& exposure) {
  return exposure.measured != 0 ? *reinterpret_cast<const float*>(exposure.measured) : exposure.given;
}

// Steps 2 and 3 of encoding, which are all that a guide needs.
__device__ inline float encode_range(const Coding& coding, float exposed) {
  const float value = isnan(exposed) ? 0 : fminf(fmaxf(exposed, coding.lowest()), coding.highest());
  return coding.is_signed ? value / 2 + 0.5F : value;
}

__device__ inline float encode_curve(const TransferCurve& curve, float value) {
  const bool in_power = value <= curve.power_end;
  const float log2 = quick_log2(in_power ? value : value + curve.log_shift);
  const float power = curve.power_scale * quick_exp2(curve.exponent * log2) + curve.power_offset;
  const float above_toe = in_power ? power : curve.log_scale * kLn2 * log2 + curve.log_offset;
  return value <= curve.toe_end ? curve.toe_slope * value : above_toe;
}

// Does the divisions once. It reads the exposure, so it must come after the kernel before.
class Decoder {
 public:
  __device__ explicit Decoder(const Decoding& decoding)
      : coding_(decoding.coding),
        per_toe_slope_(1 / coding_.curve.toe_slope),
        per_power_scale_(1 / coding_.curve.power_scale),
        per_exponent_(1 / coding_.curve.exponent),
        per_log2_scale_(1 / (coding_.curve.log_scale * kLn2)),
        per_exposure_(fminf(1 / value_of(decoding.exposure), FLT_MAX)) {}

  // Step 1.
  [[nodiscard]] __device__ float undo_curve(float value) const {
    const TransferCurve& curve = coding_.curve;
    value = fmaxf(value, 0);
    const bool in_power = value <= curve.power_top;
    const float power = quick_log2((value - curve.power_offset) * per_power_scale_) * per_exponent_;
    const float log = (value - curve.log_offset) * per_log2_scale_;
    const float above_toe = quick_exp2(in_power ? power : log) - (in_power ? 0 : curve.log_shift);
    return fminf(value <= curve.toe_top ? value * per_toe_slope_ : above_toe, FLT_MAX);
  }

  // Steps 3 and 4.
  [[nodiscard]] __device__ float undo_range(float value) const {
    return fminf(fminf(coding_.is_signed ? 2 * value - 1 : value, coding_.highest()) * per_exposure_, FLT_MAX);
  }

 private:
  const Coding& coding_;
  float per_toe_slope_, per_power_scale_, per_exponent_, per_log2_scale_, per_exposure_;
};

}  // namespace usp::cuda
