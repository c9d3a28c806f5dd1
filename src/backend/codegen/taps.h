// The 3x3 kernel between two channels, and the terms that a direct convolution multiplies by.
#pragma once

#include <array>

#include "plan/program.h"

namespace usp::shader {

using Taps = std::array<float, 9>;
using Terms = std::array<float, 16>;

inline Taps read_taps(const Step& step, int output, int input) {
  Taps taps;
  step.weight->read((size_t{1} * output * step.input_channels + input) * taps.size(), taps);
  return taps;
}

inline int direct_term_count(bool upsampled) { return upsampled ? 16 : 9; }

// They are [phase][dx][dy]. Over an upsampled line, an even pixel's taps fall on pixels 0 1 1, and an odd one's on
// 0 0 1.
inline Terms direct_terms(const Taps& taps, bool upsampled) {
  const auto folded = [](int tap, int parity) { return (tap + 1 - parity) / 2; };
  Terms terms{};
  for (int tap = 0; tap < 9; ++tap) {
    const int dx = tap % 3, dy = tap / 3;
    if (!upsampled) terms[dx * 3 + dy] = taps[tap];
    for (int phase = 0; upsampled && phase < 4; ++phase) {
      terms[phase * 4 + folded(dx, phase % 2) * 2 + folded(dy, phase / 2)] += taps[tap];
    }
  }
  return terms;
}

}  // namespace usp::shader
