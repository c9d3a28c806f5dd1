// A program as WGSL and packed weights. Nothing here depends on the size of an image, so a resize compiles nothing.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace usp::shader {

// What a device offers. The defaults are WebGPU's. Shaders never need more than its default 256 invocations,
// 16 KiB of workgroup memory, 8 storage buffers and 65,535 groups a dimension.
struct Capabilities {
  bool half = false;  // shader-f16
  uint64_t largest_binding = uint64_t{128} << 20;
  uint64_t largest_buffer = uint64_t{256} << 20;
};

inline constexpr int kBindingAlignment = 256;
inline constexpr int kQuad = 4;    // channels in a block
inline constexpr int kLanes = 32;  // a step's workgroup is this many threads along x, by 4
inline constexpr int kLaneRows = 4;

// The shaders that every program has, in this order, before those of its steps.
enum FixedShader : int { kSurveyShader, kReduceShader, kEncodeShader, kDecodeShader, kReleaseShader };

// One way to run a step. All give the same bits.
struct StepKernel {
  int shader = 0;
  int thread_rows = 0;
};

struct ShaderStep {
  int group_blocks = 0;             // blocks of output in a workgroup
  int groups = 0;                   // workgroups over the same pixels
  std::vector<StepKernel> kernels;  // most rows first
  uint64_t weight_bytes = 0;
};

struct ShaderProgram {
  ShaderProgram(const Program& lowered, const Capabilities& device, bool use_half);

  [[nodiscard]] Traits traits() const;
  // [group][source][block of input][phase][tap][block of output][input channel] of quads, then each group's biases.
  [[nodiscard]] std::vector<std::byte> pack_weights(size_t step) const;

  const Program& program;
  Capabilities capabilities;
  bool half;
  std::vector<std::string> shaders;  // each has the entry point `main`, and binds in group 0 from 0 up
  std::vector<ShaderStep> steps;
};

}  // namespace usp::shader
