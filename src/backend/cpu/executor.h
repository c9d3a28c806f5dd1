// Runs a plan's tasks on the thread pool, each to its end before the next.
#pragma once

#include <deque>
#include <vector>

#include "backend/cpu/network.h"
#include "image/exposure.h"

namespace usp::cpu {

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const CpuNetwork& network, const Plan& plan);

  void begin(const Frame& frame, const RunOptions& options) override;
  void reduce_image() override;
  void run(const Task& task) override;
  Results finish() override;

 private:
  void execute(const EncodeTask& task);
  void execute(const StepTask& task);
  void execute(const PoolTask& task);
  void execute(const BlendTask& task);
  void execute(const FilterTask& task);
  void execute(const DecodeTask& task);
  void execute(const ReleaseTask& task);
  void execute(const ClearTask& task);
  void execute(const CopyTask& task);

  void encode_direct(const EncodeTask& task);
  void show_result(const StepTask& task, Calibrator& calibrator);
  void timed(int stage, const auto& work);
  void share_runs(Rect rect, int length, const auto& work);
  [[nodiscard]] float* scratch_of(int thread) const;
  [[nodiscard]] PyramidRun pyramid_run() const;
  [[nodiscard]] Tensor resolve(const TensorRows& rows) const { return {rows, slots_.data(), kernels_.lanes}; }
  [[nodiscard]] std::byte* resolve(Address address) const { return slots_[address.slot] + address.offset; }
  [[nodiscard]] ImageView holding_view(int filtered_image) const;

  const CpuNetwork& network_;
  const Plan& plan_;
  const Kernels& kernels_;
  const PyramidKernels& pyramid_kernels_;
  ThreadPool& pool_;
  std::deque<HostBuffer> slot_buffers_;
  std::vector<std::byte*> slots_;
  HostBuffer scratch_;
  std::optional<HostBuffer> holding_;
  std::vector<LitBins> bin_rows_;
  std::vector<Statistics> bin_row_statistics_;
  std::vector<double> stage_seconds_;
  struct alignas(kCacheLine) ThreadCensus : FrameCensus {};
  std::vector<ThreadCensus> thread_censuses_;

  Frame frame_;
  RunOptions options_;
  Coding coding_;
  float exposure_ = 1;
  std::optional<Statistics> statistics_;
  std::vector<int> planes_;              // as in PyramidRun
  std::vector<ImageView> destinations_;  // of a FilterTask
};

}  // namespace usp::cpu
