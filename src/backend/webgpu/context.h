// A WebGPU device, with its objects counted and its errors turned into exceptions.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "backend/webgpu/adapters.h"
#include "backend/wgsl/shaders.h"

namespace usp::webgpu {

template <class Handle>
struct CountedRelease {
  void (*release)(Handle) = nullptr;
  Ledger* ledger = nullptr;
  uint64_t bytes = 0;

  void operator()(Handle handle) const {
    release(handle);
    ledger->remove(bytes);
  }
};

template <class Handle>
using Counted = std::unique_ptr<std::remove_pointer_t<Handle>, CountedRelease<Handle>>;

struct Pipeline {
  Counted<WGPUComputePipeline> handle;
  Counted<WGPUBindGroupLayout> layout;
};

using Pipelines = std::vector<std::shared_ptr<const Pipeline>>;

class Context {
 public:
  Context(Owned<WGPUDevice> device, Ledger& ledger);

  [[nodiscard]] WGPUDevice device() const { return device_.get(); }
  [[nodiscard]] WGPUQueue queue() const { return queue_.get(); }
  [[nodiscard]] const shader::Capabilities& capabilities() const { return capabilities_; }
  [[nodiscard]] bool has_timestamps() const { return has_timestamps_; }

  // Runs `calls`, and throws if WebGPU objected to any. Error scopes belong to the device, so threads take turns.
  // All the functions below do this themselves.
  void checked(const std::function<void()>& calls);

  template <class Handle>
  Counted<Handle> count(Handle handle, void (*release)(Handle), uint64_t bytes = 0) {
    ledger_.add(bytes);
    return {handle, {release, &ledger_, bytes}};
  }

  Counted<WGPUBuffer> create_buffer(uint64_t bytes, WGPUBufferUsage usage);
  // Each is shared with whoever else has the same shader.
  Pipelines pipelines_for(std::span<const std::string> shaders);

  // Submits what `record` encodes, unless any of it is invalid.
  void submit(const std::function<void(WGPUCommandEncoder)>& record);
  // Waits for all that was submitted, and shows the start of a mappable buffer. For `spin_seconds` it polls
  // before it sleeps.
  void read(WGPUBuffer buffer, uint64_t bytes, const std::function<void(const std::byte*)>& use,
            double spin_seconds = 0);

 private:
  void check_alive() const;
  std::shared_ptr<const Pipeline> pipeline_for(const std::string& wgsl);

  Owned<WGPUDevice> device_;
  Owned<WGPUQueue> queue_;
  Ledger& ledger_;
  shader::Capabilities capabilities_;
  bool has_timestamps_;
  std::recursive_mutex mutex_;
  std::map<std::string, std::weak_ptr<const Pipeline>> pipelines_;
};

}  // namespace usp::webgpu
