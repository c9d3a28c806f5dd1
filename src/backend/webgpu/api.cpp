#include "backend/webgpu/api.h"

#include <cstdlib>
#include <type_traits>

#include "base/error.h"
#include "platform/abort_guard.h"
#include "platform/dynamic_library.h"
#include "platform/resource_folder.h"

namespace usp::webgpu {
namespace {

// The structs of webgpu.h still change between releases.
constexpr uint32_t kMajorVersion = 27;

DynamicLibrary open_library() {
  constexpr const char* kName = "libwgpu_native.so";
  if (DynamicLibrary::program().find("wgpuGetVersion") != nullptr) return DynamicLibrary::program();
  if (const auto loaded = DynamicLibrary::already_open(kName)) return *loaded;

  const char* named = std::getenv("UNSPECKLE_WEBGPU_LIBRARY");
  const std::filesystem::path ours = resource_folder() / kName;
  const auto library = DynamicLibrary::open(named != nullptr ? named : std::filesystem::exists(ours) ? ours : kName);
  if (!library)
    fail(Fault::kUnsupported, "WebGPU needs wgpu-native ", kMajorVersion, ": ", DynamicLibrary::last_error());
  return *library;
}

// wgpu-native panics in some functions if the device is lost, and Rust then aborts the process.
[[noreturn]] void report_panic(std::string_view printed) {
  if (printed.find("lost") != std::string_view::npos || printed.find("destroyed") != std::string_view::npos)
    fail(Fault::kDevice, "the WebGPU device was lost");
  // The first line names a place in its source, and a note on backtraces follows the message.
  printed.remove_prefix(printed.find(":\n") + 1);
  std::string message;
  for (const char c : printed.substr(0, printed.find("\nnote: "))) {
    if (c > ' ' || !message.ends_with(' ')) message += c > ' ' ? c : ' ';
  }
  fail(Fault::kDevice, "the WebGPU device has failed:", message);
}

// Replaces one of those functions by one that throws instead.
template <auto kMember, class Result, class... Arguments>
void guard(Api& functions, Result (*unguarded)(Arguments...)) {
  static const auto function = unguarded;
  functions.*kMember = [](Arguments... arguments) -> Result {
    const auto run = [](const auto& call) {
      if (const std::optional<std::string> printed = run_guarded(std::cref(call))) report_panic(*printed);
    };
    if constexpr (std::is_void_v<Result>) {
      run([&] { function(arguments...); });
    } else {
      Result result{};
      run([&] { result = function(arguments...); });
      return result;
    }
  };
}

Api guarded(Api functions) {
  watch_for_aborts(reinterpret_cast<const void*>(functions.QueueSubmit));
#define USP_GUARD(name) guard<&Api::name>(functions, functions.name)
  USP_GUARD(QueueSubmit);
  USP_GUARD(DevicePoll);
  USP_GUARD(BufferGetConstMappedRange);
  USP_GUARD(ComputePipelineGetBindGroupLayout);
  USP_GUARD(DeviceRelease);  // the last one polls
#undef USP_GUARD
  static const auto release = functions.DeviceRelease;
  functions.DeviceRelease = [](WGPUDevice device) {
    try {
      release(device);
    } catch (const std::exception&) {
      return;  // it is called by destructors, and nobody is left to be told
    }
  };
  return functions;
}

Api load() {
  const DynamicLibrary library = open_library();
  const auto find = [&](const char* name) {
    void* function = library.find(name);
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
  static const Api loaded = guarded(load());
  return loaded;
}

}  // namespace usp::webgpu
