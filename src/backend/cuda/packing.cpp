#include "backend/cuda/packing.h"

#include <cstring>
#include <numbers>

#include "backend/cuda/kernels/pyramid_params.h"
#include "base/half.h"

namespace usp::cuda {
namespace {

// Along one axis, the taps of the 3x3 kernel that meet the first or second pixel of the small tensor.
Range taps_folded_into(int tap, int parity) { return tap == 0 ? Range{0, 1 + parity} : Range{1 + parity, 3}; }

// `tap` counts four for each phase.
float folded_weight(const float* kernel, int tap) {
  const int phase = tap / kFoldedTaps;
  const Range rows = taps_folded_into(tap / 2 % 2, phase / 2), columns = taps_folded_into(tap % 2, phase % 2);
  float sum = 0;
  for (int y = rows.begin; y < rows.end; ++y) {
    for (int x = columns.begin; x < columns.end; ++x) sum += kernel[3 * y + x];
  }
  return sum;
}

// `kernels` are those of the column's output channel. A stacked column has only row `kernel_row` of them.
void pack_column(const Program& program, const Step& step, const StepForm& form, int column, int kernel_row,
                 const std::vector<float>& kernels, std::byte* chunks) {
  for (int parity = 0; parity < form.parities(); ++parity) {
    for (size_t s = 0; s < step.sources.size(); ++s) {
      const Source& source = step.sources[s];
      const int taps = form.sources[s].taps, chunk_bytes = weight_bytes(form.columns, taps);
      const bool folds = form.folds(source.upsampled);
      std::byte* first = chunks + weight_bytes(round_down(column, 8), taps) + column % 8 * 16;
      for (int input = 0; input < program.tensors[source.tensor].channels; ++input) {
        const float* kernel = &kernels[size_t{kKernelTaps} * (source.first_channel + input)];
        const int stored = source.tensor == 0 && !program.heads.empty() ? stored_input_channel(input) : input;
        std::byte* place =
            first + stored / kBlockChannels * chunk_bytes + stored / 8 % 2 * kCoreMatrixBytes + stored % 8 * 2;
        for (int tap = 0; tap < taps; ++tap) {
          const uint16_t half =
              float_to_half(folds ? folded_weight(kernel, parity * taps + tap) : kernel[3 * kernel_row + tap]);
          std::memcpy(place + tap * kTapBytes, &half, sizeof half);
        }
      }
      chunks += form.sources[s].blocks * chunk_bytes;
    }
  }
}

void pack_step(const Program& program, const Step& step, const StepForm& form, std::byte* bytes) {
  std::vector<float> kernels(size_t{kKernelTaps} * step.input_channels);
  for (int column = 0; column < form.columns; ++column) {
    const int channel = form.decodes ? column % 8 / 2 : channel_of_column(column);
    const int kernel_row = form.decodes ? column / 8 * 2 + column % 2 : 0;
    if (channel >= step.output_channels || kernel_row >= (form.stacks_rows ? 3 : 1)) continue;
    float bias = 0;
    if (kernel_row == 0) step.bias->read(channel, {&bias, 1});
    std::memcpy(bytes + form.bias + column * sizeof bias, &bias, sizeof bias);
    step.weight->read(channel * kernels.size(), kernels);
    pack_column(program, step, form, column, kernel_row, kernels, bytes + form.weights);
  }
}

// The head and its output that a column of a level's packed head computes. Pooling ignores the odd columns of its own.
std::pair<int, int> output_of_column(int level, int column) {
  const int pixel = column % 8 / 2;
  if (level == 0) return {0, pixel * kFullLogits + column / 8 * 2 + column % 2};
  if (column >= kCoarseLogits) return {0, pixel * kFullLogits + kPoolLogit};
  return {level, channel_of_column(column)};
}

void pack_head(const Program& program, int level, const HeadForm& form, std::byte* bytes) {
  constexpr int kGroupColumns = HeadParams::kGroupColumns;
  constexpr float kLog2E = std::numbers::log2e_v<float>;
  std::vector<float> weights(program.heads[level].input_channels);
  for (int column = 0; column < form.columns; ++column) {
    // Returns what the half lacks.
    const auto put = [&](int input, float value) {
      const int group = input / kBlockChannels * (form.columns / kGroupColumns) + column / kGroupColumns;
      const int lane = column % 8 * 4 + input % kBlockChannels / 4;
      const int element = (group * kWarpSize + lane) * 8 + column / 8 % 2 * 4 + input % 2 * 2 + input / 2 % 2;
      const uint16_t half = float_to_half(value);
      std::memcpy(bytes + form.weights + element * sizeof half, &half, sizeof half);
      return value - half_to_float(half);
    };
    const auto [index, output] = output_of_column(level, column);
    float bias = 0;
    program.heads[index].bias->read(output, {&bias, 1});
    put(1, put(0, bias * kLog2E));
    program.heads[index].weight->read(output * weights.size(), weights);
    for (int input = 0; input < std::ssize(weights); ++input) put(kBlockChannels + input, weights[input] * kLog2E);
  }
}

}  // namespace

std::vector<std::byte> pack_weights(const Program& program, const ProgramForm& form) {
  std::vector<std::byte> bytes(form.bytes);
  for (size_t i = 0; i < program.steps.size(); ++i) pack_step(program, program.steps[i], form.steps[i], bytes.data());
  for (int level = 0; level < std::ssize(form.heads); ++level)
    pack_head(program, level, form.heads[level], bytes.data());
  return bytes;
}

}  // namespace usp::cuda
