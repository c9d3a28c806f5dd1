// Steps on subgroup matrices. They want tensors in blocks of 16 halves, so a program takes them for all steps or none.
#pragma once

#include "backend/wgsl/capabilities.h"
#include "backend/wgsl/step_kernels.h"

namespace usp::shader {

inline constexpr int kMatrixSide = 16;
inline constexpr int kOctet = 8;  // the halves in an element of its buffers

// A runner asks the device by compiling this. Dawn lists matrix shapes on the adapter only, which the user of another's
// device never sees; and the extension is experimental, so its syntax differs between releases.
std::string matrix_probe();

bool has_usable_matrices(const Capabilities& device);
bool suits_matrices(const Program& program);

// `common` fills shaders/step.wgsl.
StepKernel make_matrix_kernel(const Program& program, const Step& step, const Capabilities& device,
                              const Placeholders& common);
// Halves, two to a float's bits.
std::vector<float> pack_matrix_weights(const Program& program, const Step& step, const StepKernel& kernel);

}  // namespace usp::shader
