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

  void begin(const Frame& frame, std::optional<float> exposure, bool profile) override;
  void measure_exposure() override;
  void run(const Task& task) override;
  void finish() override {}

  [[nodiscard]] float exposure() const override { return exposure_; }
  [[nodiscard]] std::span<const double> stage_seconds() const override { return stage_seconds_; }

 private:
  void execute(const EncodeTask& task);
  void execute(const StepTask& task);
  void execute(const DecodeTask& task);
  void execute(const ReleaseTask& task);
  void execute(const ClearTask& task);
  void execute(const CopyTask& task);

  void timed(int stage, const auto& work);
  void for_each_run(Rect rect, const auto& work);
  [[nodiscard]] Tensor resolve(const TensorRows& rows) const { return {rows, slots_.data(), kernels_.lanes}; }
  [[nodiscard]] std::byte* resolve(Address address) const { return slots_[address.slot] + address.offset; }
  [[nodiscard]] ImageView holding_view() const;

  const CpuNetwork& network_;
  const Plan& plan_;
  const Kernels& kernels_;
  ThreadPool& pool_;
  std::deque<Buffer> slot_buffers_;
  std::vector<std::byte*> slots_;
  Buffer scratch_;
  std::optional<Buffer> holding_;
  std::vector<LitBins> bin_rows_;
  std::vector<double> stage_seconds_;

  Frame frame_;
  Coding coding_;
  float exposure_ = 1;
};

}  // namespace usp::cpu
