#include "devices/registry.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"
#include "backend/webgpu/webgpu_backend.h"
#include "base/error.h"
#include "platform/graphics.h"

namespace usp {
namespace {

std::string in_lower_case(std::string name) {
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name;
}

// CUDA has no fp32, and only WebGPU has int8. Any device may lack fp16, and then says so itself.
bool serves(std::string_view name, Precision precision) {
  if (precision == Precision::kInt8) return name.starts_with("webgpu");
  return precision != Precision::kFloat32 || !name.starts_with("cuda");
}

// The smallest Turing chips run the same instructions without them, slowly. The driver tells them apart only by name.
bool lacks_tensor_cores(const DeviceInfo& device) {
  constexpr std::array kNames{"GTX",  "MX450", "MX550", "T400",  "T500", "T550",
                              "T600", "T1000", "T1200", "T2000", "30HX"};
  const std::string words = join(" ", device.description, " ");
  return device.device_class == DeviceClass::kCudaGpu && std::ranges::any_of(kNames, [&](const char* name) {
           return words.find(join(" ", name, " ")) != std::string::npos;
         });
}

std::vector<DeviceInfo> fastest_first(std::vector<DeviceInfo> cuda, const std::vector<DeviceInfo>& webgpu) {
  std::vector<DeviceInfo> devices = std::move(cuda);
  devices.insert(devices.end(), webgpu.begin(), webgpu.end());
  devices.push_back(cpu::describe(0));
  std::ranges::stable_sort(devices, {}, [](const DeviceInfo& device) {
    return lacks_tensor_cores(device) ? std::pair(DeviceClass::kDiscreteGpu, 1) : std::pair(device.device_class, 0);
  });
  return devices;
}

std::unique_ptr<Backend> open_named(const std::string& name, int threads) {
  if (name == "cpu") return cpu::open(threads);
  if (name.starts_with("cuda")) return cuda::open(name, threads);
  if (name.starts_with("webgpu")) return webgpu::open(name);
  fail(Fault::kUnsupported, "there is no device ", quote(name),
       "; the choices are auto, cpu, cuda, cuda:N, webgpu and webgpu:N");
}

// A renderer may have filled a CUDA GPU, which leaves the next one, and then the machine without them.
std::unique_ptr<Backend> open_fastest(Precision precision, int threads) {
  Inventory machine = Inventory::of_this_machine();
  std::vector<DeviceInfo> ranked = rank_devices(machine, precision);
  if (ranked.empty()) return webgpu::open("webgpu");  // which says why there is none
  for (const DeviceInfo& device : ranked) {
    if (device.device_class != DeviceClass::kCudaGpu) break;
    try {
      return cuda::open(device.name, threads);
    } catch (const Error& error) {
      if (error.fault() != Fault::kOutOfMemory && error.fault() != Fault::kDevice) throw;
    }
  }
  if (ranked[0].device_class == DeviceClass::kCudaGpu) {
    machine.cuda = [] { return std::vector<DeviceInfo>(); };
    ranked = rank_devices(machine, precision);
  }
  return open_named(ranked[0].name, threads);
}

std::unique_ptr<Backend> open_backend(const DeviceSettings& settings) {
  if (settings.webgpu_device != nullptr) return webgpu::adopt(settings.webgpu_device);
  std::string name = in_lower_case(settings.name);
  if (name == "auto" && serves(preferred_device_name(), settings.precision)) name = preferred_device_name();
  return name == "auto" ? open_fastest(settings.precision, settings.threads) : open_named(name, settings.threads);
}

}  // namespace

Inventory Inventory::of_this_machine() {
  return {usp::has_gpu(), [] { return kCudaHasBeenRun ? cuda::describe() : std::vector<DeviceInfo>(); },
          webgpu::describe};
}

std::vector<DeviceInfo> rank_devices(const Inventory& machine, Precision precision) {
  const std::vector<DeviceInfo> cuda = serves("cuda", precision) ? machine.cuda() : std::vector<DeviceInfo>();
  // Nothing outruns tensor cores, and without a GPU WebGPU can only be emulated.
  const bool needs_webgpu =
      std::ranges::all_of(cuda, lacks_tensor_cores) && (machine.has_gpu || !serves("cpu", precision));
  std::vector<DeviceInfo> devices = fastest_first(cuda, needs_webgpu ? machine.webgpu() : std::vector<DeviceInfo>());
  std::erase_if(devices, [&](const DeviceInfo& device) { return !serves(device.name, precision); });
  return devices;
}

const std::vector<DeviceInfo>& list_devices() {
  static const std::vector<DeviceInfo> devices = fastest_first(cuda::describe(), webgpu::describe());
  return devices;
}

std::string preferred_device_name() {
  const char* name = std::getenv("UNSPECKLE_DEVICE");
  return name != nullptr && *name != '\0' ? in_lower_case(name) : "auto";
}

std::shared_ptr<Device> select_device(const DeviceSettings& settings) {
  return std::make_shared<Device>(open_backend(settings), cpu::describe(settings.threads).threads,
                                  settings.weights_folder);
}

}  // namespace usp
