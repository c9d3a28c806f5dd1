#include "engine/device.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"
#include "backend/webgpu/webgpu_backend.h"
#include "base/error.h"
#include "engine/weights_folder.h"

namespace usp {
namespace {

std::string automatic_device() {
  const char* named = std::getenv("UNSPECKLE_DEVICE");
  if (named != nullptr && *named != '\0' && std::string_view(named) != "auto") return named;
  if (!has_gpu()) return "cpu";
  // Nothing outruns CUDA, so the other drivers need not be loaded to compare.
  return cuda::describe().empty() ? list_devices().front().name : "cuda";
}

std::unique_ptr<Backend> open_backend(const DeviceSettings& settings) {
  if (settings.webgpu_device != nullptr) return webgpu::adopt(settings.webgpu_device);
  const std::string name = settings.name == "auto" ? automatic_device() : settings.name;
  if (name == "cpu") return cpu::open(settings.threads);
  if (name.starts_with("cuda")) return cuda::open(name, settings.threads);
  if (name.starts_with("webgpu")) return webgpu::open(name);
  fail(Fault::kUnsupported, "there is no device ", quote(name),
       "; the choices are auto, cpu, cuda, cuda:N, webgpu and webgpu:N");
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
