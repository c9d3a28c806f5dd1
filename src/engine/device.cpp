#include "engine/device.h"

#include "backend/cpu/cpu_backend.h"
#include "base/error.h"
#include "engine/weights_folder.h"

namespace usp {
namespace {

std::unique_ptr<Backend> open_backend(const DeviceSettings& settings) {
  if (settings.name == "auto" || settings.name == "cpu") return cpu::open(settings.threads);
  std::string names = "auto";
  for (const DeviceInfo& device : list_devices()) names += ", " + device.name;
  fail(Fault::kUnsupported, "there is no device ", quote(settings.name), "; the choices are ", names);
}

}  // namespace

const std::vector<DeviceInfo>& list_devices() {
  static const std::vector<DeviceInfo> devices{cpu::describe(0)};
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
