// The WebGPU back end. In a build without its headers, it has no adapters and says why.
#pragma once

#include <vector>

#include "backend/backend.h"

namespace usp::webgpu {

// Empty if wgpu-native cannot be loaded.
std::vector<DeviceInfo> describe();

// `name` is "webgpu", for the best adapter, or one from describe().
std::unique_ptr<Backend> open(const std::string& name);
// On the host's own WGPUDevice, of which it keeps a reference.
std::unique_ptr<Backend> adopt(void* device);

}  // namespace usp::webgpu
