#include "backend/cuda/driver.h"

#include "base/error.h"
#include "platform/dynamic_library.h"
#include "platform/graphics.h"

namespace usp::cuda {
namespace {

// A driver runs the kernels of any toolkit of its own major version or an earlier one.
constexpr int kMajorVersion = CUDA_VERSION / 1000;

DynamicLibrary open_library() {
  const auto library = DynamicLibrary::open(kCudaDriver);
  if (!library) fail(Fault::kUnsupported, "CUDA needs NVIDIA's driver: ", DynamicLibrary::last_error());
  return *library;
}

const char* text_of(const Driver& functions, CUresult result) {
  const char* text = nullptr;
  return functions.cuGetErrorString(result, &text) == CUDA_SUCCESS ? text : "unknown error";
}

Driver load() {
  int version = 0;
  reinterpret_cast<decltype(&cuDriverGetVersion)>(find_function("cuDriverGetVersion"))(&version);
  if (version / 1000 < kMajorVersion) {
    fail(Fault::kUnsupported, "this build needs an NVIDIA driver for CUDA ", kMajorVersion,
         ", and the one installed is for CUDA ", version / 1000, ".", version % 1000 / 10);
  }
  const Driver functions{USP_CUDA_FUNCTIONS(USP_CUDA_FIND)};
  if (const CUresult result = functions.cuInit(0); result != CUDA_SUCCESS) {
    fail(Fault::kUnsupported, "NVIDIA's driver cannot start CUDA: ", text_of(functions, result));
  }
  return functions;
}

}  // namespace

void* find_function(const char* name) {
  static const DynamicLibrary library = open_library();
  void* function = library.find(name);
  if (function == nullptr) fail(Fault::kUnsupported, "NVIDIA's driver is too old for this build: it lacks ", name);
  return function;
}

const Driver& driver() {
  static const Driver loaded = load();
  return loaded;
}

void check(CUresult result, std::string_view doing) {
  if (result == CUDA_SUCCESS) return;
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? Fault::kOutOfMemory : Fault::kDevice, "CUDA failed to ", doing, ": ",
       text_of(driver(), result));
}

}  // namespace usp::cuda
