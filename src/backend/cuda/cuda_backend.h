// The CUDA back end. In a build without nvcc, or on a machine without the driver, it has no devices and says why.
#pragma once

#include <vector>

#include "backend/backend.h"

namespace usp::cuda {

// The GPUs that the kernels run on, named "cuda:N" by the driver's ordinals.
std::vector<DeviceInfo> describe();

// `name` is "cuda", for the first of them, or one from describe(). `threads` move the pixels of host images.
std::unique_ptr<Backend> open(const std::string& name, int threads);

}  // namespace usp::cuda
