// Turns a plan's tasks into draws, and says which textures those need.
#pragma once

#include <optional>
#include <vector>

#include "backend/codegen/reduction.h"
#include "backend/glsl/tensor_textures.h"
#include "image/census.h"
#include "image/frame.h"

namespace usp::shader {

// A plan whose tensors all fit the context's textures. Throws if there is none, or if the image itself does not fit.
Plan make_drawable_plan(const FragmentProgram& shaders, PlanRequest request);

// The program and the plan outlive it.
class DrawRecorder {
 public:
  struct Output {
    bool copies_alpha = false;      // from the colour, which must be another texture
    bool words = false;             // the texture is RGBA32UI, and takes the bits of the image's values
    std::vector<bool> layer_words;  // the same for each layer's output; empty if all are as the colour's
  };

  DrawRecorder(const FragmentProgram& shaders, const Plan& plan);

  // Those from kFirstOwnTexture on.
  [[nodiscard]] std::vector<TextureShape> textures() const;

  // Each image is the corner of a texture, numbered as in codegen/pyramid.h. With no exposure given, reduce_image()
  // must come before the first task.
  void begin(const Frame& frame, std::optional<float> exposure, const Output& output);
  // Leaves the size of an image's texture in texel `role` of kSizesTexture.
  static void measure(ImageRole role, Draws& draws);
  // Leaves the Summary of the whole image in the first texel of its last draw's target.
  void reduce_image(Draws& draws) const;
  // Fills kCensusTexture. It must come before the first task, which may overwrite an input.
  void count(Rect counted, Draws& draws) const;
  // From all the words of that texture.
  [[nodiscard]] FrameCensus census(std::span<const uint32_t> words) const;
  void emit(const Task& task, Draws& draws) const;

 private:
  void emit(const EncodeTask& task, Draws& draws) const;
  void emit(const StepTask& task, Draws& draws) const;
  void emit(const PoolTask& task, Draws& draws) const;
  void emit(const BlendTask& task, Draws& draws) const;
  void emit(const FilterTask& task, Draws& draws) const;
  void emit(const DecodeTask& task, Draws& draws) const;
  void emit(const ReleaseTask& task, Draws& draws) const;

  void max_pool(const StepTask& task, Draws& draws) const;
  void encode_pyramid(const EncodeTask& task, Draws& draws) const;
  [[nodiscard]] LevelUniforms level_uniforms(int level, Size size) const;
  void draw_planes(const Draw& bare, LevelUniforms uniforms, int tensor, Size size, Range rows, Draws& draws) const;

  // Of a shader that begins with shaders/write_pixels.glsl, and whose variant for words is the next. Its viewport is
  // `rect`, in a filtered image's output or in its part of the holding texture.
  [[nodiscard]] Draw output_draw(int shader, int stage, int filtered, bool held, Rect rect) const;
  [[nodiscard]] ImageParam output_param(int filtered, bool held) const;

  [[nodiscard]] int texture_if_any(int image) const { return images_[image].channels > 0 ? image : kNoTexture; }
  [[nodiscard]] int summary_texture() const { return kSummaryTexture + 1 - reduction_.result_buffer(); }
  [[nodiscard]] Size census_squares() const;
  [[nodiscard]] int input_count() const { return plan_.pyramid ? 3 : shaders_.program.tensors[0].channels / 3; }

  const FragmentProgram& shaders_;
  const Plan& plan_;
  TensorTextures tensors_;
  Reduction reduction_;

  std::vector<ImageParam> images_;
  CodingParam coding_{};
  Output output_;
  // For a pyramid.
  std::vector<LayerKind> kinds_;  // by filtered image
  Kind kind_ = Kind::kHdr;
  std::array<float, kBlockFlags> flags_{};
};

}  // namespace usp::shader
