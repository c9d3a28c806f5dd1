// One pixel in a register, for work on the host.
#pragma once

#include <algorithm>

namespace usp {

// Red, green, blue and a spare lane, in one register of any instruction set.
using Rgb = float __attribute__((vector_size(16)));

inline Rgb splat(float value) { return Rgb{value, value, value, value}; }
inline Rgb lesser(Rgb a, Rgb b) { return a < b ? a : b; }
inline Rgb greater(Rgb a, Rgb b) { return a > b ? a : b; }
// NaN becomes `low`.
inline Rgb clamped(Rgb value, float low, float high) { return lesser(greater(value, splat(low)), splat(high)); }
inline float mean_square(Rgb v) { return (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]) * (1.0F / 3); }
inline float brightest(Rgb v) { return std::max(std::max(v[0], v[1]), v[2]); }

}  // namespace usp
