// A program as GLSL ES 3.0 and packed weights. Nothing here depends on the size of an image, so a resize compiles
// nothing.
#pragma once

#include <string>
#include <vector>

#include "backend/glsl/image_draws.h"
#include "plan/plan.h"

namespace usp::shader {

// The fragment shaders that every program has, in this order. For a pyramid, decoding is its filter at full size.
enum FragmentShaderIndex : int {
  kCensusFragments = kImageFragments,
  kEncodeFragments,
  kDecodeFragments,
  kDecodeWordsFragments,
  kReleaseFragments,
  kReleaseWordsFragments,
  kFirstStepFragments
};

// A pyramid's other shaders, which follow the last step's.
enum class PyramidFragments { kMaxPool, kPlane, kPool, kBlend };

// The pages of a pyramid's heads, which follow the last step's. Pooling and blending have one for each level.
inline constexpr int kFilterPages = kFullLogits / kQuad;
constexpr int blend_page(int level) { return kFilterPages + level - 1; }
constexpr int pool_page(int finer_level) { return blend_page(kPyramidLevels) + finer_level; }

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
  int first_page = 0;  // among the program's; a Place counts from here
  std::vector<Part> parts;
  std::vector<Place> places;  // [group][part]

  [[nodiscard]] int kernel_floats() const { return 9 * 4 * 4 * planes; }
  [[nodiscard]] size_t page_floats() const { return size_t{1} * page_kernels * kernel_floats(); }
  [[nodiscard]] int pages() const { return places.back().page + 1; }
};

struct FragmentProgram {
  // Throws if a step or a head has more weights than a draw can bind.
  FragmentProgram(const Program& lowered, const ContextLimits& context, bool half_tensors);

  [[nodiscard]] Traits traits() const;
  [[nodiscard]] static std::string vertex_shader() { return shader::vertex_shader(); }
  // Many are equal, within a program and between programs.
  [[nodiscard]] std::vector<std::string> fragment_shaders() const;
  [[nodiscard]] int shader_of(PyramidFragments shader) const {
    return kFirstStepFragments + static_cast<int>(steps.size()) + static_cast<int>(shader);
  }

  [[nodiscard]] int first_head_page() const { return steps.back().first_page + steps.back().pages(); }
  [[nodiscard]] int page_count() const {
    return first_head_page() + (program.heads.empty() ? 0 : pool_page(kPyramidLevels - 1));
  }
  [[nodiscard]] std::vector<float> page(int index) const;
  [[nodiscard]] uint64_t weight_bytes() const;

  const Program& program;
  ContextLimits limits;
  bool half;
  std::vector<FragmentStep> steps;
};

}  // namespace usp::shader
