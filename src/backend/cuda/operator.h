// Runs operations on images in CUDA memory, and carries host images to and from it.
#pragma once

#include "backend/backend.h"
#include "backend/cuda/gpu.h"

namespace usp::cuda {

std::unique_ptr<Operator> create_operator(const Gpu& gpu);

}  // namespace usp::cuda
