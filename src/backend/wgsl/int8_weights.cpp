#include "backend/wgsl/int8_weights.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "backend/codegen/taps.h"

namespace usp::shader {
namespace {

constexpr float kLargestByte = 255, kLargestWeight = 127;
constexpr float kTakenOff = 128;  // each byte, as it is loaded

// Rounds a kernel so that its sum is rounded once, and not once for each tap. Neighbouring pixels are alike, so the sum
// is what matters most: this gains 1 to 4 dB. The taps that go the other way are those nearest to halfway.
void round_keeping_sum(float* taps, int count) {
  float lost = 0;
  Terms rest{};
  for (int i = 0; i < count; ++i) {
    rest[i] = taps[i] - std::rint(taps[i]);
    taps[i] -= rest[i];
    lost += rest[i];
  }
  const float sign = lost < 0 ? -1 : 1;
  for (lost *= sign; lost > 0.5F; --lost) {
    int nearest = 0;
    for (int i = 1; i < count; ++i) nearest = sign * rest[i] > sign * rest[nearest] ? i : nearest;
    taps[nearest] += sign;
    rest[nearest] -= sign;
  }
}

}  // namespace

// A byte has no sign, so it needs a ReLU. Nothing averages out the errors of the last steps, so what the full-size head
// reads stays a float too, and so does what the last two steps of a direct network read.
Calibration choose_byte_tensors(const Program& program, Calibration calibration) {
  if (calibration.empty()) return calibration;
  const int steps = static_cast<int>(program.steps.size());
  const bool has_heads = program.family() == Family::kPyramid;
  calibration.resize(program.tensors.size() - 1);
  for (int i = 0; i < steps; ++i) {
    const Step& step = program.steps[i];
    const bool is_last = has_heads ? program.step_of(program.heads[0].tensor) == i : i + 3 >= steps;
    if (!step.relu || is_last) calibration[i].clear();
    // One scale serves both of a step's results.
    if (step.unpooled) calibration[*step.unpooled - 1] = calibration[i];
  }
  return calibration;
}

void pack_int8_output(const Step& step, const Calibration& chosen, int output, float gain, float* words,
                      ptrdiff_t stride) {
  float scale = FLT_MIN;
  std::array<float, kPhases> offsets{};
  // The first round only finds the scale.
  for (const bool writes : {false, true}) {
    for (const Source& source : step.sources) {
      if (!is_bytes(chosen, source.tensor)) continue;
      const std::vector<ChannelRange>& ranges = chosen[source.tensor - 1];
      const int channels = static_cast<int>(ranges.size());
      const int count = direct_term_count(source.upsampled), taps = source.upsampled ? 4 : count;
      for (int c = 0; c < channels; ++c) {
        const auto [largest, mean] = ranges[c];
        const Terms exact = direct_terms(read_taps(step, output, source.first_channel + c), source.upsampled);
        Terms whole{};
        for (int i = 0; i < count; ++i) {
          const float weight = exact[i] * largest / kLargestByte;
          if (!writes) scale = std::max(scale, std::abs(weight) / kLargestWeight);
          whole[i] = std::clamp(weight / scale, -kLargestWeight, kLargestWeight);
        }
        if (!writes) continue;

        for (int first = 0; first < count; first += taps) round_keeping_sum(&whole[first], taps);
        for (int i = 0; i < count; ++i) {
          reinterpret_cast<std::byte*>(words + (c / 4 * count + i) * stride)[c % 4] = std::byte(std::lrint(whole[i]));
        }
        // An offset also makes up for what rounding does to an average input.
        const float mean_byte = largest > 0 ? mean / largest * kLargestByte : 0;
        for (int i = 0; i < kPhases * taps; ++i) {
          offsets[i / taps] += exact[i % count] * mean + whole[i % count] * scale * (kTakenOff - mean_byte);
        }
      }
      if (writes) words += divide_up(channels, 4) * count * stride;
    }
  }
  words[0] = scale * gain;
  for (int phase = 0; phase < kPhases; ++phase) words[(1 + phase) * stride] = offsets[phase] * gain;
}

}  // namespace usp::shader
