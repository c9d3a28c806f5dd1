// Runs a plan's tasks.
#pragma once

#include "backend/webgpu/command_runner.h"
#include "backend/webgpu/network.h"
#include "backend/wgsl/dispatcher.h"

namespace usp::webgpu {

class WebGpuExecutor final : public Executor {
 public:
  static constexpr uint64_t kFixedBytes = CommandRunner::kFixedBytes + sizeof(FrameCensus);

  WebGpuExecutor(const WebGpuNetwork& network, const Plan& plan);

  void begin(const Frame& frame, const RunOptions& options) override;
  void reduce_image() override { dispatcher_.reduce_image(runner_); }
  void run(const Task& task) override { dispatcher_.emit(task, runner_); }
  void submit() override { runner_.submit(); }
  double wait() override { return runner_.wait(); }
  Results finish() override;
  void abandon() override;

 private:
  shader::Dispatcher dispatcher_;
  CommandRunner runner_;
  RunOptions options_;
};

}  // namespace usp::webgpu
