// The exported functions. Each locks its device, and exceptions end here as errors for the program to collect.
#include "base/untrapped.h"
#include "oidn/filter.h"
#include "oidn/semaphore.h"

namespace usp::oidn {
namespace {

// Returns what `call` does, or else zero. The error callback runs with no lock held, and outside any handler.
auto guarded(ErrorLog& log, const auto& call) -> decltype(call()) {
  Problem problem;
  try {
    const Untrapped untrapped;
    return call();
  } catch (...) {
    problem = current_problem();
  }
  log.report(problem);
  return decltype(call())();
}

auto guarded(const auto& call) { return guarded(ErrorLog::global(), call); }

// For a call that uses a handle.
auto with(auto* handle, const auto& call) {
  return guarded(handle != nullptr ? handle->device().errors() : ErrorLog::global(), [&] {
    const std::lock_guard lock(require(handle, "the handle")->device().mutex());
    return call();
  });
}

void retain(auto* handle) {
  guarded([&] { require(handle, "the handle")->retain(); });
}

// Work in flight may still use the object.
void release(auto* object) {
  guarded([&] {
    if (!require(object, "the handle")->release()) return;
    const Reference<Device> device = share(object->device());
    const std::lock_guard lock(device->mutex());
    device->runtime().wait();
    delete object;
  });
}

std::string_view text(const char* name) { return require(name, "the name"); }

// Intel's library finds fault with the arguments first, unless they ask for no type at all.
[[noreturn]] void refuse_win32(const Device& device, unsigned type, const void* handle, const void* name) {
  device.check_committed();
  const bool is_well_formed = type == 0 && (handle == nullptr) != (name == nullptr);
  refuse(is_well_formed ? Status::kInvalidOperation : Status::kInvalidArgument, "no device imports Win32 handles");
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

int oidnGetNumPhysicalDevices() {
  return guarded([] { return static_cast<int>(physical_devices().size()); });
}

bool oidnGetPhysicalDeviceBool(int id, const char* name) { return oidnGetPhysicalDeviceInt(id, name) != 0; }

int oidnGetPhysicalDeviceInt(int id, const char* name) {
  return guarded([&] { return physical_device_by_id(id).get_int(text(name)); });
}

const char* oidnGetPhysicalDeviceString(int id, const char* name) {
  return guarded([&] { return physical_device_by_id(id).get_string(text(name)); });
}

const void* oidnGetPhysicalDeviceData(int id, const char* name, size_t* bytes) {
  return guarded([&] {
    const std::span<const std::byte> data = physical_device_by_id(id).get_data(text(name));
    if (bytes != nullptr) *bytes = data.size();
    return data.data();
  });
}

bool oidnIsCPUDeviceSupported() {
  return guarded([] { return find_cpu() != nullptr; });
}

bool oidnIsCUDADeviceSupported(int ordinal) {
  return guarded([&] { return find_cuda(ordinal) != nullptr; });
}

bool oidnIsSYCLDeviceSupported(const void* /*device*/) { return false; }

bool oidnIsHIPDeviceSupported(int /*ordinal*/) { return false; }

bool oidnIsMetalDeviceSupported(void* /*device*/) { return false; }

Device* oidnNewDevice(DeviceType type) {
  return guarded([&] { return new Device(physical_device_by_type(type)); });
}

Device* oidnNewDeviceByID(int id) {
  return guarded([&] { return new Device(physical_device_by_id(id)); });
}

Device* oidnNewDeviceByUUID(const void* uuid) {
  return guarded([&] { return new Device(physical_device_by_uuid(require(uuid, "the UUID"))); });
}

Device* oidnNewDeviceByLUID(const void* /*luid*/) {
  return guarded([]() -> Device* { refuse(Status::kInvalidArgument, "no physical device has a LUID"); });
}

Device* oidnNewDeviceByPCIAddress(int domain, int bus, int slot, int function) {
  return guarded([&] { return new Device(physical_device_by_pci_address({domain, bus, slot, function})); });
}

Device* oidnNewCUDADevice(const int* ordinals, void* const* streams, int count) {
  return guarded([&] {
    physical_device_by_type(DeviceType::kCuda);  // without CUDA, that is the error whatever the arguments
    if (count != 1) refuse(Status::kInvalidArgument, "a device takes one CUDA device and stream, not ", count);
    return new Device(physical_device_by_cuda_ordinal(*require(ordinals, "the list of CUDA devices")),
                      *require(streams, "the list of streams"));
  });
}

Device* oidnNewSYCLDevice(const void* /*queues*/, int /*count*/) { return oidnNewDevice(DeviceType::kSycl); }

Device* oidnNewHIPDevice(const int* /*ordinals*/, void* const* /*streams*/, int /*count*/) {
  return oidnNewDevice(DeviceType::kHip);
}

Device* oidnNewMetalDevice(void* const* /*queues*/, int /*count*/) { return oidnNewDevice(DeviceType::kMetal); }

void oidnRetainDevice(Device* device) { retain(device); }

void oidnReleaseDevice(Device* device) {
  guarded([&] { Release()(require(device, "the handle")); });
}

void oidnSetDeviceBool(Device* device, const char* name, bool value) { oidnSetDeviceInt(device, name, value); }

void oidnSetDeviceInt(Device* device, const char* name, int value) {
  with(device, [&] { device->set(text(name), value); });
}

bool oidnGetDeviceBool(Device* device, const char* name) { return oidnGetDeviceInt(device, name) != 0; }

int oidnGetDeviceInt(Device* device, const char* name) {
  return with(device, [&] { return device->get(text(name)); });
}

void oidnSetDeviceErrorFunction(Device* device, ErrorCallback callback, void* user) {
  with(device, [&] { device->errors().set_callback(callback, user); });
}

// It leaves the device unlocked, since a progress callback may call it.
Status oidnGetDeviceError(Device* device, const char** message) {
  return (device != nullptr ? device->errors() : ErrorLog::global()).collect(message);
}

void oidnCommitDevice(Device* device) {
  with(device, [&] { device->commit(); });
}

void oidnSyncDevice(Device* device) {
  with(device, [&] {
    device->check_committed();
    device->runtime().sync();
  });
}

Buffer* oidnNewBuffer(Device* device, size_t bytes) {
  return oidnNewBufferWithStorage(device, bytes, Storage::kUndefined);
}

Buffer* oidnNewBufferWithStorage(Device* device, size_t bytes, Storage storage) {
  return with(device, [&] { return new Buffer(*device, bytes, storage); });
}

Buffer* oidnNewSharedBuffer(Device* device, void* data, size_t bytes) {
  return with(device, [&] { return new Buffer(*device, data, bytes); });
}

Buffer* oidnNewSharedBufferFromFD(Device* device, unsigned type, int fd, size_t bytes) {
  return with(device, [&] { return new Buffer(*device, type, fd, bytes); });
}

Buffer* oidnNewSharedBufferFromWin32Handle(Device* device, unsigned type, void* handle, const void* name,
                                           size_t /*bytes*/) {
  return with(device, [&]() -> Buffer* { refuse_win32(*device, type, handle, name); });
}

Buffer* oidnNewSharedBufferFromMetal(Device* device, void* /*buffer*/) {
  return with(device, [&]() -> Buffer* { refuse(Status::kInvalidOperation, "no device imports Metal buffers"); });
}

void oidnRetainBuffer(Buffer* buffer) { retain(buffer); }

void oidnReleaseBuffer(Buffer* buffer) { release(buffer); }

size_t oidnGetBufferSize(Buffer* buffer) {
  return with(buffer, [&] { return buffer->size(); });
}

Storage oidnGetBufferStorage(Buffer* buffer) {
  return with(buffer, [&] { return buffer->storage(); });
}

void* oidnGetBufferData(Buffer* buffer) {
  return with(buffer, [&] { return buffer->at(0, 0).get(); });
}

void oidnReadBuffer(Buffer* buffer, size_t offset, size_t bytes, void* to) {
  with(buffer, [&] { buffer->read(offset, bytes, to, Timing::kBlocking); });
}

void oidnReadBufferAsync(Buffer* buffer, size_t offset, size_t bytes, void* to) {
  with(buffer, [&] { buffer->read(offset, bytes, to, Timing::kAsync); });
}

void oidnWriteBuffer(Buffer* buffer, size_t offset, size_t bytes, const void* from) {
  with(buffer, [&] { buffer->write(offset, bytes, from, Timing::kBlocking); });
}

void oidnWriteBufferAsync(Buffer* buffer, size_t offset, size_t bytes, const void* from) {
  with(buffer, [&] { buffer->write(offset, bytes, from, Timing::kAsync); });
}

Semaphore* oidnNewSharedSemaphoreFromFD(Device* device, unsigned type, int fd) {
  return with(device, [&] { return new Semaphore(*device, type, fd); });
}

Semaphore* oidnNewSharedSemaphoreFromWin32Handle(Device* device, unsigned type, void* handle, const void* name) {
  return with(device, [&]() -> Semaphore* { refuse_win32(*device, type, handle, name); });
}

void oidnRetainSemaphore(Semaphore* semaphore) { retain(semaphore); }

void oidnReleaseSemaphore(Semaphore* semaphore) { release(semaphore); }

void oidnSignalSemaphoresAsync(Device* device, Semaphore* const* semaphores, const uint64_t* values, int count) {
  with(device, [&] { Semaphore::use(*device, SemaphoreOperation::kSignal, semaphores, values, count); });
}

// Only Direct3D's keyed mutexes have timeouts.
void oidnWaitSemaphoresAsync(Device* device, Semaphore* const* semaphores, const uint64_t* values,
                             const uint32_t* /*timeouts*/, int count) {
  with(device, [&] { Semaphore::use(*device, SemaphoreOperation::kWait, semaphores, values, count); });
}

Filter* oidnNewFilter(Device* device, const char* type) {
  return with(device, [&] {
    device->check_committed();
    return new Filter(*device, require(type, "the filter type"));
  });
}

void oidnRetainFilter(Filter* filter) { retain(filter); }

void oidnReleaseFilter(Filter* filter) { release(filter); }

void oidnSetFilterImage(Filter* filter, const char* name, Buffer* buffer, PixelFormat format, size_t width,
                        size_t height, size_t offset, size_t pixel_stride, size_t row_stride) {
  with(filter, [&] {
    require(buffer, "the buffer")->check_belongs_to(filter->device(), "the buffer");
    filter->set_image(text(name), image_in_buffer(*buffer, {format, width, height, offset, pixel_stride, row_stride}));
  });
}

void oidnSetSharedFilterImage(Filter* filter, const char* name, void* data, PixelFormat format, size_t width,
                              size_t height, size_t offset, size_t pixel_stride, size_t row_stride) {
  with(filter, [&] {
    const ImageLayout layout{format, width, height, offset, pixel_stride, row_stride};
    filter->set_image(text(name), image_at_pointer(filter->device().runtime(), data, layout));
  });
}

void oidnUnsetFilterImage(Filter* filter, const char* name) {
  with(filter, [&] { filter->set_image(text(name), std::nullopt); });
}

void oidnSetSharedFilterData(Filter* filter, const char* name, void* data, size_t bytes) {
  with(filter, [&] {
    if (bytes > 0) require(data, "the data");
    filter->set_data(text(name), {static_cast<const std::byte*>(data), bytes});
  });
}

void oidnUpdateFilterData(Filter* filter, const char* name) {
  with(filter, [&] { filter->update_data(text(name)); });
}

void oidnUnsetFilterData(Filter* filter, const char* name) { oidnSetSharedFilterData(filter, name, nullptr, 0); }

void oidnSetFilterBool(Filter* filter, const char* name, bool value) { oidnSetFilterInt(filter, name, value); }

void oidnSetFilterInt(Filter* filter, const char* name, int value) {
  with(filter, [&] { filter->set_int(text(name), value); });
}

void oidnSetFilterFloat(Filter* filter, const char* name, float value) {
  with(filter, [&] { filter->set_float(text(name), value); });
}

bool oidnGetFilterBool(Filter* filter, const char* name) { return oidnGetFilterInt(filter, name) != 0; }

int oidnGetFilterInt(Filter* filter, const char* name) {
  return with(filter, [&] { return filter->get_int(text(name)); });
}

float oidnGetFilterFloat(Filter* filter, const char* name) {
  return with(filter, [&] { return filter->get_float(text(name)); });
}

void oidnSetFilterProgressMonitorFunction(Filter* filter, ProgressCallback callback, void* user) {
  with(filter, [&] { filter->set_progress(callback, user); });
}

void oidnCommitFilter(Filter* filter) {
  with(filter, [&] { filter->commit(); });
}

void oidnExecuteFilter(Filter* filter) {
  with(filter, [&] { filter->execute(Timing::kBlocking); });
}

void oidnExecuteFilterAsync(Filter* filter) {
  with(filter, [&] { filter->execute(Timing::kAsync); });
}

void oidnExecuteSYCLFilterAsync(Filter* filter, const void* /*dependencies*/, int /*count*/, void* /*done*/) {
  with(filter, [] { refuse(Status::kInvalidOperation, "the filter is not on a SYCL device"); });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace usp::oidn
