#include <array>
#include <cassert>
#include <cstring>

#include "backend/shader/shaders.h"
#include "base/half.h"

namespace usp::shader {
namespace {

// Over an upsampled line, the three taps of an even pixel fall on source pixels 0 1 1, and of an odd one on 0 0 1.
int folded_tap(int tap, int parity) { return (tap + 1 - parity) / 2; }

// One pair of channels' weights as the shader takes them: [phase][dx][dy].
std::array<float, 16> arrange(const std::array<float, 9>& kernel, bool upsampled) {
  std::array<float, 16> taps{};
  for (int tap = 0; tap < 9; ++tap) {
    const int dx = tap % 3, dy = tap / 3;
    if (!upsampled) taps[dx * 3 + dy] = kernel[tap];
    for (int phase = 0; upsampled && phase < 4; ++phase) {
      taps[phase * 4 + folded_tap(dx, phase % 2) * 2 + folded_tap(dy, phase / 2)] += kernel[tap];
    }
  }
  return taps;
}

}  // namespace

std::vector<std::byte> ShaderProgram::pack_weights(size_t index) const {
  const Step& step = program.steps[index];
  const ShaderStep& layout = steps[index];
  std::vector<std::byte> packed(layout.weight_bytes);
  const auto put = [&](size_t at, float value) {
    const uint16_t rounded = float_to_half(value);
    half ? std::memcpy(&packed[2 * at], &rounded, 2) : std::memcpy(&packed[4 * at], &value, 4);
  };

  const int width = layout.group_blocks * kQuad, tap_values = width * kQuad;
  size_t start = 0;
  for (int first = 0; first < step.output_channels; first += width) {
    const int outputs = std::min(width, step.output_channels - first);
    for (const Source& source : step.sources) {
      const int channels = program.tensors[source.tensor].channels, taps = source.upsampled ? 16 : 9;
      for (int pair = 0; pair < channels * outputs; ++pair) {
        const int o = pair / channels, c = pair % channels;
        std::array<float, 9> kernel;
        step.weight->read((size_t{1} * (first + o) * step.input_channels + source.first_channel + c) * 9, kernel);
        const std::array<float, 16> arranged = arrange(kernel, source.upsampled);
        const size_t at = start + c / kQuad * taps * tap_values + (o / kQuad * kQuad + c % kQuad) * kQuad + o % kQuad;
        for (int tap = 0; tap < taps; ++tap) put(at + tap * tap_values, arranged[tap]);
      }
      start += divide_up(channels, kQuad) * taps * tap_values;
    }
    for (int o = 0; o < outputs; ++o) {
      float bias = 0;
      step.bias->read(first + o, {&bias, 1});
      put(start + o, bias);
    }
    start += width;
  }
  assert(start * (half ? 2 : 4) == packed.size());
  return packed;
}

}  // namespace usp::shader
