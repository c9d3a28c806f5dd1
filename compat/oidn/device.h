// A logical device: its parameters, its errors, and once committed its runtime.
#pragma once

#include <mutex>

#include "oidn/counted.h"
#include "oidn/errors.h"
#include "oidn/physical_device.h"
#include "oidn/runtime.h"

namespace usp::oidn {

class Device final : public Counted {
 public:
  explicit Device(const PhysicalDevice& physical, void* cuda_stream = nullptr);
  ~Device();

  [[nodiscard]] Device& device() { return *this; }
  [[nodiscard]] const PhysicalDevice& physical() const { return physical_; }
  [[nodiscard]] ErrorLog& errors() { return errors_; }
  // Whoever calls what follows, or uses an object of this device, holds this.
  [[nodiscard]] std::mutex& mutex() { return mutex_; }

  void set(std::string_view name, int value);
  [[nodiscard]] int get(std::string_view name) const;
  void commit();
  // Throws unless the device is committed, and unchanged since.
  void check_committed() const;
  // After the commit.
  [[nodiscard]] Runtime& runtime() const { return *runtime_; }

  // Prints if "verbose" is at least 1, and at least 2.
  void warn(const std::string& message) const;
  void describe(const std::string& message) const;
  [[nodiscard]] bool describes() const { return verbose_.value >= 2; }

 private:
  // An integer parameter that an environment variable overrides.
  struct Overridable {
    Overridable(const char* variable_name, int initial);

    const char* variable;
    bool overridden;
    int value;
  };

  [[nodiscard]] bool is_cpu() const { return physical_.type == DeviceType::kCpu; }
  void set(Overridable& parameter, int value) const;

  const PhysicalDevice& physical_;
  void* cuda_stream_;
  Overridable verbose_{"OIDN_VERBOSE", 0}, threads_{"OIDN_NUM_THREADS", 0}, pins_threads_{"OIDN_SET_AFFINITY", 1};
  bool changed_ = true;
  ErrorLog errors_;
  std::mutex mutex_;
  std::unique_ptr<Runtime> runtime_;
};

// What buffers, semaphores and filters have in common: they keep their committed device alive.
class DeviceObject : public Counted {
 public:
  [[nodiscard]] Device& device() const { return *device_; }
  // Throws if the object is another device's.
  void check_belongs_to(const Device& device, std::string_view name) const;

 protected:
  explicit DeviceObject(Device& device);
  [[nodiscard]] Runtime& runtime() const { return device_->runtime(); }

 private:
  Reference<Device> device_;
};

}  // namespace usp::oidn
