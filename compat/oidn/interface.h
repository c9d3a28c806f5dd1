// The binary interface of Open Image Denoise 2.5, in our own types. Programs compile against Intel's header; this one
// only has to agree with it in names of functions, in layout and in numbers.
//
// An error callback may throw through any of these functions, and Intel's own tools do that. None is noexcept.
#pragma once

#include <cstddef>
#include <cstdint>

namespace usp::oidn {

inline constexpr int kVersionMajor = 2, kVersionMinor = 5, kVersionPatch = 1;

// Handles.
class Device;
class Buffer;
class Semaphore;
class Filter;

// A caller may pass any int for these.
enum class DeviceType : int { kDefault, kCpu, kSycl, kCuda, kHip, kMetal };
enum class Status : int {
  kNone,
  kUnknown,
  kInvalidArgument,
  kInvalidOperation,
  kOutOfMemory,
  kUnsupported,
  kCancelled
};
enum class Storage : int { kUndefined, kHost, kDevice, kManaged };
enum class PixelFormat : int { kUndefined, kFloat, kFloat2, kFloat3, kFloat4, kHalf = 257, kHalf2, kHalf3, kHalf4 };
inline constexpr int kQualityDefault = 0, kQualityFast = 4, kQualityBalanced = 5, kQualityHigh = 6;

// The kinds of external memory and semaphores that a device of ours can import.
inline constexpr unsigned kOpaqueMemoryFd = 1U << 0, kDedicatedMemory = 1U << 30;
inline constexpr unsigned kOpaqueSemaphoreFd = 1U << 0, kTimelineSemaphoreFd = 1U << 7;

inline constexpr size_t kUuidBytes = 16;

using ErrorCallback = void (*)(void* user, Status status, const char* message);
using ProgressCallback = bool (*)(void* user, double fraction);

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int oidnGetNumPhysicalDevices();
bool oidnGetPhysicalDeviceBool(int id, const char* name);
int oidnGetPhysicalDeviceInt(int id, const char* name);
const char* oidnGetPhysicalDeviceString(int id, const char* name);
const void* oidnGetPhysicalDeviceData(int id, const char* name, size_t* bytes);
bool oidnIsCPUDeviceSupported();
bool oidnIsCUDADeviceSupported(int ordinal);
bool oidnIsSYCLDeviceSupported(const void* device);
bool oidnIsHIPDeviceSupported(int ordinal);
bool oidnIsMetalDeviceSupported(void* device);

Device* oidnNewDevice(DeviceType type);
Device* oidnNewDeviceByID(int id);
Device* oidnNewDeviceByUUID(const void* uuid);
Device* oidnNewDeviceByLUID(const void* luid);
Device* oidnNewDeviceByPCIAddress(int domain, int bus, int slot, int function);
Device* oidnNewCUDADevice(const int* ordinals, void* const* streams, int count);
Device* oidnNewSYCLDevice(const void* queues, int count);
Device* oidnNewHIPDevice(const int* ordinals, void* const* streams, int count);
Device* oidnNewMetalDevice(void* const* queues, int count);
void oidnRetainDevice(Device* device);
void oidnReleaseDevice(Device* device);
void oidnSetDeviceBool(Device* device, const char* name, bool value);
void oidnSetDeviceInt(Device* device, const char* name, int value);
bool oidnGetDeviceBool(Device* device, const char* name);
int oidnGetDeviceInt(Device* device, const char* name);
void oidnSetDeviceErrorFunction(Device* device, ErrorCallback callback, void* user);
Status oidnGetDeviceError(Device* device, const char** message);
void oidnCommitDevice(Device* device);
void oidnSyncDevice(Device* device);

Buffer* oidnNewBuffer(Device* device, size_t bytes);
Buffer* oidnNewBufferWithStorage(Device* device, size_t bytes, Storage storage);
Buffer* oidnNewSharedBuffer(Device* device, void* data, size_t bytes);
Buffer* oidnNewSharedBufferFromFD(Device* device, unsigned type, int fd, size_t bytes);
Buffer* oidnNewSharedBufferFromWin32Handle(Device* device, unsigned type, void* handle, const void* name, size_t bytes);
Buffer* oidnNewSharedBufferFromMetal(Device* device, void* buffer);
void oidnRetainBuffer(Buffer* buffer);
void oidnReleaseBuffer(Buffer* buffer);
size_t oidnGetBufferSize(Buffer* buffer);
Storage oidnGetBufferStorage(Buffer* buffer);
void* oidnGetBufferData(Buffer* buffer);
void oidnReadBuffer(Buffer* buffer, size_t offset, size_t bytes, void* to);
void oidnReadBufferAsync(Buffer* buffer, size_t offset, size_t bytes, void* to);
void oidnWriteBuffer(Buffer* buffer, size_t offset, size_t bytes, const void* from);
void oidnWriteBufferAsync(Buffer* buffer, size_t offset, size_t bytes, const void* from);

Semaphore* oidnNewSharedSemaphoreFromFD(Device* device, unsigned type, int fd);
Semaphore* oidnNewSharedSemaphoreFromWin32Handle(Device* device, unsigned type, void* handle, const void* name);
void oidnRetainSemaphore(Semaphore* semaphore);
void oidnReleaseSemaphore(Semaphore* semaphore);
void oidnSignalSemaphoresAsync(Device* device, Semaphore* const* semaphores, const uint64_t* values, int count);
void oidnWaitSemaphoresAsync(Device* device, Semaphore* const* semaphores, const uint64_t* values,
                             const uint32_t* timeouts, int count);

Filter* oidnNewFilter(Device* device, const char* type);
void oidnRetainFilter(Filter* filter);
void oidnReleaseFilter(Filter* filter);
void oidnSetFilterImage(Filter* filter, const char* name, Buffer* buffer, PixelFormat format, size_t width,
                        size_t height, size_t offset, size_t pixel_stride, size_t row_stride);
void oidnSetSharedFilterImage(Filter* filter, const char* name, void* data, PixelFormat format, size_t width,
                              size_t height, size_t offset, size_t pixel_stride, size_t row_stride);
void oidnUnsetFilterImage(Filter* filter, const char* name);
void oidnSetSharedFilterData(Filter* filter, const char* name, void* data, size_t bytes);
void oidnUpdateFilterData(Filter* filter, const char* name);
void oidnUnsetFilterData(Filter* filter, const char* name);
void oidnSetFilterBool(Filter* filter, const char* name, bool value);
void oidnSetFilterInt(Filter* filter, const char* name, int value);
void oidnSetFilterFloat(Filter* filter, const char* name, float value);
bool oidnGetFilterBool(Filter* filter, const char* name);
int oidnGetFilterInt(Filter* filter, const char* name);
float oidnGetFilterFloat(Filter* filter, const char* name);
void oidnSetFilterProgressMonitorFunction(Filter* filter, ProgressCallback callback, void* user);
void oidnCommitFilter(Filter* filter);
void oidnExecuteFilter(Filter* filter);
void oidnExecuteFilterAsync(Filter* filter);
void oidnExecuteSYCLFilterAsync(Filter* filter, const void* dependencies, int count, void* done);

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

}  // namespace usp::oidn
