// The runtime of CUDA devices. A build without CUDA finds none.
#pragma once

#include "oidn/physical_device.h"
#include "oidn/runtime.h"

namespace usp::oidn {

// Those that the engine can run on. Empty if there is no driver.
std::vector<PhysicalDevice> describe_cuda_devices();

// `stream` is the program's CUstream, or null for the default stream, with which a program's own work is in order too.
std::unique_ptr<Runtime> open_cuda_runtime(const PhysicalDevice& gpu, void* stream);

}  // namespace usp::oidn
