// Which tensors are stored as bytes, and the weights that multiply them in shaders/int8.wgsl.
//
// A byte stands for 1/255 of its channel's calibrated largest value. That factor is folded into the weights, and each
// output then has one scale, which takes its largest weight to 127.
#pragma once

#include "calibration/calibration.h"

namespace usp::shader {

inline constexpr int kPhases = 4;                     // the places of a pixel in a 2x2 square
inline constexpr int kScaleAndOffsets = 1 + kPhases;  // words of an output, after its weights

// Leaves ranges only for the results that are to be bytes. The rest stay floats, as the input does.
Calibration choose_byte_tensors(const Program& program, Calibration calibration);

inline bool is_bytes(const Calibration& chosen, int tensor) {
  return tensor > 0 && !chosen.empty() && !chosen[tensor - 1].empty();
}

// Writes one output's words, `stride` apart: [source of bytes][block][term], and then its scale and offsets, which
// `gain` multiplies. They must be zero before.
void pack_int8_output(const Step& step, const Calibration& chosen, int output, float gain, float* words,
                      ptrdiff_t stride);

}  // namespace usp::shader
