#include "oidn/device.h"

#include <cstdio>

#include "oidn/cuda_runtime.h"
#include "oidn/environment.h"
#include "oidn/host_runtime.h"

namespace usp::oidn {
namespace {

void print(std::FILE* stream, const std::string& line) {
  std::fprintf(stream, "%s\n", line.c_str());
  std::fflush(stream);
}

}  // namespace

Device::Overridable::Overridable(const char* variable_name, int initial)
    : variable(variable_name),
      overridden(environment_number(variable).has_value()),
      value(environment_number(variable).value_or(initial)) {}

Device::Device(const PhysicalDevice& physical, void* cuda_stream)
    : physical_(physical), cuda_stream_(cuda_stream), errors_(verbose_.value > 0) {}

Device::~Device() {
  if (runtime_) runtime_->wait();
}

void Device::set(std::string_view name, int value) {
  if (name == "verbose") {
    set(verbose_, value);
    errors_.set_prints(verbose_.value > 0);
  } else if (is_cpu() && name == "numThreads") {
    set(threads_, value);
  } else if (is_cpu() && name == "setAffinity") {
    set(pins_threads_, value != 0);
  } else {
    warn(join("the device has no parameter ", quote(name), " that can be set"));
  }
  changed_ = true;
}

void Device::set(Overridable& parameter, int value) const {
  if (!parameter.overridden) parameter.value = value;
  if (parameter.value != value) warn(join(parameter.variable, " overrides what the program has set"));
}

int Device::get(std::string_view name) const {
  if (name == "type") return static_cast<int>(physical_.type);
  if (name == "version") return kVersionMajor * 10000 + kVersionMinor * 100 + kVersionPatch;
  if (name == "versionMajor") return kVersionMajor;
  if (name == "versionMinor") return kVersionMinor;
  if (name == "versionPatch") return kVersionPatch;
  if (name == "systemMemorySupported") return 1;  // a GPU that cannot reach it gets a copy
  if (name == "managedMemorySupported") return physical_.has_managed_memory;
  if (name == "externalMemoryTypes") return static_cast<int>(physical_.external_memory_types);
  if (name == "externalSemaphoreTypes") return static_cast<int>(physical_.external_semaphore_types);
  if (name == "verbose") return verbose_.value;
  if (is_cpu() && name == "numThreads") return threads_.value;
  if (is_cpu() && name == "setAffinity") return pins_threads_.value != 0;
  refuse(Status::kInvalidArgument, "the device has no parameter ", quote(name));
}

void Device::commit() {
  if (runtime_) refuse(Status::kInvalidOperation, "the device is already committed, and cannot be committed again");
  runtime_ = is_cpu() ? open_host_runtime({.name = physical_.engine_name, .threads = std::max(threads_.value, 0)})
                      : open_cuda_runtime(physical_, cuda_stream_);
  changed_ = false;

  // From here on, these two say what the device does.
  const DeviceInfo& info = runtime_->backend().info();
  threads_.value = std::max(info.threads, 1);
  pins_threads_.value = 0;
  if (verbose_.value > 0) {
    print(stdout, join("Unspeckle " UNSPECKLE_VERSION " in place of Open Image Denoise ", kVersionMajor, ".",
                       kVersionMinor, ".", kVersionPatch, ", on ", info.name, " (", info.description, ")"));
  }
}

void Device::check_committed() const {
  if (!runtime_) refuse(Status::kInvalidOperation, "the device must be committed first");
  if (changed_) refuse(Status::kInvalidOperation, "a parameter of the device was set after its commit");
}

void Device::warn(const std::string& message) const {
  if (verbose_.value >= 1) print(stderr, "Warning: " + message);
}

void Device::describe(const std::string& message) const {
  if (describes()) print(stdout, message);
}

DeviceObject::DeviceObject(Device& device) : device_(share(device)) { device.check_committed(); }

void DeviceObject::check_belongs_to(const Device& device, std::string_view name) const {
  if (device_.get() != &device) refuse(Status::kInvalidArgument, name, " belongs to another device");
}

}  // namespace usp::oidn
