#include "backend/wgsl/shaders.h"

#include "backend/wgsl/int8_weights.h"
#include "backend/wgsl/matrix_kernel.h"
#include "backend/wgsl/pyramid_shaders.h"
#include "base/error.h"
#include "base/half.h"

namespace usp::shader {
namespace {

std::string encode_shader(const Program& program, const Placeholders& placeholders) {
  return image_shader({"rows", "sanitise_infinities", "tensor_value", "census", "encode"},
                      with(placeholders, {{"IMAGES", program.tensors[0].channels / 3}})) +
         image_reader("color", 3) + image_reader("albedo", 5) + image_reader("normal", 7);
}

Placeholders step_placeholders(const Step& step, int channel_block, const Placeholders& placeholders) {
  return with(placeholders, {{"SOURCES", static_cast<int>(step.sources.size())},
                             {"RESULT_BLOCKS", divide_up(step.output_channels, channel_block)},
                             {"RELU", step.relu},
                             {"POOLED", step.pooled},
                             {"WHOLE", !step.pooled || step.unpooled.has_value()},
                             {"WHOLE_TARGET", whole_target(step)}});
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
  shaders = image_shaders();
  const bool is_pyramid = program.family() == Family::kPyramid;
  shaders.push_back(is_pyramid ? pyramid_encode_shader(placeholders) : encode_shader(program, placeholders));
  shaders.push_back(is_pyramid ? layer_shader(placeholders)
                               : image_shader({"rows", "write_pixels", "decode"}, placeholders));
  shaders.push_back(instantiate({"copy"}, placeholders));
  for (const Step& step : program.steps) {
    const Placeholders own = step_placeholders(step, channel_block, placeholders);
    steps.push_back(matrices ? make_matrix_kernel(program, step, device, own)
                             : make_step_kernel(program, step, bytes, own));
    shaders.push_back(std::move(steps.back().wgsl));
    weight_bytes += steps.back().weight_floats * sizeof(float);
  }
  for (int stage = 0; is_pyramid && stage < kHeadStages; ++stage) {
    shaders.push_back(head_stage_shader(program, stage, bytes, placeholders));
    weight_bytes += weights(steps.size() + stage).size() * sizeof(float);
  }
  for (std::string& shader : std::span(shaders).subspan(kImageShaders)) shader.insert(0, half ? "enable f16;\n" : "");
}

Traits ShaderProgram::traits() const {
  Traits traits{.channel_block = matrices ? kMatrixSide : kQuad,
                .element_bytes = half ? 2 : 4,
                .row_quantum = 2,
                // A pyramid's second level is wide enough that sharing its slots makes the bands taller.
                .first_unshared_level = program.family() == Family::kPyramid ? 3 : 2,
                .largest_allocation = capabilities.largest_binding,
                .logit_bytes = 0};
  for (int tensor = 0; tensor < static_cast<int>(program.tensors.size()); ++tensor) {
    traits.one_byte_elements[tensor] = is_bytes(bytes, tensor);
  }
  return traits;
}

std::vector<float> ShaderProgram::weights(size_t index) const {
  if (index >= steps.size())
    return head_stage_weights(program, static_cast<int>(index - steps.size()), bytes, traits().channel_block);
  return matrices ? pack_matrix_weights(program, program.steps[index], steps[index])
                  : pack_weights(program, program.steps[index], bytes, steps[index]);
}

}  // namespace usp::shader
