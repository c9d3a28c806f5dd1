#include "backend/glsl/operation_recorder.h"

namespace usp::shader {

std::vector<std::string> OperationRecorder::fragment_shaders() {
  std::vector<std::string> shaders = image_fragment_shaders();
  for (const bool words : {false, true})
    shaders.push_back(image_fragment_shader({"write_pixels", "operate"},
                                            with(operation_placeholders(glsl_literal), {{"WORDS", words}})));
  return shaders;
}

void OperationRecorder::emit(const Operation& operation, bool words, Draws& draws) {
  const bool loads = operation.kind == OperationKind::kLoad, stores = operation.kind == OperationKind::kStore;
  OperateUniforms uniforms{operation_param(operation), image_param(*operation.sources[0], loads && operation.is_signed),
                           image_param(operation.target, stores && operation.is_signed)};
  // A scratch image has three channels in memory, however many its view shows.
  if (!loads) uniforms.source.channels = 3;
  const auto texture = [&](ImageRole role) { return operation.sources[role] ? int{role} : int{kNoTexture}; };
  draws.push_back(make_draw({kImageFragments + static_cast<int>(words), kCopyStage, kOutputImage, operation.rect,
                             channel_mask_of(uniforms.image)},
                            uniforms, {kNoTexture, kColorImage, texture(kAlbedoImage), texture(kNormalImage)}));
}

void OperationRecorder::reduce_image(const ImageView& image, Draws& draws) {
  const Reduction reduction(image.size);
  std::ranges::copy(summary_textures(reduction), &textures_[kSummaryTexture - kFirstOwnTexture]);
  draw_reduction(reduction, image_param(image, false), draws);
}

}  // namespace usp::shader
