#include "backend/wgsl/matrix_kernel.h"

#include <algorithm>
#include <cstring>

#include "backend/codegen/pyramid.h"
#include "backend/codegen/taps.h"
#include "base/error.h"
#include "base/half.h"

namespace usp::shader {
namespace {

constexpr int kSubgroups = 4;

// What one subgroup sums: rows of 16 pixels, by blocks of output.
struct Tiling {
  int rows, blocks;
};

// Eight matrices of sums leave the registers for three groups on a multiprocessor. Deep steps have few pixels and wait
// on latency, so they are cut finer.
Tiling tiling_of(const Step& step) {
  const bool pairs_up = divide_up(step.output_channels, kMatrixSide) % 2 == 0;
  return {step.level < 4 ? 4 : 2, step.level < 3 && pairs_up ? 2 : 1};
}

int blocks_of(const Program& program, const Source& source) {
  return divide_up(program.tensors[source.tensor].channels, kMatrixSide);
}

// The weights of one block of input.
int block_halves(const Source& source, int group_channels) {
  return direct_term_count(source.upsampled) * group_channels * kMatrixSide;
}

int group_halves(const Program& program, const Step& step, int group_channels) {
  int halves = group_channels;  // the biases
  for (const Source& source : step.sources) halves += blocks_of(program, source) * block_halves(source, group_channels);
  return halves;
}

}  // namespace

std::string matrix_probe() { return instantiate({"matrix_probe"}, {}); }

// A workgroup needs 128 threads, and may have 256.
bool has_usable_matrices(const Capabilities& device) {
  return device.matrices && (device.largest_subgroup == 32 || device.largest_subgroup == 64);
}

// Pooling wants neighbouring pixels in one subgroup, and folding puts them in four. No published model does both at
// once.
bool suits_matrices(const Program& program) {
  return std::ranges::none_of(program.steps,
                              [](const Step& step) { return step.pooled && step.has_upsampled_source(); });
}

StepKernel make_matrix_kernel(const Program& program, const Step& step, const Capabilities& device,
                              const Placeholders& common) {
  const auto [rows, blocks] = tiling_of(step);
  const int group_channels = blocks * kMatrixSide, halves = group_halves(program, step, group_channels);
  const int threads = kSubgroups * device.largest_subgroup, row_step = step.has_upsampled_source() ? 2 : 1;
  const Size group{row_step * kMatrixSide, kSubgroups / row_step * rows};
  const Placeholders placeholders =
      with(common, {{"ROWS", rows},
                    {"ROW_PAIRS", rows / 2},
                    {"TILES", blocks},
                    {"RESULT", "Octet"},
                    {"BLOCK_ELEMENTS", kMatrixSide / kOctet},
                    {"GROUP_WIDTH", group.width},
                    {"ROW_STEP", row_step},
                    {"THREADS", threads},
                    {"FIXED_SUBGROUPS", device.smallest_subgroup == device.largest_subgroup},
                    {"GROUP_OCTETS", halves / kOctet}});
  std::string functions, calls;
  for (int i = 0; i < static_cast<int>(step.sources.size()); ++i) {
    const Source& source = step.sources[i];
    const int scale = source.upsampled ? 2 : 1, taps = source.upsampled ? 2 : 3;
    const Size patch{group.width / scale + 2, group.height / scale + 2};
    functions += instantiate({"matrix_source"},
                             with(placeholders, {{"I", i},
                                                 {"BINDING", 3 + i},
                                                 {"UPSAMPLED", source.upsampled},
                                                 {"SOURCE_BLOCKS", blocks_of(program, source)},
                                                 {"TAPS", taps},
                                                 {"READ_ROWS", row_step / scale * (rows - 1) + taps},
                                                 {"ROUNDS", divide_up(patch.height, threads / patch.width)}}));
    calls += join("next_weight = add_source_", i, "(&sums, next_weight, corner, subgroup, thread);\n");
  }

  const int groups = divide_up(step.output_channels, group_channels);
  return {.wgsl = instantiate({"matrix", "matrix_store", "tensor_value", "step", "rows"},
                              with(placeholders, {{"SOURCE_FUNCTIONS", functions}, {"SOURCE_CALLS", calls}})),
          .group_pixels = group,
          .channel_groups = groups,
          .group_channels = group_channels,
          .weight_floats = size_t{1} * groups * halves / 2};
}

std::vector<float> pack_matrix_weights(const Program& program, const Step& step, const StepKernel& kernel) {
  const int group_channels = kernel.group_channels;
  std::vector<uint16_t> halves(2 * kernel.weight_floats);
  for (int output = 0; output < step.output_channels; ++output) {
    const int in_group = output % group_channels;
    size_t next = halves.size() / kernel.channel_groups * (output / group_channels);
    for (const Source& source : step.sources) {
      const size_t block = block_halves(source, group_channels);
      for (int c = 0; c < program.tensors[source.tensor].channels; ++c) {
        const Terms terms = direct_terms(read_taps(step, output, kernel_input(program, source, c)), source.upsampled);
        for (int term = 0; term < direct_term_count(source.upsampled); ++term) {
          const int in_block = (term * group_channels + in_group) * kMatrixSide + c % kMatrixSide;
          halves[next + c / kMatrixSide * block + in_block] = float_to_half(terms[term]);
        }
      }
      next += blocks_of(program, source) * block;
    }
    float bias = 0;
    step.bias->read(output, {&bias, 1});
    halves[next + in_group] = float_to_half(bias);
  }
  std::vector<float> packed(kernel.weight_floats);
  std::memcpy(packed.data(), halves.data(), packed.size() * sizeof(float));
  return packed;
}

}  // namespace usp::shader
