#include "backend/webgpu/context.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "base/error.h"

namespace usp::webgpu {
namespace {

// Shaders address images in bytes, with 32-bit signed integers.
constexpr uint64_t kLargestUsableBinding = uint64_t{1} << 30;

// Collects the first error between its construction and close().
class ErrorScope {
 public:
  explicit ErrorScope(WGPUDevice device) : device_(device) {
    api().DevicePushErrorScope(device_, WGPUErrorFilter_Validation);
    api().DevicePushErrorScope(device_, WGPUErrorFilter_OutOfMemory);
  }
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope() { pop(); }

  void close() {
    pop();
    if (type_ == WGPUErrorType_OutOfMemory) fail(Fault::kOutOfMemory, "the GPU is out of memory: ", message_);
    if (type_ != WGPUErrorType_NoError) fail(Fault::kDevice, "WebGPU reports: ", message_);
  }

 private:
  // Lack of memory comes out first, because the validation errors that follow it are only its echo.
  void pop() {
    const auto on_error = [](WGPUPopErrorScopeStatus, WGPUErrorType type, WGPUStringView message, void* place, void*) {
      auto& scope = *static_cast<ErrorScope*>(place);
      if (scope.type_ != WGPUErrorType_NoError) return;
      scope.type_ = type;
      scope.message_ = text_of(message);
    };
    for (; open_ > 0; --open_) {
      api().DevicePopErrorScope(device_,
                                {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_error, .userdata1 = this});
    }
  }

  WGPUDevice device_;
  int open_ = 2;
  WGPUErrorType type_ = WGPUErrorType_NoError;
  std::string message_;
};

}  // namespace

Context::Context(Owned<WGPUDevice> device, Ledger& ledger)
    : device_(std::move(device)),
      queue_(api().DeviceGetQueue(device_.get()), api().QueueRelease),
      ledger_(ledger),
      has_timestamps_(api().DeviceHasFeature(device_.get(), WGPUFeatureName_TimestampQuery) != 0) {
  WGPULimits limits{};
  api().DeviceGetLimits(device_.get(), &limits);
  capabilities_ = {
      .half = api().DeviceHasFeature(device_.get(), WGPUFeatureName_ShaderF16) != 0,
      .largest_binding = std::min({limits.maxStorageBufferBindingSize, limits.maxBufferSize, kLargestUsableBinding}),
      .largest_buffer = limits.maxBufferSize};
}

void Context::checked(const std::function<void()>& calls) {
  const std::lock_guard lock(mutex_);
  ErrorScope scope(device());
  calls();
  check_alive();
  scope.close();
}

// A lost device reports nothing to scopes, and its callback may be a host's. But all that it makes is invalid, and
// using that is an error that a scope does catch.
void Context::check_alive() const {
  ErrorScope scope(device());
  const WGPUBufferDescriptor descriptor{.usage = WGPUBufferUsage_CopyDst};
  const Owned<WGPUBuffer> probe(api().DeviceCreateBuffer(device(), &descriptor), api().BufferRelease);
  api().QueueWriteBuffer(queue(), probe.get(), 0, &descriptor, 0);
  try {
    scope.close();
  } catch (const Error&) {
    fail(Fault::kDevice, "the WebGPU device was lost");
  }
}

Counted<WGPUBuffer> Context::create_buffer(uint64_t bytes, WGPUBufferUsage usage) {
  if (bytes > capabilities_.largest_buffer) {
    fail(Fault::kOutOfMemory, "a buffer of ", bytes, " bytes is needed, and the device allows ",
         capabilities_.largest_buffer);
  }
  Owned<WGPUBuffer> buffer(nullptr, api().BufferRelease);
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
  checked([&] { buffer.reset(api().DeviceCreateBuffer(device(), &descriptor)); });
  return count(buffer.release(), api().BufferRelease, bytes);
}

Pipelines Context::pipelines_for(std::span<const std::string> shaders) {
  Pipelines pipelines;
  for (const std::string& wgsl : shaders) pipelines.push_back(pipeline_for(wgsl));
  return pipelines;
}

std::shared_ptr<const Pipeline> Context::pipeline_for(const std::string& wgsl) {
  const std::lock_guard lock(mutex_);
  std::erase_if(pipelines_, [](const auto& entry) { return entry.second.expired(); });
  if (auto known = pipelines_[wgsl].lock()) return known;

  const auto pipeline = std::make_shared<Pipeline>();
  checked([&] {
    const WGPUShaderSourceWGSL source{.chain = {.sType = WGPUSType_ShaderSourceWGSL}, .code = string_view(wgsl)};
    const WGPUShaderModuleDescriptor text{.nextInChain = &source.chain};
    const auto module = count(api().DeviceCreateShaderModule(device(), &text), api().ShaderModuleRelease);
    const WGPUComputePipelineDescriptor descriptor{
        .compute = {.module = module.get(), .entryPoint = string_view("main")}};
    pipeline->handle = count(api().DeviceCreateComputePipeline(device(), &descriptor), api().ComputePipelineRelease);
  });
  // Not in the scope above: asking an invalid pipeline aborts.
  pipeline->layout =
      count(api().ComputePipelineGetBindGroupLayout(pipeline->handle.get(), 0), api().BindGroupLayoutRelease);
  pipelines_[wgsl] = pipeline;
  return pipeline;
}

void Context::submit(const std::function<void(WGPUCommandEncoder)>& record) {
  const std::lock_guard lock(mutex_);
  Counted<WGPUCommandBuffer> commands;
  checked([&] {
    const auto encoder = count(api().DeviceCreateCommandEncoder(device(), nullptr), api().CommandEncoderRelease);
    record(encoder.get());
    commands = count(api().CommandEncoderFinish(encoder.get(), nullptr), api().CommandBufferRelease);
  });
  // Likewise: submitting invalid commands aborts.
  WGPUCommandBuffer handle = commands.get();
  api().QueueSubmit(queue(), 1, &handle);
}

void Context::read(WGPUBuffer buffer, uint64_t bytes, const std::function<void(const std::byte*)>& use,
                   double spin_seconds) {
  // Any thread that polls may deliver the answer, even after an error has ended this call.
  using Answer = std::shared_ptr<std::atomic<int>>;
  const Answer answer = std::make_shared<std::atomic<int>>(0);
  const auto on_mapped = [](WGPUMapAsyncStatus status, WGPUStringView, void* place, void*) {
    **std::unique_ptr<Answer>(static_cast<Answer*>(place)) = status;
  };
  auto share = std::make_unique<Answer>(answer);
  checked([&] {
    api().BufferMapAsync(
        buffer, WGPUMapMode_Read, 0, bytes,
        {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_mapped, .userdata1 = share.release()});
  });
  const auto sleep_from = std::chrono::steady_clock::now() + std::chrono::duration<double>(spin_seconds);
  while (*answer == 0) {
    const bool sleeps = std::chrono::steady_clock::now() >= sleep_from;
    api().DevicePoll(device(), sleeps ? 1 : 0, nullptr);
    if (!sleeps) std::this_thread::yield();
  }
  if (*answer != WGPUMapAsyncStatus_Success) fail(Fault::kDevice, "the WebGPU device was lost");

  const Owned<WGPUBuffer> mapped(buffer, api().BufferUnmap);
  use(static_cast<const std::byte*>(api().BufferGetConstMappedRange(buffer, 0, bytes)));
}

}  // namespace usp::webgpu
