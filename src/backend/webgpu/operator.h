// Runs operations on images.
#pragma once

#include "backend/webgpu/command_runner.h"
#include "backend/wgsl/operation_dispatcher.h"

namespace usp::webgpu {

class WebGpuOperator final : public Operator {
 public:
  WebGpuOperator(Context& context, const shader::Capabilities& capabilities);

  void run(const Operation& operation, void* cuda_stream) override;
  Measurement measure(const ImageView& image, bool statistics, void* cuda_stream) override;
  void wait(void* /*cuda_stream*/) override { runner_.wait(); }

 private:
  void begin_runner();

  Pipelines pipelines_;
  shader::OperationDispatcher dispatcher_;
  CommandRunner runner_;
};

}  // namespace usp::webgpu
