// Stands in for the back end in a build that had no nvcc.
#include "backend/cuda/cuda_backend.h"
#include "base/error.h"

namespace usp::cuda {

std::vector<DeviceInfo> describe() { return {}; }

std::unique_ptr<Backend> open(const std::string& /*name*/, int /*threads*/) {
  fail(Fault::kUnsupported, "this build has no CUDA, because nvcc 12.8 or later was not found");
}

}  // namespace usp::cuda
