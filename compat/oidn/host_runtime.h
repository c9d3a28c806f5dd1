// The runtime of devices that take their images from host memory: the CPU, and WebGPU adapters.
#pragma once

#include "oidn/runtime.h"

namespace usp::oidn {

std::unique_ptr<Runtime> open_host_runtime(const DeviceSettings& settings);

}  // namespace usp::oidn
