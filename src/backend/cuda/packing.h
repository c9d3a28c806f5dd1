// Lays a program's weights out for the kernels, as kernels/layout.h describes. It needs no GPU.
#pragma once

#include "backend/cuda/forms.h"

namespace usp::cuda {

// Returns `form.bytes` bytes, which are zero wherever there is no weight.
std::vector<std::byte> pack_weights(const Program& program, const ProgramForm& form);

}  // namespace usp::cuda
