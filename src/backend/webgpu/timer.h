// Times compute passes with timestamp queries. On a device without them, only the whole is timed, by the host's clock.
#pragma once

#include <chrono>
#include <cmath>
#include <optional>

#include "backend/webgpu/context.h"

namespace usp::webgpu {

class PassTimer {
 public:
  static constexpr size_t kMostPasses = 512;  // between two calls of collect()
  static constexpr uint64_t kStampBytes = 2 * kMostPasses * sizeof(uint64_t);
  static constexpr uint64_t kBytes = 3 * kStampBytes;

  explicit PassTimer(Context& context);

  [[nodiscard]] size_t room() const { return kMostPasses - passes_.size(); }
  // For the next pass's descriptor; valid until the next call.
  const WGPUComputePassTimestampWrites* begin_pass(int stage);
  // Only passes that reached the queue may be resolved: waiting for another's stamps would hang the GPU.
  void mark_submitted() { submitted_ = passes_.size(); }
  // Must be submitted between the last pass and collect().
  void resolve(WGPUCommandEncoder encoder);

  // Waits for the GPU, and returns how long it worked since the last call. Adds each pass to its stage, and the
  // time between the passes of one submission to kCopyStage.
  double collect(std::span<double> stage_seconds);
  void discard() {
    passes_.clear();
    submitted_ = 0;
  }

 private:
  struct Pass {
    int stage;
    bool follows_another;
  };

  Context& context_;
  Counted<WGPUQuerySet> queries_;
  Counted<WGPUBuffer> resolved_, mappable_;
  std::vector<Pass> passes_;
  size_t submitted_ = 0;
  double last_total_ = HUGE_VAL;
  WGPUComputePassTimestampWrites writes_{};
  std::chrono::steady_clock::time_point first_pass_;
};

}  // namespace usp::webgpu
