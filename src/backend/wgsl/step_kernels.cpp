#include "backend/wgsl/step_kernels.h"

#include <algorithm>
#include <memory>

#include "backend/codegen/pyramid.h"
#include "backend/codegen/taps.h"
#include "backend/wgsl/int8_weights.h"
#include "base/error.h"

namespace usp::shader {
namespace {

// The tensors that a step reads and writes, and which of them hold bytes.
struct StepOperands {
  const Program& program;
  const Step& step;
  const Calibration& bytes;

  [[nodiscard]] int channels(const Source& source) const { return program.tensors[source.tensor].channels; }
  [[nodiscard]] int blocks(const Source& source) const { return divide_up(channels(source), kQuad); }
  [[nodiscard]] int result() const { return static_cast<int>(&step - program.steps.data()) + 1; }

  [[nodiscard]] bool in_bytes(const Source& source) const { return is_bytes(bytes, source.tensor); }
  [[nodiscard]] bool reads_bytes() const {
    return std::ranges::any_of(step.sources, [&](const Source& source) { return in_bytes(source); });
  }
  [[nodiscard]] bool writes_bytes() const { return is_bytes(bytes, result()); }

  // What an output is multiplied by to be stored.
  [[nodiscard]] float gain(int output) const {
    const float largest = writes_bytes() ? bytes[result() - 1][output].largest : 1;
    return largest > 0 ? 1 / largest : 0;
  }
};

// A way to convolve: its shader, and the order of the weights within one block of input. Such a block has some terms
// for each pair of an input channel and an output channel of the workgroup.
class Method {
 public:
  struct Shape {
    std::string_view file;              // in shaders/
    std::string_view source_arguments;  // what that file's main function passes to each source's
    Size group_pixels;
    int group_blocks = 0;  // of output
  };

  explicit Method(const Shape& own) : shape(own) {}
  virtual ~Method() = default;

  [[nodiscard]] int group_channels() const { return shape.group_blocks * kQuad; }
  [[nodiscard]] virtual int term_count(const Source& source) const = 0;
  [[nodiscard]] virtual Terms terms(const Taps& taps, const Source& source) const = 0;
  // The quad that has a term of one input channel for one block of output.
  [[nodiscard]] virtual int quad_index(int term, int channel, int output_block) const = 0;

  [[nodiscard]] virtual std::string source_function(const Source& source, int block_quads,
                                                    const Placeholders& placeholders) const = 0;
  // What stores the sums, unless the main file does that.
  [[nodiscard]] virtual std::string finish_function(const Placeholders& /*placeholders*/) const { return {}; }

  Shape shape;
};

// Staging more blocks of weights at a time costs more in registers than it saves in barriers.
constexpr int kStagedBlocks = 2;

class DirectMethod final : public Method {
 public:
  explicit DirectMethod(const StepOperands& operands)
      : Method({"direct", "pixel, thread", {32, 16}, blocks_for(operands.step)}), operands_(operands) {}

  [[nodiscard]] int term_count(const Source& source) const override { return direct_term_count(source.upsampled); }
  [[nodiscard]] Terms terms(const Taps& taps, const Source& source) const override {
    return direct_terms(taps, source.upsampled);
  }
  [[nodiscard]] int quad_index(int term, int channel, int output_block) const override {
    return (term * shape.group_blocks + output_block) * kQuad + channel;
  }

  [[nodiscard]] std::string source_function(const Source& source, int block_quads,
                                            const Placeholders& placeholders) const override {
    constexpr int kThreads = 128;
    const bool in_bytes = operands_.in_bytes(source);
    const int plain_rows = operands_.step.has_upsampled_source() ? 9 : 6;
    return instantiate(
        {in_bytes ? "int8_block" : "float_block", "direct_source"},
        with(placeholders,
             {{"CHANNELS", round_up(operands_.channels(source), in_bytes ? kQuad : 1)},
              {"UNIT_QUADS", block_quads / (source.upsampled ? kPhases : 1)},
              {"TAPS", source.upsampled ? 2 : 3},
              {"READ_ROWS", source.upsampled ? 5 : plain_rows},
              {"STAGED", join(source.upsampled ? "staged_folded" : "staged_plain", in_bytes ? "_bytes" : "")},
              {"STAGING_ROUNDS", divide_up(kStagedBlocks * block_quads, kThreads)}}));
  }
  [[nodiscard]] std::string finish_function(const Placeholders& placeholders) const override {
    return instantiate({operands_.step.pooled ? "direct_pool" : "direct_store"}, placeholders);
  }

 private:
  // Workgroup memory has no room for two blocks beside both pooling and folding.
  static int blocks_for(const Step& step) {
    return step.output_channels <= kQuad || (step.pooled && step.has_upsampled_source()) ? 1 : 2;
  }

  StepOperands operands_;
};

// Its terms are the positions of F(2x2, 3x3).
class WinogradMethod final : public Method {
 public:
  explicit WinogradMethod(const Step& step) : Method({"winograd", "corner, role", {16, 4}, 4 * depth_for(step)}) {}

  [[nodiscard]] int term_count(const Source& /*source*/) const override { return kPositions; }
  [[nodiscard]] Terms terms(const Taps& taps, const Source& /*source*/) const override {
    const auto at_point = [](int point, float a, float b, float c) {
      return point == 0 ? a : point == 3 ? c : (a + c + (point == 1 ? b : -b)) / 2;
    };
    Terms transformed{};
    for (int position = 0; position < kPositions; ++position) {
      const auto row = [&](int y) { return at_point(position % 4, taps[3 * y], taps[3 * y + 1], taps[3 * y + 2]); };
      transformed[position] = at_point(position / 4, row(0), row(1), row(2));
    }
    return transformed;
  }
  [[nodiscard]] int quad_index(int term, int channel, int output_block) const override {
    return ((output_block / 4 * kQuad + channel) * kPositions + term) * 4 + output_block % 4;
  }

  [[nodiscard]] std::string source_function(const Source& /*source*/, int /*block_quads*/,
                                            const Placeholders& placeholders) const override {
    return instantiate({"winograd_source"}, placeholders);
  }

 private:
  static constexpr int kPositions = 16;

  // Groups of 48 outputs spread the transforms over more products than groups of 32, unless more of them are padding.
  static int depth_for(const Step& step) {
    return round_up(step.output_channels, 48) < round_up(step.output_channels, 32) ? 3 : 2;
  }
};

// Winograd's transforms cost as much for an upsampled channel as for a plain one, so where those are the bulk, folding
// saves more. Nor do the transforms pay for very few inputs or outputs.
bool suits_winograd(const StepOperands& operands) {
  if (operands.reads_bytes()) return false;
  const Step& step = operands.step;
  int plain = 0, upsampled = 0;
  for (const Source& source : step.sources) (source.upsampled ? upsampled : plain) += operands.channels(source);
  return step.pooled || (2 * upsampled < 5 * plain && step.input_channels > 3 * kQuad && step.output_channels > kQuad);
}

std::unique_ptr<Method> choose_method(const StepOperands& operands) {
  if (suits_winograd(operands)) return std::make_unique<WinogradMethod>(operands.step);
  return std::make_unique<DirectMethod>(operands);
}

// Weights are [group][source][block of input], and then each group's biases. Sources of bytes come first, with their
// scales and offsets.
struct WeightLayout {
  const StepOperands& operands;
  const Method& method;

  [[nodiscard]] int block_quads(const Source& source) const {
    return method.term_count(source) *
           (operands.in_bytes(source) ? method.shape.group_blocks : method.group_channels());
  }
  [[nodiscard]] int byte_quads() const {
    int quads = operands.reads_bytes() ? kScaleAndOffsets * method.shape.group_blocks : 0;
    for (const Source& source : operands.step.sources) quads += operands.in_bytes(source) ? source_quads(source) : 0;
    return quads;
  }
  [[nodiscard]] int float_quads() const {
    int quads = 0;
    for (const Source& source : operands.step.sources) quads += operands.in_bytes(source) ? 0 : source_quads(source);
    return quads;
  }
  [[nodiscard]] int source_quads(const Source& source) const { return operands.blocks(source) * block_quads(source); }
  [[nodiscard]] int group_quads() const { return byte_quads() + float_quads() + method.shape.group_blocks; }
};

// Writes the weights of one source of floats, for one group's outputs.
void pack_float_source(const WeightLayout& layout, const Source& source, Range outputs, float* weights) {
  const auto& [operands, method] = layout;
  const int term_count = method.term_count(source);
  const ptrdiff_t block_floats = ptrdiff_t{kQuad} * layout.block_quads(source);
  for (int c = 0; c < operands.channels(source); ++c) {
    float* block = weights + c / kQuad * block_floats;
    for (int o = 0; o < outputs.size(); ++o) {
      const Terms terms =
          method.terms(read_taps(operands.step, outputs.begin + o, kernel_input(operands.program, source, c)), source);
      const float gain = operands.gain(outputs.begin + o);
      for (int term = 0; term < term_count; ++term)
        block[method.quad_index(term, c % kQuad, o / kQuad) * kQuad + o % kQuad] = terms[term] * gain;
    }
  }
}

}  // namespace

StepKernel make_step_kernel(const Program& program, const Step& step, const Calibration& bytes,
                            const Placeholders& common) {
  const StepOperands operands{program, step, bytes};
  const std::unique_ptr<Method> method = choose_method(operands);
  const WeightLayout layout{operands, *method};
  const Placeholders placeholders = with(common, {{"GROUP_QUADS", layout.group_quads()},
                                                  {"BLOCKS", method->shape.group_blocks},
                                                  {"DEPTH", method->shape.group_blocks / 4},
                                                  {"ROUNDS", method->shape.group_blocks / 2},
                                                  {"STAGED_BLOCKS", kStagedBlocks},
                                                  {"BLOCK_ELEMENTS", 1},
                                                  {"GROUP_WIDTH", method->shape.group_pixels.width},
                                                  {"RESULT", operands.writes_bytes() ? "u32" : "Quad"},
                                                  {"PACK", operands.writes_bytes() ? "pack4x8unorm" : "stored_form"},
                                                  {"ROW_STEP", step.has_upsampled_source() ? 2 : 1}});
  std::string functions, calls, byte_calls;
  for (int i = 0; i < static_cast<int>(step.sources.size()); ++i) {
    const Source& source = step.sources[i];
    const Placeholders own = with(
        placeholders,
        {{"I", i}, {"BINDING", 3 + i}, {"UPSAMPLED", source.upsampled}, {"SOURCE_BLOCKS", operands.blocks(source)}});
    functions += method->source_function(source, layout.block_quads(source), own);
    (operands.in_bytes(source) ? byte_calls : calls) +=
        join("next_weight = add_source_", i, "(next_weight, ", method->shape.source_arguments, ");\n");
  }
  functions += method->finish_function(placeholders);
  functions += instantiate({"step_store"},
                           with(placeholders, {{"NAME", "store"}, {"TARGET", whole_target(step)}, {"HALVED", 0}}));
  functions +=
      instantiate({"step_store"}, with(placeholders, {{"NAME", "store_pooled"}, {"TARGET", "result"}, {"HALVED", 1}}));
  if (operands.reads_bytes()) {
    functions += instantiate({"int8"}, placeholders);
    calls.insert(0, byte_calls + "next_weight = scale_dots(next_weight, pixel);\n");
  }

  const int groups = divide_up(step.output_channels, method->group_channels());
  return {.wgsl = instantiate({"rows", "step", "tensor_value", "step_quads", method->shape.file},
                              with(placeholders, {{"SOURCE_FUNCTIONS", functions}, {"SOURCE_CALLS", calls}})),
          .group_pixels = method->shape.group_pixels,
          .channel_groups = groups,
          .group_channels = method->group_channels(),
          .weight_floats = size_t{kQuad} * groups * layout.group_quads()};
}

std::vector<float> pack_weights(const Program& program, const Step& step, const Calibration& bytes,
                                const StepKernel& kernel) {
  const StepOperands operands{program, step, bytes};
  const std::unique_ptr<Method> method = choose_method(operands);
  const WeightLayout layout{operands, *method};
  const int group_channels = method->group_channels();
  std::vector<float> packed(kernel.weight_floats);
  float* next = packed.data();
  for (int first = 0; first < step.output_channels; first += group_channels) {
    const int outputs = std::min(group_channels, step.output_channels - first);
    for (int o = 0; operands.reads_bytes() && o < outputs; ++o) {
      pack_int8_output(step, bytes, first + o, operands.gain(first + o), next + o, group_channels);
    }
    next += ptrdiff_t{kQuad} * layout.byte_quads();
    for (const Source& source : step.sources) {
      if (operands.in_bytes(source)) continue;
      pack_float_source(layout, source, {first, first + outputs}, next);
      next += ptrdiff_t{kQuad} * layout.source_quads(source);
    }
    step.bias->read(first, {next, static_cast<size_t>(outputs)});
    for (int o = 0; o < outputs; ++o) next[o] *= operands.gain(first + o);
    next += group_channels;
  }
  return packed;
}

}  // namespace usp::shader
