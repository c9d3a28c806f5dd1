#include "backend/shader/shaders.h"

#include <algorithm>
#include <cstdlib>

#include "backend/shader/reduction.h"
#include "backend/shader/template.h"
#include "base/error.h"
#include "base/half.h"

namespace usp::shader {
namespace {

int knob(const char* name, int fallback) { return getenv(name) ? atoi(getenv(name)) : fallback; }
const int kStagedBlocks = knob("STAGE", 2);

using Holes = std::vector<Hole>;

Holes with(Holes holes, std::initializer_list<Hole> more) {
  holes.insert(holes.end(), more);
  return holes;
}

// Quads of weights that one workgroup multiplies one block of a source by.
int block_quads(const Source& source, int group_blocks) {
  return (source.upsampled ? 4 * 2 * 2 : 3 * 3) * group_blocks * kQuad;
}

int group_quads(const Program& program, const Step& step, int group_blocks) {
  int quads = group_blocks;  // the biases
  for (const Source& source : step.sources) {
    quads += divide_up(program.tensors[source.tensor].channels, kQuad) * block_quads(source, group_blocks);
  }
  return quads;
}

std::string step_shader(const Program& program, const Step& step, int group_blocks, int thread_rows, Holes holes) {
  const int row_step = step.has_upsampled_source() ? 2 : 1;
  holes = with(holes, {{"ROWS", thread_rows}, {"BLOCKS", group_blocks}});

  std::string functions, calls;
  for (int i = 0; i < static_cast<int>(step.sources.size()); ++i) {
    const Source& source = step.sources[i];
    functions += instantiate(
        {"step_source"},
        with(holes,
             {{"I", i},
              {"BINDING", 3 + i},
              {"CHANNELS", program.tensors[source.tensor].channels},
              {"UPSAMPLED", source.upsampled},
              {"TAPS", source.upsampled ? 2 : 3},
              {"READ_ROWS", source.upsampled ? thread_rows + 1 : (thread_rows - 1) * row_step + 3},
              {"STAGED", source.upsampled ? "staged_folded" : "staged_plain"},
              {"STAGING_ROUNDS", divide_up(kStagedBlocks * block_quads(source, group_blocks), kLanes * kLaneRows)}}));
    calls += join("next_weight = add_source_", i, "(next_weight, pixel, thread);\n");
  }
  return instantiate({"rows", "step", step.pooled ? "step_pool" : "step_store"},
                     with(holes, {{"ROW_STEP", row_step},
                                  {"STAGED_BLOCKS", kStagedBlocks},
                                  {"SOURCES", static_cast<int>(step.sources.size())},
                                  {"RESULT_BLOCKS", divide_up(step.output_channels, kQuad)},
                                  {"GROUP_QUADS", group_quads(program, step, group_blocks)},
                                  {"RELU", step.relu},
                                  {"POOLED", step.pooled},
                                  {"SOURCE_FUNCTIONS", functions},
                                  {"SOURCE_CALLS", calls}}));
}

std::vector<std::string> fixed_shaders(const Program& program, Holes holes) {
  const auto& [red, green, blue] = kLuminanceWeights;
  holes = with(
      holes, {{"IMAGES", program.tensors[0].channels / 3},
              {"LARGEST_HALF", float_literal(kLargestHalf)},
              {"SUM_SCALE", float_literal(kSumScale)},
              {"FAN_IN", kFanIn},
              {"BIN_SIDE", kExposureBinSide},
              {"MIDDLE_GREY", float_literal(kMiddleGrey)},
              {"DARKEST_LIT_BIN", float_literal(kDarkestLitBin)},
              {"LUMINANCE_WEIGHTS", join(float_literal(red), ", ", float_literal(green), ", ", float_literal(blue))}});
  const auto reader = [](const char* name, int binding) {
    return instantiate({"read_pixels"}, Holes{{"NAME", name}, {"BINDING", binding}});
  };
  const std::string common = instantiate({"coding", "summary", "rows", "window"}, holes);
  return {
      common + instantiate({"summary_tree", "mend", "survey"}, holes) + reader("color", 2),
      common + instantiate({"summary_tree", "reduce"}, holes),
      common + instantiate({"mend", "encode"}, holes) + reader("color", 3) + reader("albedo", 5) + reader("normal", 7),
      common + instantiate({"write_pixels", "decode"}, holes),
      common + instantiate({"write_pixels", "release"}, holes) + reader("holding", 2)};
}

}  // namespace

ShaderProgram::ShaderProgram(const Program& lowered, const Capabilities& device, bool use_half)
    : program(lowered), capabilities(device), half(use_half) {
  const Holes holes{{"SCALAR", half ? "f16" : "f32"}, {"HALF", half}};
  shaders = fixed_shaders(program, holes);
  for (const Step& step : program.steps) {
    const int blocks = divide_up(step.output_channels, kQuad),
              group_blocks = std::min(blocks, step.level >= 3 ? knob("DBLOCKS", 2) : knob("BLOCKS", 2));
    ShaderStep& made = steps.emplace_back(ShaderStep{group_blocks, divide_up(blocks, group_blocks)});
    made.weight_bytes = uint64_t{1} * made.groups * group_quads(program, step, group_blocks) * kQuad * (half ? 2 : 4);
    for (const int thread_rows : {step.level >= 4   ? knob("ROWS4", 4)
                                  : step.level == 3 ? knob("ROWS3", 4)
                                  : step.pooled     ? 4
                                                    : knob("ROWS", 4)}) {
      made.kernels.push_back({static_cast<int>(shaders.size()), thread_rows});
      shaders.push_back(step_shader(program, step, group_blocks, thread_rows, holes));
    }
  }
  for (std::string& shader : shaders) shader.insert(0, half ? "enable f16;\n" : "");
}

Traits ShaderProgram::traits() const {
  return {.channel_block = kQuad, .element_bytes = half ? 2 : 4, .largest_allocation = capabilities.largest_binding};
}

}  // namespace usp::shader
