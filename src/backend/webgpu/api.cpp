#include "backend/webgpu/api.h"

#include <dlfcn.h>

#include <cstdlib>

#include "backend/companions.h"
#include "base/error.h"

namespace usp::webgpu {
namespace {

// The structs of webgpu.h still change between releases.
constexpr uint32_t kMajorVersion = 27;

void* open_library() {
  constexpr const char* kName = "libwgpu_native.so";
  if (dlsym(RTLD_DEFAULT, "wgpuGetVersion") != nullptr) return RTLD_DEFAULT;
  if (void* loaded = dlopen(kName, RTLD_NOW | RTLD_NOLOAD)) return loaded;

  const char* named = std::getenv("UNSPECKLE_WEBGPU_LIBRARY");
  const std::filesystem::path companion = companion_folder() / kName;
  const char* path = named != nullptr ? named : std::filesystem::exists(companion) ? companion.c_str() : kName;
  void* library = dlopen(path, RTLD_NOW);
  if (library == nullptr) fail(Fault::kUnsupported, "WebGPU needs wgpu-native ", kMajorVersion, ": ", dlerror());
  return library;
}

Api load() {
  void* library = open_library();
  const auto find = [&](const char* name) {
    void* function = dlsym(library, name);
    if (function == nullptr)
      fail(Fault::kUnsupported, "WebGPU needs wgpu-native ", kMajorVersion, "; this one lacks ", name);
    return function;
  };
  // A build that was not made from a tagged release says 0.
  const uint32_t major = reinterpret_cast<decltype(&wgpuGetVersion)>(find("wgpuGetVersion"))() >> 24;
  if (major != 0 && major != kMajorVersion) {
    fail(Fault::kUnsupported, "WebGPU needs wgpu-native ", kMajorVersion, ", and this is version ", major);
  }
#define USP_FIND(name) reinterpret_cast<decltype(&wgpu##name)>(find("wgpu" #name)),
  return {USP_WEBGPU_FUNCTIONS(USP_FIND)};
#undef USP_FIND
}

}  // namespace

const Api& api() {
  static const Api loaded = load();
  return loaded;
}

}  // namespace usp::webgpu
