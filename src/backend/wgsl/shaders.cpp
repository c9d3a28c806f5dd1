#include "backend/wgsl/shaders.h"

#include "backend/codegen/rule_placeholders.h"
#include "backend/wgsl/int8_weights.h"
#include "backend/wgsl/matrix_kernel.h"
#include "base/error.h"
#include "base/half.h"

namespace usp::shader {
namespace {

std::vector<std::string> fixed_shaders(const Program& program, Placeholders placeholders) {
  placeholders.emplace_back("IMAGES", program.tensors[0].channels / 3);
  std::ranges::move(rule_placeholders(float_literal), std::back_inserter(placeholders));
  const auto reader = [](const char* name, int binding) {
    return instantiate({"read_pixels"}, Placeholders{{"NAME", name}, {"BINDING", binding}});
  };
  const std::string common = instantiate({"coding", "summary", "rows", "window"}, placeholders);
  return {
      common + instantiate({"summary_tree", "sanitise_infinities", "reduce_image"}, placeholders) + reader("color", 2),
      common + instantiate({"summary_tree", "reduce_summaries"}, placeholders),
      common + instantiate({"sanitise_infinities", "tensor_value", "census", "encode"}, placeholders) +
          reader("color", 3) + reader("albedo", 5) + reader("normal", 7),
      common + instantiate({"write_pixels", "decode"}, placeholders),
      common + instantiate({"write_pixels", "release"}, placeholders) + reader("holding", 2),
      instantiate({"copy"}, placeholders)};
}

Placeholders step_placeholders(const Step& step, int channel_block, const Placeholders& placeholders) {
  return with(placeholders, {{"SOURCES", static_cast<int>(step.sources.size())},
                             {"RESULT_BLOCKS", divide_up(step.output_channels, channel_block)},
                             {"RELU", step.relu},
                             {"POOLED", step.pooled}});
}

}  // namespace

ShaderProgram::ShaderProgram(const Program& lowered, const Capabilities& device, bool half_tensors,
                             Calibration calibration)
    : program(lowered),
      capabilities(device),
      half(half_tensors),
      bytes(choose_byte_tensors(lowered, std::move(calibration))),
      matrices(half && bytes.empty() && has_usable_matrices(device) && suits_matrices(lowered)) {
  const int channel_block = traits().channel_block;
  const Placeholders placeholders{{"SCALAR", half ? "f16" : "f32"},
                                  {"HALF", half},
                                  {"LARGEST", float_literal(half ? kLargestHalf : FLT_MAX)},
                                  {"BLOCK_QUADS", channel_block / kQuad}};
  shaders = fixed_shaders(program, placeholders);
  for (const Step& step : program.steps) {
    const Placeholders own = step_placeholders(step, channel_block, placeholders);
    steps.push_back(matrices ? make_matrix_kernel(program, step, device, own)
                             : make_step_kernel(program, step, bytes, own));
    shaders.push_back(std::move(steps.back().wgsl));
  }
  for (std::string& shader : shaders) shader.insert(0, half ? "enable f16;\n" : "");
}

Traits ShaderProgram::traits() const {
  Traits traits{.channel_block = matrices ? kMatrixSide : kQuad,
                .element_bytes = half ? 2 : 4,
                .row_quantum = 2,
                .first_unshared_level = 2,
                .largest_allocation = capabilities.largest_binding};
  for (int tensor = 0; tensor < static_cast<int>(program.tensors.size()); ++tensor) {
    traits.one_byte_elements[tensor] = is_bytes(bytes, tensor);
  }
  return traits;
}

std::vector<float> ShaderProgram::weights(size_t step) const {
  return matrices ? pack_matrix_weights(program, program.steps[step], steps[step])
                  : pack_weights(program, program.steps[step], bytes, steps[step]);
}

}  // namespace usp::shader
