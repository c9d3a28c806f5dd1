// Runs a plan's tasks as kernels on one stream.
#pragma once

#include "backend/cuda/convolutions.h"
#include "backend/cuda/frame_images.h"
#include "backend/cuda/pyramid.h"
#include "backend/cuda/queue.h"

namespace usp::cuda {

class CudaExecutor final : public Executor {
 public:
  CudaExecutor(const CudaNetwork& network, const Plan& plan);

  void begin(const Frame& frame, const RunOptions& options) override;
  void reduce_image() override;
  void run(const Task& task) override;
  void submit() override;
  Results finish() override;
  void complete(Results& results) override;
  [[nodiscard]] bool is_complete() const override;
  void abandon() override;

 private:
  void execute(const EncodeTask& task);
  void execute(const StepTask& task);
  void execute(const PoolTask& task);
  void execute(const BlendTask& task) { add(pyramid_.blend(task), kDecodeStage); }
  void execute(const FilterTask& task);
  void execute(const DecodeTask& task);
  void execute(const ReleaseTask& task);
  void execute(const ClearTask& /*task*/) {}  // kernels make up the zero rows
  void execute(const CopyTask& /*task*/) {}   // there are none with scattered rows

  void add(const Launch& launch, int stage);
  void publish();
  void share_time_of_chains();
  [[nodiscard]] Exposure exposure() const;

  const CudaNetwork& network_;
  const Gpu& gpu_;
  const Plan& plan_;
  Slots slots_;
  Convolutions convolutions_;
  Pyramid pyramid_;
  Memory summary_, census_shards_, readback_;
  FrameImages images_;
  Queue queue_;  // last, so that it is the first to go and waits for the kernels

  Frame frame_;
  RunOptions options_;
  Coding coding_;
  bool detached_ = false;          // the frame is left to the caller's stream
  bool has_stale_counts_ = false;  // in the shards, from a run that did not finish
  bool has_started_ = false;
  StepTask last_step_;
  uint64_t unflushed_work_ = 0;
};

}  // namespace usp::cuda
