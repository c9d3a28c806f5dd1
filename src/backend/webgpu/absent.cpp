// Stands in for the back end in a build that had no WebGPU headers.
#include "backend/webgpu/webgpu_backend.h"
#include "base/error.h"

namespace usp::webgpu {

std::vector<DeviceInfo> describe() { return {}; }

std::unique_ptr<Backend> open(const std::string& /*name*/) {
  fail(Fault::kUnsupported, "this build has no WebGPU, because the headers of wgpu-native were not found");
}

std::unique_ptr<Backend> adopt(void* /*device*/) { return open("webgpu"); }

}  // namespace usp::webgpu
