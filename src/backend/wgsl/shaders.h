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

// The shaders that every program has, in this order. Each step's follows, and then each head stage's.
enum ShaderIndex : int {
  kEncodeShader = kImageShaders,
  kDecodeShader,
  kLayerShader = kDecodeShader,  // in its place, for a pyramid
  kCopyShader,
  kFirstStepShader
};

struct ShaderProgram {
  // With a calibration, most tensors are bytes, and `half_tensors` is of the others.
  ShaderProgram(const Program& lowered, const Capabilities& device, bool half_tensors, Calibration calibration = {});

  [[nodiscard]] Traits traits() const;
  // Each step has a buffer of weights, and then each head stage. Buffer i goes with shader kFirstStepShader + i.
  [[nodiscard]] size_t weight_count() const { return shaders.size() - kFirstStepShader; }
  // To be uploaded as bytes: they may hold pairs of halves, or bytes.
  [[nodiscard]] std::vector<float> weights(size_t index) const;

  const Program& program;
  Capabilities capabilities;
  bool half;
  Calibration bytes;                 // the ranges of the tensors that are bytes
  bool matrices;                     // whether the steps run on subgroup matrices
  std::vector<std::string> shaders;  // each has the entry point `main`, and binds in group 0 from 0 up
  std::vector<StepKernel> steps;
  uint64_t weight_bytes = 0;
};

}  // namespace usp::shader
