#include "backend/wgsl/pyramid_shaders.h"

#include "backend/wgsl/image_passes.h"
#include "backend/wgsl/int8_weights.h"

namespace usp::shader {
namespace {

Placeholders with_pyramid(Placeholders placeholders) {
  std::ranges::move(pyramid_placeholders(float_literal), std::back_inserter(placeholders));
  return placeholders;
}

std::vector<int> logits_of(int stage) {
  if (stage >= pool_stage(0)) return pooling_logits(stage - pool_stage(0));
  return stage == blend_stage(0) ? full_size_logits() : blending_logits();
}

const Head& head_of(const Program& program, int stage) { return program.heads[stage % kPyramidLevels]; }

}  // namespace

std::string pyramid_encode_shader(const Placeholders& common) {
  return image_shader(
             {"rows", "sanitise_infinities", "tensor_value", "census", "pyramid", "pyramid_input", "pyramid_encode"},
             with_pyramid(common)) +
         image_reader("color", 3) + image_reader("albedo", 5) + image_reader("normal", 7) +
         image_reader("coverage", 10);
}

std::string layer_shader(const Placeholders& common) {
  return image_shader({"rows", "sanitise_infinities", "pyramid", "pyramid_input", "pyramid_layer"},
                      with_pyramid(common)) +
         image_reader("color", 2);
}

std::string head_stage_shader(const Program& program, int stage, const Calibration& bytes, const Placeholders& common) {
  const bool in_bytes = is_bytes(bytes, head_of(program, stage).tensor);
  const Placeholders placeholders =
      with(with_pyramid(common), {{"LOGIT_QUADS", static_cast<int>(logits_of(stage).size()) / kQuad},
                                  {"FEATURES", in_bytes ? "u32" : "Quad"},
                                  {"UNPACK", in_bytes ? "unpack4x8unorm" : "vec4f"},
                                  {"SHARES", 128 / level_group(stage).width},
                                  {"FILTER_ROWS", kFilterRows}});
  const std::string level = instantiate({"rows", "tensor_value", "pyramid", "pyramid_level"}, placeholders);
  if (stage >= pool_stage(0)) return level + instantiate({"pyramid_pool"}, placeholders);
  if (stage > blend_stage(0)) return level + instantiate({"pyramid_taps", "pyramid_blend"}, placeholders);
  return level + image_shader({"write_pixels", "pyramid_taps", "pyramid_filter"}, placeholders);
}

std::vector<float> head_stage_weights(const Program& program, int stage, const Calibration& bytes, int channel_block) {
  const Head& head = head_of(program, stage);
  return pack_head(head, logits_of(stage), round_up(head.input_channels, channel_block) / kQuad,
                   is_bytes(bytes, head.tensor) ? bytes[head.tensor - 1] : std::span<const ChannelRange>());
}

}  // namespace usp::shader
