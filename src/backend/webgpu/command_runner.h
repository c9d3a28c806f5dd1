// Says a dispatch list to the queue, and owns the working buffers that it names.
#pragma once

#include "backend/webgpu/timer.h"
#include "backend/wgsl/windows.h"
#include "image/census.h"

namespace usp::webgpu {

class CommandRunner final : public shader::CommandSink {
  static constexpr size_t kMostCommands = 128;  // in one submission
  // An idle GPU gets a few commands to start on, and then twice as many each time, which are encoded while it works.
  static constexpr size_t kFirstBatch = 8;
  static constexpr uint64_t kUniformBytes = kMostCommands * shader::Dispatch::kMaxParamBytes;

 public:
  // What comes home from the device with each wait().
  struct Readback {
    shader::Summary summary;
    FrameCensus census;
  };
  // The working buffers that hold its parts.
  struct ReadbackSources {
    int summary = 0;
    std::optional<int> census;
  };

  static constexpr uint64_t kFixedBytes = kUniformBytes + PassTimer::kBytes + sizeof(Readback);

  // The pipelines and the weights outlive it.
  CommandRunner(Context& context, const Pipelines& pipelines, std::span<const Counted<WGPUBuffer>> weights,
                size_t stages);

  // Makes those buffers anew whose sizes have changed. `download_bytes` is the most that a Transfer takes to the host,
  // and `upload_width` the widest that one brings from there.
  void allocate(std::span<const uint64_t> buffers, uint64_t download_bytes, int upload_width);
  // The images are borrowed until end().
  void begin(std::span<const shader::ImageAccess> images, ReadbackSources sources, bool profile);
  void add(const shader::Command& command) override;
  // As Executor's.
  void submit();
  double wait();
  // Leaves the host's images as they are.
  void cancel_download() { download_.reset(); }
  void end() { texture_views_.clear(); }

  [[nodiscard]] Readback read_back();
  [[nodiscard]] std::span<const double> stage_seconds() const { return stage_seconds_; }

 private:
  void stage_from_host(const shader::Transfer& transfer);
  void collect_download();

  void encode_commands(WGPUCommandEncoder encoder);
  void encode(WGPUComputePassEncoder pass, const shader::Dispatch& dispatch);
  void encode(WGPUCommandEncoder encoder, const shader::Transfer& transfer);
  [[nodiscard]] WGPUBindGroupEntry entry_for(const shader::Binding& binding, uint32_t number) const;

  Context& context_;
  const Pipelines& pipelines_;
  std::span<const Counted<WGPUBuffer>> weights_;
  std::vector<Counted<WGPUBuffer>> buffers_;
  Counted<WGPUBuffer> uniforms_, mappable_output_, mappable_readback_;
  Counted<WGPUTexture> spare_texture_;
  Counted<WGPUTextureView> spare_view_;
  PassTimer timer_;
  std::vector<float> upload_scratch_;
  std::vector<double> stage_seconds_;

  // Of the run.
  std::span<const shader::ImageAccess> images_;
  std::vector<Counted<WGPUTextureView>> texture_views_;  // by image
  ReadbackSources sources_;
  bool profile_ = false;

  // Of the submission that is being gathered.
  std::vector<shader::Command> commands_;
  size_t batch_ = kFirstBatch;
  std::vector<std::byte> params_;
  std::vector<bool> staging_in_use_;  // by working buffer
  std::optional<shader::Transfer> next_download_;

  // Of what is in flight.
  bool in_flight_ = false;
  std::optional<shader::Transfer> download_;
  double uncollected_seconds_ = 0;
};

}  // namespace usp::webgpu
