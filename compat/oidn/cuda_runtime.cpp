#include "oidn/cuda_runtime.h"

#include <bit>

#include "backend/cuda/cuda_backend.h"
#include "backend/cuda/driver.h"
#include "oidn/errors.h"
#include "platform/graphics.h"

// clang-format off
#define USP_CUDA_INTEROP_FUNCTIONS(X) \
  X(cuDeviceGetUuid) X(cuMemAllocManaged) \
  X(cuImportExternalMemory) X(cuExternalMemoryGetMappedBuffer) X(cuDestroyExternalMemory) \
  X(cuImportExternalSemaphore) X(cuDestroyExternalSemaphore) \
  X(cuSignalExternalSemaphoresAsync) X(cuWaitExternalSemaphoresAsync)
// clang-format on

namespace usp::oidn {
namespace {

using cuda::check;
using cuda::ContextScope;
using cuda::driver;

// What the engine has no use for.
struct Interop {
  USP_CUDA_INTEROP_FUNCTIONS(USP_CUDA_DECLARE)
};

const Interop& interop() {
  static const Interop functions{USP_CUDA_INTEROP_FUNCTIONS(USP_CUDA_FIND)};
  return functions;
}

// Addressing is unified, so one number serves the host and the device.
CUdeviceptr number_of(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }
std::byte* pointer_to(CUdeviceptr number) { return std::bit_cast<std::byte*>(number); }

CUdevice handle_of(int ordinal) {
  CUdevice handle = 0;
  check(driver().cuDeviceGet(&handle, ordinal), "find the device");
  return handle;
}

PhysicalDevice describe(const DeviceInfo& info) {
  const int ordinal = std::stoi(info.name.substr(info.name.find(':') + 1));
  const CUdevice handle = handle_of(ordinal);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(driver().cuDeviceGetAttribute(&value, which, handle), "describe the device");
    return value;
  };
  CUuuid uuid{};
  check(interop().cuDeviceGetUuid(&uuid, handle), "describe the device");
  return {.type = DeviceType::kCuda,
          .name = name_for(info),
          .engine_name = info.name,
          .cuda_ordinal = ordinal,
          .uuid = std::bit_cast<std::array<std::byte, kUuidBytes>>(uuid),
          .pci = PciAddress{attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID), attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                            attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)},
          // Without concurrent access, the host faults on any managed buffer while any kernel runs.
          .has_managed_memory = attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0,
          .external_memory_types = kGpusShareByDescriptor ? kOpaqueMemoryFd | kDedicatedMemory : 0,
          .external_semaphore_types = kGpusShareByDescriptor ? kOpaqueSemaphoreFd | kTimelineSemaphoreFd : 0};
}

// The driver keeps a descriptor that it has imported, but the program's must survive a failure in any later step. So
// the driver gets a duplicate, and the original is closed once all has gone well.
void import_duplicate(int fd, const auto& import) {
  const int duplicate = duplicate_descriptor(fd);
  if (duplicate < 0) refuse(Status::kInvalidArgument, fd, " is not an open file descriptor");
  const CUresult result = import(duplicate);
  if (result != CUDA_SUCCESS) close_descriptor(duplicate);
  check(result, "import the file descriptor");
}

// All work goes on one stream of the device's primary context, which is the engine's too.
class CudaRuntime final : public Runtime {
 public:
  CudaRuntime(const PhysicalDevice& gpu, void* stream)
      : Runtime({.name = gpu.engine_name}),
        device_(handle_of(gpu.cuda_ordinal)),
        stream_(stream != nullptr ? static_cast<CUstream>(stream) : CU_STREAM_LEGACY) {
    check(driver().cuDeviceTotalMem(&device_bytes_, device_), "describe the device");
    check(driver().cuDevicePrimaryCtxRetain(&context_, device_), "open the device");
  }
  ~CudaRuntime() override { driver().cuDevicePrimaryCtxRelease(device_); }

  Address allocate(size_t bytes, Storage storage) override {
    // The driver would grant any amount of managed memory, and fail when it is used.
    if (bytes > device_bytes_ && storage == Storage::kManaged) {
      refuse(Status::kOutOfMemory, "out of memory: ", bytes, " bytes are more than the GPU has");
    }
    const ContextScope scope(context_);
    if (storage == Storage::kHost) {
      void* pinned = nullptr;
      check(driver().cuMemHostAlloc(&pinned, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "allocate pinned memory");
      return own(static_cast<std::byte*>(pinned), driver().cuMemFreeHost);
    }
    CUdeviceptr address = 0;
    check(storage == Storage::kManaged ? interop().cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL)
                                       : driver().cuMemAlloc(&address, bytes),
          "allocate a buffer");
    return own(pointer_to(address), [](std::byte* data) { driver().cuMemFree(number_of(data)); });
  }

  [[nodiscard]] Storage storage_of(const void* data) const override { return locate(data).storage; }
  [[nodiscard]] MemoryKind memory_kind_of(const void* data) const override { return locate(data).kind; }

  void copy(const Address& to, const Address& from, size_t bytes, Timing /*timing*/) override {
    const ContextScope scope(context_);
    check(driver().cuMemcpyAsync(number_of(to.get()), number_of(from.get()), bytes, stream_), "copy a buffer");
  }

  void execute(const Run& run, Timing /*timing*/) override {
    Request request = run.request;
    request.cuda_stream = stream_;
    // The engine reads a host image with the CPU, and earlier work on the stream may still be writing it.
    bool uses_host = false;
    request.frame.for_each_image([&](const ImageView& view, auto) { uses_host |= view.memory == MemoryKind::kHost; });
    if (uses_host) wait();
    prepare(*run.denoiser, request);
    if (!run.progress) return run.denoiser->run({});
    // The engine reports what it has queued, and the last report must mean that it is done.
    run.denoiser->run([&](double fraction) {
      if (fraction == 1) wait();
      return run.progress(fraction);
    });
  }

  void wait() noexcept override {
    const ContextScope scope(context_);
    keeping_errors([&] { check(driver().cuStreamSynchronize(stream_), "finish its work"); });
  }

  Address import_memory(unsigned type, int fd, size_t bytes) override {
    if ((type & kOpaqueMemoryFd) == 0) refuse(Status::kInvalidArgument, "the memory type names no kind of handle");
    const ContextScope scope(context_);
    CUexternalMemory imported = nullptr;
    import_duplicate(fd, [&](int duplicate) {
      const CUDA_EXTERNAL_MEMORY_HANDLE_DESC description{
          .type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
          .handle = {.fd = duplicate},
          .size = bytes,
          .flags = (type & kDedicatedMemory) != 0 ? CUDA_EXTERNAL_MEMORY_DEDICATED : 0U};
      return interop().cuImportExternalMemory(&imported, &description);
    });
    const auto memory = own(imported, interop().cuDestroyExternalMemory);
    const CUDA_EXTERNAL_MEMORY_BUFFER_DESC whole{.size = bytes};
    CUdeviceptr address = 0;
    check(interop().cuExternalMemoryGetMappedBuffer(&address, imported, &whole), "map the external memory");
    Address mapping = own(pointer_to(address), [memory](std::byte* data) { driver().cuMemFree(number_of(data)); });
    close_descriptor(fd);
    return mapping;
  }

  SemaphoreHandle import_semaphore(unsigned type, int fd) override {
    if (!std::has_single_bit(type)) refuse(Status::kInvalidArgument, "a semaphore is either binary or a timeline");
    const ContextScope scope(context_);
    CUexternalSemaphore imported = nullptr;
    import_duplicate(fd, [&](int duplicate) {
      const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC description{
          .type = type == kTimelineSemaphoreFd ? CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD
                                               : CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD,
          .handle = {.fd = duplicate}};
      return interop().cuImportExternalSemaphore(&imported, &description);
    });
    SemaphoreHandle semaphore = own(imported, interop().cuDestroyExternalSemaphore);
    close_descriptor(fd);
    return semaphore;
  }

  void use_semaphores(SemaphoreOperation operation, std::span<void* const> handles, const uint64_t* values) override {
    if (operation == SemaphoreOperation::kSignal) {
      enqueue(interop().cuSignalExternalSemaphoresAsync, handles, values);
    } else {
      enqueue(interop().cuWaitExternalSemaphoresAsync, handles, values);
    }
  }

 private:
  struct Location {
    Storage storage;
    MemoryKind kind;
  };

  [[nodiscard]] Location locate(const void* data) const {
    constexpr Location kPageable{Storage::kUndefined, MemoryKind::kHost};
    if (data == nullptr) return kPageable;
    std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                     CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
    unsigned type = 0, is_managed = 0;  // they stay 0 for memory that the driver does not know
    CUdeviceptr on_device = 0;
    std::array<void*, names.size()> places{&type, &is_managed, &on_device};
    const ContextScope scope(context_);
    check(driver().cuPointerGetAttributes(names.size(), names.data(), places.data(), number_of(data)),
          "look up a pointer");
    if (is_managed != 0) return {Storage::kManaged, MemoryKind::kCuda};
    if (type == CU_MEMORYTYPE_DEVICE) return {Storage::kDevice, MemoryKind::kCuda};
    if (type != CU_MEMORYTYPE_HOST) return kPageable;
    // Memory that was pinned after it was allocated may have another address on the device, or none.
    return {Storage::kHost, on_device == number_of(data) ? MemoryKind::kCuda : MemoryKind::kHost};
  }

  // Nothing may be destroyed while the stream still uses it.
  template <class Object>
  std::shared_ptr<Object> own(Object* object, auto destroy) {
    return {object, [this, destroy](Object* unused) {
              wait();
              const ContextScope scope(context_);
              destroy(unused);
            }};
  }

  template <class Parameters>
  void enqueue(CUresult (*operation)(const CUexternalSemaphore*, const Parameters*, unsigned, CUstream),
               std::span<void* const> handles, const uint64_t* values) {
    std::vector<CUexternalSemaphore> semaphores;
    std::vector<Parameters> parameters(handles.size());
    for (size_t i = 0; i < handles.size(); ++i) {
      semaphores.push_back(static_cast<CUexternalSemaphore>(handles[i]));
      if (values != nullptr) parameters[i].params.fence.value = values[i];
    }
    const ContextScope scope(context_);
    check(operation(semaphores.data(), parameters.data(), semaphores.size(), stream_), "use the semaphores");
  }

  CUdevice device_;
  CUstream stream_;
  CUcontext context_ = nullptr;
  size_t device_bytes_ = 0;
};

}  // namespace

std::vector<PhysicalDevice> describe_cuda_devices() {
  std::vector<PhysicalDevice> devices;
  for (const DeviceInfo& info : cuda::describe()) devices.push_back(describe(info));
  return devices;
}

std::unique_ptr<Runtime> open_cuda_runtime(const PhysicalDevice& gpu, void* stream) {
  return std::make_unique<CudaRuntime>(gpu, stream);
}

}  // namespace usp::oidn
