#include "oidn/semaphore.h"

namespace usp::oidn {

Semaphore::Semaphore(Device& device, unsigned external_type, int fd)
    : DeviceObject(device), is_timeline_(external_type == kTimelineSemaphoreFd) {
  if ((external_type & ~device.physical().external_semaphore_types) != 0) {
    refuse(Status::kInvalidArgument, "the device cannot import a semaphore of the type ", external_type);
  }
  handle_ = runtime().import_semaphore(external_type, fd);
}

void Semaphore::use(Device& device, SemaphoreOperation operation, Semaphore* const* semaphores, const uint64_t* values,
                    int count) {
  device.check_committed();
  if (device.physical().external_semaphore_types == 0)
    refuse(Status::kInvalidOperation, "the device has no semaphores");
  if (count < 0) refuse(Status::kInvalidArgument, "the number of semaphores is ", count);
  std::vector<void*> handles;
  for (int i = 0; i < count; ++i) {
    const Semaphore& semaphore = *require(require(semaphores, "the list of semaphores")[i], "a semaphore");
    semaphore.check_belongs_to(device, "a semaphore");
    if (semaphore.is_timeline_) require(values, "the list of values, which a timeline semaphore needs,");
    handles.push_back(semaphore.handle_.get());
  }
  if (count > 0) device.runtime().use_semaphores(operation, handles, values);
}

}  // namespace usp::oidn
