// IEEE binary16 conversions, free of branches so that loops over them vectorise.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace usp {

inline constexpr float kLargestHalf = 65504.0F;

inline float half_to_float(uint16_t half) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const uint32_t magnitude = half & 0x7FFFU;
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 2 * kRebias : kRebias);
  const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  return std::bit_cast<float>((magnitude < 0x400 ? subnormal : normal) | (half & 0x8000U) << 16);
}

// Rounds to nearest, ties to even. Saturates at +-65504, so the result is never Inf or NaN.
inline uint16_t float_to_half(float value) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = std::min(bits & 0x7FFFFFFFU, std::bit_cast<uint32_t>(kLargestHalf));
  const uint32_t normal = (magnitude - kRebias + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so this sum does the rounding.
  const uint32_t subnormal =
      std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  const bool tiny = magnitude < std::bit_cast<uint32_t>(0x1p-14F);
  return static_cast<uint16_t>((tiny ? subnormal : normal) | (bits >> 16 & 0x8000));
}

}  // namespace usp
