// The two ways to run a step: each one's shader, its shape, and the order in which it wants its weights.
#pragma once

#include <string>
#include <vector>

#include "backend/codegen/common.h"
#include "backend/wgsl/files.h"
#include "calibration/calibration.h"

namespace usp::shader {

struct StepKernel {
  std::string wgsl;
  Size group_pixels;
  int channel_groups = 0;  // workgroups over the same pixels
  int group_channels = 0;  // outputs of each
  size_t weight_floats = 0;
};

// The buffer in which a step stores what it does not pool. A shader has only the bindings that its code names.
inline const char* whole_target(const Step& step) { return step.unpooled ? "unpooled" : "result"; }

// `common` fills shaders/step.wgsl. `bytes` is from choose_byte_tensors(), or empty. `step` is one of the program's.
StepKernel make_step_kernel(const Program& program, const Step& step, const Calibration& bytes,
                            const Placeholders& common);
std::vector<float> pack_weights(const Program& program, const Step& step, const Calibration& bytes,
                                const StepKernel& kernel);

}  // namespace usp::shader
