// A graphics interface's semaphore, which orders its work and the device's without the host.
#pragma once

#include "oidn/device.h"

namespace usp::oidn {

class Semaphore final : public DeviceObject {
 public:
  Semaphore(Device& device, unsigned external_type, int fd);

  // Puts the operation in line with the device's other work. Only timeline semaphores need `values`.
  static void use(Device& device, SemaphoreOperation operation, Semaphore* const* semaphores, const uint64_t* values,
                  int count);

 private:
  bool is_timeline_;
  SemaphoreHandle handle_;
};

}  // namespace usp::oidn
