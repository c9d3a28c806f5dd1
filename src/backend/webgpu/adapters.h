// The machine's WebGPU adapters.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.h"
#include "backend/webgpu/api.h"

namespace usp::webgpu {

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

struct Adapter {
  WGPUAdapter handle;
  DeviceInfo info;
};

// Discrete GPUs first, and software last. They are found once, and live as long as the process.
const std::vector<Adapter>& adapters();

// A device with these features and limits; no limits means WebGPU's defaults.
Owned<WGPUDevice> request_device(WGPUAdapter adapter, std::span<const WGPUFeatureName> features,
                                 const WGPULimits* limits);

}  // namespace usp::webgpu
