// A program's pipelines and weights on a device.
#pragma once

#include "backend/webgpu/context.h"

namespace usp::webgpu {

class WebGpuNetwork final : public Network {
 public:
  WebGpuNetwork(Context& context, const Program& program, bool half, Calibration calibration);

  [[nodiscard]] Traits traits() const override { return shaders_.traits(); }
  [[nodiscard]] StagingNeeds staging_needs(const Frame& frame) const override;
  [[nodiscard]] uint64_t fixed_bytes(Size image) const override;
  [[nodiscard]] std::unique_ptr<Executor> instantiate(const Plan& plan) const override;

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const shader::ShaderProgram& shaders() const { return shaders_; }
  [[nodiscard]] const Pipelines& pipelines() const { return pipelines_; }
  [[nodiscard]] std::span<const Counted<WGPUBuffer>> weights() const { return weights_; }

 private:
  Context& context_;
  shader::ShaderProgram shaders_;
  Pipelines pipelines_;
  std::vector<Counted<WGPUBuffer>> weights_;
};

}  // namespace usp::webgpu
