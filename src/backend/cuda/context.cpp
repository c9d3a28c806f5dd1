#include "backend/cuda/context.h"

#include <bit>

#include "base/error.h"

namespace usp::cuda {

Context::Context(CUdevice device, Ledger& ledger) : device_(device), ledger_(ledger) {
  check(driver().cuDevicePrimaryCtxRetain(&handle_, device), "open the GPU");
}

Context::~Context() { driver().cuDevicePrimaryCtxRelease(device_); }

Memory Context::allocate(uint64_t bytes) const {
  const ContextScope scope = enter();
  CUdeviceptr address = 0;
  check(driver().cuMemAlloc(&address, bytes), join("allocate ", bytes, " bytes"));
  const auto free = [](void* memory) { return driver().cuMemFree(address_of(memory)); };
  return own<void*>(std::bit_cast<void*>(address), free, bytes);
}

Memory Context::allocate_pinned(uint64_t bytes) const {
  const ContextScope scope = enter();
  void* memory = nullptr;
  check(driver().cuMemHostAlloc(&memory, bytes, 0), join("pin ", bytes, " bytes of host memory"));
  return own(memory, driver().cuMemFreeHost, bytes);
}

Owned<CUstream> Context::create_stream(CUstream_flags flags) const {
  const ContextScope scope = enter();
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, flags), "create a stream");
  return own(stream, driver().cuStreamDestroy);
}

Owned<CUevent> Context::create_event(CUevent_flags flags) const {
  const ContextScope scope = enter();
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, flags), "create an event");
  return own(event, driver().cuEventDestroy);
}

void Context::copy(DeviceAddress to, DeviceAddress from, uint64_t bytes) const {
  const ContextScope scope = enter();
  const Owned<CUstream> stream = create_stream(CU_STREAM_DEFAULT);
  check(driver().cuMemcpyAsync(to, from, bytes, stream.get()), "copy memory");
  check(driver().cuStreamSynchronize(stream.get()), "copy memory");
}

}  // namespace usp::cuda
