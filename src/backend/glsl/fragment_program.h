// A program as GLSL ES 3.0 and packed weights. Nothing here depends on the size of an image, so a resize compiles
// nothing.
#pragma once

#include <string>
#include <vector>

#include "backend/glsl/image_draws.h"
#include "plan/plan.h"

namespace usp::shader {

// The fragment shaders that every program has, in this order. Each step's follows.
enum FragmentShaderIndex : int {
  kCensusFragments = kImageFragments,
  kEncodeFragments,
  kDecodeFragments,
  kDecodeWordsFragments,
  kReleaseFragments,
  kReleaseWordsFragments,
  kFirstStepFragments
};

// How a step is cut into draws, and where each finds its weights. Those are in pages, each the size of a uniform block.
struct FragmentStep {
  // As much of a source as a page has kernels for: one for each quad.
  struct Part {
    int source = 0;
    Range quads;
  };
  struct Place {
    int page = 0, first_kernel = 0;
  };

  int planes = 1;  // quads that a draw computes
  int groups = 1;  // draws that it takes for all
  int page_kernels = 0;
  std::vector<Part> parts;
  std::vector<Place> places;  // [group][part]

  [[nodiscard]] int kernel_floats() const { return 9 * 4 * 4 * planes; }
  [[nodiscard]] size_t page_floats() const { return size_t{1} * page_kernels * kernel_floats(); }
  [[nodiscard]] int pages() const { return places.back().page + 1; }
};

struct FragmentProgram {
  // Throws if a step has more weights than a draw can bind.
  FragmentProgram(const Program& lowered, const ContextLimits& context, bool half_tensors);

  [[nodiscard]] Traits traits() const;
  [[nodiscard]] static std::string vertex_shader() { return shader::vertex_shader(); }
  // Many are equal, within a program and between programs.
  [[nodiscard]] std::vector<std::string> fragment_shaders() const;
  // Of a step, page after page.
  [[nodiscard]] std::vector<float> weights(size_t index) const;
  [[nodiscard]] uint64_t weight_bytes() const;

  const Program& program;
  ContextLimits limits;
  bool half;
  std::vector<FragmentStep> steps;
};

}  // namespace usp::shader
