// Turns a plan's tasks into draws, and says which textures those need.
#pragma once

#include <optional>
#include <vector>

#include "backend/codegen/reduction.h"
#include "backend/glsl/fragment_params.h"
#include "backend/glsl/fragment_program.h"
#include "image/census.h"
#include "image/frame.h"

namespace usp::shader {

// A plan whose tensors all fit the context's textures. Throws if there is none, or if the image itself does not fit.
Plan make_drawable_plan(const FragmentProgram& shaders, PlanRequest request);

// The program and the plan outlive it.
class DrawRecorder {
 public:
  struct Output {
    bool copies_alpha = false;  // from the colour, which must be another texture
    bool words = false;         // the texture is RGBA32UI, and takes the bits of the image's values
  };

  DrawRecorder(const FragmentProgram& shaders, const Plan& plan);

  // Those from kFirstOwnTexture on.
  [[nodiscard]] std::vector<TextureShape> textures() const;

  // Each image is the corner of a texture. With no exposure given, reduce_image() must come before the first task.
  void begin(const Frame& frame, std::optional<float> exposure, Output output);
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
  void emit(const DecodeTask& task, Draws& draws) const;
  void emit(const ReleaseTask& task, Draws& draws) const;
  [[nodiscard]] Draw into_output(const Draw& bare) const;

  [[nodiscard]] int summary_texture() const { return kSummaryTexture + 1 - reduction_.result_buffer(); }
  [[nodiscard]] Size census_squares() const;
  [[nodiscard]] int input_count() const { return shaders_.program.tensors[0].channels / 3; }

  const FragmentProgram& shaders_;
  const Plan& plan_;
  Reduction reduction_;

  std::array<ImageParam, kImageRoles> images_{};
  CodingParam coding_{};
  Output output_;
};

}  // namespace usp::shader
