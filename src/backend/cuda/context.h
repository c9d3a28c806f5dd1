// A GPU's primary context, and the things in it that must be freed. Each counts in the ledger while it lives.
#pragma once

#include <memory>
#include <type_traits>

#include "backend/cuda/driver.h"
#include "backend/cuda/kernels/layout.h"
#include "backend/ledger.h"

namespace usp::cuda {

class Context;

// Frees a handle from any thread.
template <class Handle>
struct Release {
  const Context* context = nullptr;
  CUresult (*destroy)(Handle) = nullptr;
  uint64_t bytes = 0;

  void operator()(Handle handle) const;
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle>>;

// With unified addressing, device memory and pinned host memory are both plain pointers.
using Memory = Owned<void*>;

inline DeviceAddress address_of(const void* pointer) { return reinterpret_cast<DeviceAddress>(pointer); }
inline DeviceAddress address_of(const Memory& memory) { return address_of(memory.get()); }

class Context {
 public:
  Context(CUdevice device, Ledger& ledger);
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // The methods here enter the context by themselves. Every other call of the driver needs this.
  [[nodiscard]] ContextScope enter() const { return ContextScope(handle_); }
  [[nodiscard]] Ledger& ledger() const { return ledger_; }

  [[nodiscard]] Memory allocate(uint64_t bytes) const;
  [[nodiscard]] Memory allocate_pinned(uint64_t bytes) const;
  [[nodiscard]] Owned<CUstream> create_stream(CUstream_flags flags) const;
  [[nodiscard]] Owned<CUevent> create_event(CUevent_flags flags = CU_EVENT_DISABLE_TIMING) const;

  // Between any two kinds of memory, after what is on the default stream. Returns when it is done.
  void copy(DeviceAddress to, DeviceAddress from, uint64_t bytes) const;

  template <class Handle>
  [[nodiscard]] Owned<Handle> own(Handle handle, CUresult (*destroy)(Handle), uint64_t bytes = 0) const {
    ledger_.add(bytes);
    return {handle, {this, destroy, bytes}};
  }

 private:
  CUdevice device_;
  CUcontext handle_ = nullptr;
  Ledger& ledger_;
};

template <class Handle>
void Release<Handle>::operator()(Handle handle) const {
  const ContextScope scope = context->enter();
  destroy(handle);
  context->ledger().remove(bytes);
}

}  // namespace usp::cuda
