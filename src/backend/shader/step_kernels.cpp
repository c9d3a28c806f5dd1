#include "backend/shader/step_kernels.h"

#include <algorithm>

#include "backend/shader/taps.h"
#include "base/error.h"

namespace usp::shader {
namespace {

// A step, and how its kernel orders weights: [group][source][block of input], and then each group's biases. What is
// inside a block is `terms` numbers for each pair of channels, in the kernel's own order.
struct Layout {
  Layout(const Program& lowered, const Step& one) : program(lowered), step(one), winograd(suits_winograd()) {}

  [[nodiscard]] int channels(const Source& source) const { return program.tensors[source.tensor].channels; }
  [[nodiscard]] int blocks(const Source& source) const { return divide_up(channels(source), kQuad); }
  [[nodiscard]] int group_blocks() const { return winograd ? 8 : step.output_channels > kQuad ? 2 : 1; }
  [[nodiscard]] int group_channels() const { return group_blocks() * kQuad; }
  [[nodiscard]] int terms(const Source& source) const { return winograd ? 16 : direct_term_count(source.upsampled); }
  [[nodiscard]] int block_quads(const Source& source) const { return terms(source) * group_channels(); }
  [[nodiscard]] int group_quads() const {
    int quads = group_blocks();
    for (const Source& source : step.sources) quads += blocks(source) * block_quads(source);
    return quads;
  }

  // Winograd's transforms cost as much for an upsampled channel as for a plain one, so where those are the bulk,
  // folding saves more. Nor do the transforms pay for very few inputs or outputs.
  [[nodiscard]] bool suits_winograd() const {
    int plain = 0, upsampled = 0;
    for (const Source& source : step.sources) (source.upsampled ? upsampled : plain) += channels(source);
    return step.pooled ||
           (2 * upsampled < 5 * plain && step.input_channels > 3 * kQuad && step.output_channels > kQuad);
  }

  const Program& program;
  const Step& step;
  bool winograd;
};

// ---- wgsl/direct.wgsl ----

// Staging more blocks of weights at a time costs more in registers than it saves in barriers.
constexpr int kStagedBlocks = 2;

std::string direct_source(const Layout& layout, const Source& source, const Holes& holes) {
  constexpr int kThreads = 128;
  const int plain_rows = layout.step.has_upsampled_source() ? 9 : 6;
  return instantiate(
      {"direct_source"},
      with(holes, {{"CHANNELS", layout.channels(source)},
                   {"TAPS", source.upsampled ? 2 : 3},
                   {"READ_ROWS", source.upsampled ? 5 : plain_rows},
                   {"STAGED", source.upsampled ? "staged_folded" : "staged_plain"},
                   {"STAGING_ROUNDS", divide_up(kStagedBlocks * layout.block_quads(source), kThreads)}}));
}

// ---- wgsl/winograd.wgsl ----

// Terms are positions.
Terms winograd_terms(const Taps& taps) {
  const auto at_point = [](int point, float a, float b, float c) {
    return point == 0 ? a : point == 3 ? c : (a + c + (point == 1 ? b : -b)) / 2;
  };
  Terms terms{};
  for (int position = 0; position < 16; ++position) {
    const auto row = [&](int y) { return at_point(position % 4, taps[3 * y], taps[3 * y + 1], taps[3 * y + 2]); };
    terms[position] = at_point(position / 4, row(0), row(1), row(2));
  }
  return terms;
}

// Puts one pair of channels' terms into their block's weights.
void place_terms(const Layout& layout, const Source& source, const Taps& taps, int channel, int output,
                 float* block_weights) {
  const Terms terms = layout.winograd ? winograd_terms(taps) : direct_terms(taps, source.upsampled);
  const int count = layout.terms(source), block = output / kQuad;
  for (int term = 0; term < count; ++term) {
    const int quad = layout.winograd ? ((block % 2 * kQuad + channel) * count + term) * 4 + block / 2
                                     : (term * layout.group_blocks() + block) * kQuad + channel;
    block_weights[quad * kQuad + output % kQuad] = terms[term];
  }
}

}  // namespace

StepKernel make_step_kernel(const Program& program, const Step& step, const Holes& common) {
  const Layout layout(program, step);
  const Holes holes = with(common, {{"GROUP_QUADS", layout.group_quads()},
                                    {"BLOCKS", layout.group_blocks()},
                                    {"STAGED_BLOCKS", kStagedBlocks},
                                    {"ROW_STEP", step.has_upsampled_source() ? 2 : 1}});
  std::string functions, calls;
  for (int i = 0; i < static_cast<int>(step.sources.size()); ++i) {
    const Source& source = step.sources[i];
    const Holes own =
        with(holes,
             {{"I", i}, {"BINDING", 3 + i}, {"UPSAMPLED", source.upsampled}, {"SOURCE_BLOCKS", layout.blocks(source)}});
    functions += layout.winograd ? instantiate({"winograd_source"}, own) : direct_source(layout, source, own);
    calls += join("next_weight = add_source_", i,
                  layout.winograd ? "(next_weight, corner, role);\n" : "(next_weight, pixel, thread);\n");
  }

  const int groups = divide_up(step.output_channels, layout.group_channels());
  return {.wgsl = instantiate({"rows", "step", "step_quads", layout.winograd ? "winograd" : "direct"},
                              with(holes, {{"SOURCE_FUNCTIONS", functions}, {"SOURCE_CALLS", calls}})),
          .group_pixels = layout.winograd ? Size{16, 4} : Size{32, 16},
          .channel_groups = groups,
          .group_channels = layout.group_channels(),
          .weight_floats = size_t{kQuad} * groups * layout.group_quads()};
}

std::vector<float> pack_weights(const Program& program, const Step& step, const StepKernel& kernel) {
  const Layout layout(program, step);
  std::vector<float> packed(kernel.weight_floats);
  float* next = packed.data();
  for (int first = 0; first < step.output_channels; first += layout.group_channels()) {
    const int outputs = std::min(layout.group_channels(), step.output_channels - first);
    for (const Source& source : step.sources) {
      const ptrdiff_t block_floats = ptrdiff_t{kQuad} * layout.block_quads(source);
      for (int c = 0; c < layout.channels(source); ++c) {
        for (int o = 0; o < outputs; ++o) {
          place_terms(layout, source, read_taps(step, first + o, source.first_channel + c), c % kQuad, o,
                      next + c / kQuad * block_floats);
        }
      }
      next += layout.blocks(source) * block_floats;
    }
    step.bias->read(first, {next, static_cast<size_t>(outputs)});
    next += layout.group_channels();
  }
  return packed;
}

}  // namespace usp::shader
