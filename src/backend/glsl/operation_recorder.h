// Turns operations on images into draws, and says which textures those need.
#pragma once

#include "backend/glsl/image_draws.h"

namespace usp::shader {

// A scratch image is a 2D texture of RGBA floats.
class OperationRecorder {
 public:
  // As FragmentProgram's.
  [[nodiscard]] static std::vector<std::string> fragment_shaders();

  // With `words` the target is RGBA32UI, and takes the bits of its image's values.
  static void emit(const Operation& operation, bool words, Draws& draws);
  // Of a scratch image, as kColorImage. It leaves the Summary in the first texel of its last draw's target.
  void reduce_image(const ImageView& image, Draws& draws);

  // From kFirstOwnTexture on, for the last reduce_image(). An operation needs none.
  [[nodiscard]] const std::vector<TextureShape>& textures() const { return textures_; }

 private:
  std::vector<TextureShape> textures_{kSizesShape, {}, {}, {}, {}};
};

}  // namespace usp::shader
