#include "engine/device.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"
#include "backend/shipped_calibrations.h"
#include "backend/webgpu/webgpu_backend.h"
#include "base/error.h"
#include "engine/weights_folder.h"

namespace usp {
namespace {

std::unique_ptr<Backend> open_named(const std::string& name, int threads) {
  if (name == "cpu") return cpu::open(threads);
  if (name.starts_with("cuda")) return cuda::open(name, threads);
  if (name.starts_with("webgpu")) return webgpu::open(name);
  fail(Fault::kUnsupported, "there is no device ", quote(name),
       "; the choices are auto, cpu, cuda, cuda:N, webgpu and webgpu:N");
}

// Nothing outruns CUDA, so the other drivers are loaded only if it cannot serve: a renderer may have filled the GPU.
std::unique_ptr<Backend> open_fastest(int threads) {
  if (!has_gpu()) return cpu::open(threads);
  for (const DeviceInfo& gpu : cuda::describe()) {
    try {
      return cuda::open(gpu.name, threads);
    } catch (const Error& error) {
      if (error.fault() != Fault::kOutOfMemory && error.fault() != Fault::kDevice) throw;
    }
  }
  const auto is_cuda = [](const DeviceInfo& device) { return device.device_class == DeviceClass::kCudaGpu; };
  return open_named(std::ranges::find_if_not(list_devices(), is_cuda)->name, threads);
}

std::unique_ptr<Backend> open_backend(const DeviceSettings& settings) {
  if (settings.webgpu_device != nullptr) return webgpu::adopt(settings.webgpu_device);
  const char* preferred = std::getenv("UNSPECKLE_DEVICE");
  const std::string name =
      settings.name == "auto" && preferred != nullptr && *preferred != '\0' ? preferred : settings.name;
  return name == "auto" ? open_fastest(settings.threads) : open_named(name, settings.threads);
}

std::vector<DeviceInfo> find_devices() {
  std::vector<DeviceInfo> devices = cuda::describe();
  for (DeviceInfo& adapter : webgpu::describe()) devices.push_back(std::move(adapter));
  devices.push_back(cpu::describe(0));
  std::ranges::stable_sort(devices, {}, &DeviceInfo::device_class);
  return devices;
}

}  // namespace

bool has_gpu() {
  std::error_code ignored;
  // The last is how Windows shows its GPUs to Linux.
  return std::ranges::any_of(std::array{"/dev/dri", "/dev/nvidiactl", "/dev/dxg"},
                             [&](const char* node) { return std::filesystem::exists(node, ignored); });
}

const std::vector<DeviceInfo>& list_devices() {
  static const std::vector<DeviceInfo> devices = find_devices();
  return devices;
}

LoadedModel::LoadedModel(Backend& backend, std::string model_name, Model validated, Precision resolved,
                         const std::optional<std::string>& calibration)
    : name(std::move(model_name)), model(std::move(validated)), program(lower(model)), precision(resolved) {
  Calibration ranges;
  if (precision == Precision::kInt8)
    ranges = read_calibration(calibration ? *calibration : shipped_calibration(name), program, name);
  network = backend.load(program, precision, ranges);
}

Device::Device(const DeviceSettings& settings)
    : backend_(open_backend(settings)),
      host_threads_(cpu::describe(settings.threads).threads),
      weights_folder_(settings.weights_folder.empty() ? default_weights_folder() : settings.weights_folder) {}

std::shared_ptr<const LoadedModel> Device::trained_model(const std::string& name, Precision precision) {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<const LoadedModel>& cached = models_[{name, precision}];
  std::shared_ptr<const LoadedModel> model = cached.lock();
  if (!model) cached = model = std::make_shared<LoadedModel>(*backend_, name, Model(trained_weights(name)), precision);
  return model;
}

std::shared_ptr<const TensorArchive> Device::trained_weights(const std::string& name) const {
  return std::make_shared<TensorArchive>(read_trained_weights(weights_folder_, name));
}

}  // namespace usp
