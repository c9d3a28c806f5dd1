// A program as WGSL and packed weights. Nothing here depends on the size of an image, so a resize compiles nothing.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "backend/wgsl/capabilities.h"
#include "backend/wgsl/image_passes.h"
#include "backend/wgsl/step_kernels.h"
#include "plan/plan.h"

namespace usp::shader {

// The shaders that every program has, in this order. Each step's follows.
enum ShaderIndex : int { kEncodeShader = kImageShaders, kDecodeShader, kCopyShader, kFirstStepShader };

struct ShaderProgram {
  // With a calibration, most tensors are bytes, and `half_tensors` is of the others.
  ShaderProgram(const Program& lowered, const Capabilities& device, bool half_tensors, Calibration calibration = {});

  [[nodiscard]] Traits traits() const;
  // To be uploaded as bytes: they may hold pairs of halves, or bytes.
  [[nodiscard]] std::vector<float> weights(size_t step) const;

  const Program& program;
  Capabilities capabilities;
  bool half;
  Calibration bytes;                 // the ranges of the tensors that are bytes
  bool matrices;                     // whether the steps run on subgroup matrices
  std::vector<std::string> shaders;  // each has the entry point `main`, and binds in group 0 from 0 up
  std::vector<StepKernel> steps;
};

}  // namespace usp::shader
