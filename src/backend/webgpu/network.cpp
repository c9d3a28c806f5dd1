#include "backend/webgpu/network.h"

#include "backend/webgpu/executor.h"

namespace usp::webgpu {

WebGpuNetwork::WebGpuNetwork(Context& context, const Program& program, bool half, Calibration calibration)
    : context_(context),
      shaders_(program, context.capabilities(), half, std::move(calibration)),
      pipelines_(context.pipelines_for(shaders_.shaders)) {
  for (size_t i = 0; i < shaders_.weight_count(); ++i) {
    const std::vector<float> weights = shaders_.weights(i);
    const auto packed = std::as_bytes(std::span(weights));
    weights_.push_back(context.create_buffer(packed.size(), WGPUBufferUsage_Storage | WGPUBufferUsage_CopyDst));
    context.checked(
        [&] { api().QueueWriteBuffer(context.queue(), weights_.back().get(), 0, packed.data(), packed.size()); });
  }
  // Queued writes hold on to their memory until something is submitted.
  context.submit([](WGPUCommandEncoder) {});
}

StagingNeeds WebGpuNetwork::staging_needs(const Frame& frame) const { return shader::staging_needs(frame); }

uint64_t WebGpuNetwork::fixed_bytes(Size image) const {
  const shader::Reduction reduction(image);
  return WebGpuExecutor::kFixedBytes + reduction.buffer_bytes(0) + reduction.buffer_bytes(1) + shaders_.weight_bytes;
}

std::unique_ptr<Executor> WebGpuNetwork::instantiate(const Plan& plan) const {
  return std::make_unique<WebGpuExecutor>(*this, plan);
}

}  // namespace usp::webgpu
