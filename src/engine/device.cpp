#include "engine/device.h"

#include "base/error.h"
#include "calibration/shipped_calibrations.h"
#include "engine/weights_folder.h"

namespace usp {

LoadedModel::LoadedModel(Backend& backend, std::string model_name, Model validated, Precision resolved,
                         const std::optional<std::string>& calibration)
    : name(std::move(model_name)), model(std::move(validated)), program(lower(model)), precision(resolved) {
  if (program.family() == Family::kPyramid && !backend.has_pyramid()) {
    fail(Fault::kUnsupported, "the device ", backend.info().name, " cannot run Unspeckle's own networks, such as ",
         quote(name));
  }
  Calibration ranges;
  if (precision == Precision::kInt8)
    ranges = read_calibration(calibration ? *calibration : shipped_calibration(name), program, name);
  network = backend.load(program, precision, ranges);
}

Device::Device(std::unique_ptr<Backend> backend, int host_threads, const std::filesystem::path& weights_folder)
    : backend_(std::move(backend)),
      host_threads_(host_threads),
      weights_folder_(weights_folder.empty() ? default_weights_folder() : weights_folder) {}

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
