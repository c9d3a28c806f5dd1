#include "backend/cuda/packing.h"

#include <cstring>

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
        std::byte* place =
            first + input / kBlockChannels * chunk_bytes + input / 8 % 2 * kCoreMatrixBytes + input % 8 * 2;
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

}  // namespace

std::vector<std::byte> pack_weights(const Program& program, const ProgramForm& form) {
  std::vector<std::byte> bytes(form.bytes);
  for (size_t i = 0; i < program.steps.size(); ++i) pack_step(program, program.steps[i], form.steps[i], bytes.data());
  return bytes;
}

}  // namespace usp::cuda
