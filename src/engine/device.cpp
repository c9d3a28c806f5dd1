#include "engine/device.h"

#include <algorithm>
#include <cstdlib>

#include "backend/cpu/cpu_backend.h"
#include "backend/webgpu/webgpu_backend.h"
#include "base/error.h"
#include "engine/weights_folder.h"

namespace usp {
namespace {

// Loading the drivers takes longer than a small denoise, so first see whether the kernel knows of any GPU.
bool has_gpu() {
  std::error_code ignored;
  return std::filesystem::exists("/dev/dri", ignored) || std::filesystem::exists("/dev/nvidiactl", ignored);
}

std::string automatic_device() {
  const char* named = std::getenv("UNSPECKLE_DEVICE");
  if (named != nullptr && *named != '\0' && std::string_view(named) != "auto") return named;
  return has_gpu() ? list_devices().front().name : "cpu";
}

std::unique_ptr<Backend> open_backend(const DeviceSettings& settings) {
  if (settings.webgpu_device != nullptr) return webgpu::adopt(settings.webgpu_device);
  const std::string name = settings.name == "auto" ? automatic_device() : settings.name;
  if (name == "cpu") return cpu::open(settings.threads);
  if (name.starts_with("webgpu")) return webgpu::open(name);
  fail(Fault::kUnsupported, "there is no device ", quote(name), "; the choices are auto, cpu, webgpu and webgpu:N");
}

std::vector<DeviceInfo> find_devices() {
  std::vector<DeviceInfo> devices = webgpu::describe();
  devices.push_back(cpu::describe(0));
  std::ranges::stable_sort(devices, {}, &DeviceInfo::device_class);
  return devices;
}

}  // namespace

const std::vector<DeviceInfo>& list_devices() {
  static const std::vector<DeviceInfo> devices = find_devices();
  return devices;
}

LoadedModel::LoadedModel(Backend& backend, std::string model_name, Model validated, Precision resolved)
    : name(std::move(model_name)),
      model(std::move(validated)),
      program(lower(model)),
      precision(resolved),
      network(backend.load(program, precision)) {}

Device::Device(const DeviceSettings& settings)
    : backend_(open_backend(settings)),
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
