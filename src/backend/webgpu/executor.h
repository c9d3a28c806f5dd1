// Says a dispatch list to the queue.
#pragma once

#include "backend/webgpu/network.h"
#include "backend/webgpu/timer.h"
#include "backend/wgsl/dispatcher.h"

namespace usp::webgpu {

class WebGpuExecutor final : public Executor, private shader::CommandSink {
  static constexpr size_t kMostCommands = 128;  // in one submission
  static constexpr uint64_t kUniformBytes = kMostCommands * shader::Dispatch::kMaxParamBytes;

  // What comes home from the device.
  struct Readback {
    shader::Summary summary;
    FrameCensus census;
  };

 public:
  static constexpr uint64_t kFixedBytes = kUniformBytes + PassTimer::kBytes + sizeof(Readback) + sizeof(FrameCensus);

  WebGpuExecutor(const WebGpuNetwork& network, const Plan& plan);

  void begin(const Frame& frame, const RunOptions& options) override;
  void reduce_image() override;
  void run(const Task& task) override { dispatcher_.emit(task, *this); }
  void submit() override;
  double wait() override;
  Results finish() override;
  void abandon() override;

 private:
  void add(const shader::Command& command) override;
  void stage_from_host(const shader::Transfer& transfer);
  void collect_download();

  void encode_commands(WGPUCommandEncoder encoder);
  void encode(WGPUComputePassEncoder pass, const shader::Dispatch& dispatch);
  void encode(WGPUCommandEncoder encoder, const shader::Transfer& transfer);
  [[nodiscard]] WGPUBindGroupEntry entry_for(const shader::Binding& binding, uint32_t number) const;

  const WebGpuNetwork& network_;
  Context& context_;
  shader::Dispatcher dispatcher_;
  std::vector<Counted<WGPUBuffer>> buffers_;
  Counted<WGPUBuffer> uniforms_, mappable_output_, mappable_readback_;
  PassTimer timer_;
  std::vector<float> upload_scratch_;
  std::vector<double> stage_seconds_;

  // Of the frame.
  RunOptions options_;
  std::array<Counted<WGPUTextureView>, shader::kImageRoles> texture_views_;

  // Of the submission that is being gathered.
  std::vector<shader::Command> commands_;
  std::vector<std::byte> params_;
  std::array<bool, shader::kImageRoles> staging_in_use_{};
  std::optional<Rect> next_download_;

  // Of what is in flight.
  bool in_flight_ = false;
  std::optional<Rect> download_;
  double uncollected_seconds_ = 0;
};

}  // namespace usp::webgpu
