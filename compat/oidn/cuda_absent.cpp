#include "oidn/cuda_runtime.h"
#include "oidn/errors.h"

namespace usp::oidn {

std::vector<PhysicalDevice> describe_cuda_devices() { return {}; }

std::unique_ptr<Runtime> open_cuda_runtime(const PhysicalDevice& /*gpu*/, void* /*stream*/) {
  refuse(Status::kUnsupported, "this library was built without CUDA");
}

}  // namespace usp::oidn
