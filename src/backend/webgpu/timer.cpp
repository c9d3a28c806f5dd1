#include "backend/webgpu/timer.h"

namespace usp::webgpu {

PassTimer::PassTimer(Context& context)
    : context_(context),
      mappable_(context.create_buffer(kStampBytes, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst)) {
  passes_.reserve(kMostPasses);
  if (!context.has_timestamps()) return;
  resolved_ = context.create_buffer(kStampBytes, WGPUBufferUsage_QueryResolve | WGPUBufferUsage_CopySrc);
  context.checked([&] {
    const WGPUQuerySetDescriptor descriptor{.type = WGPUQueryType_Timestamp, .count = 2 * kMostPasses};
    queries_ =
        context.count(api().DeviceCreateQuerySet(context.device(), &descriptor), api().QuerySetRelease, kStampBytes);
  });
}

const WGPUComputePassTimestampWrites* PassTimer::begin_pass(int stage) {
  if (passes_.empty()) first_pass_ = std::chrono::steady_clock::now();
  const auto index = static_cast<uint32_t>(2 * passes_.size());
  passes_.push_back({stage, passes_.size() > submitted_});
  writes_ = {queries_.get(), index, index + 1};
  return queries_ ? &writes_ : nullptr;
}

void PassTimer::resolve(WGPUCommandEncoder encoder) {
  passes_.resize(submitted_);
  const auto stamps = static_cast<uint32_t>(2 * passes_.size());
  if (!queries_ || stamps == 0) return;
  api().CommandEncoderResolveQuerySet(encoder, queries_.get(), 0, stamps, resolved_.get(), 0);
  api().CommandEncoderCopyBufferToBuffer(encoder, resolved_.get(), 0, mappable_.get(), 0, stamps * sizeof(uint64_t));
}

double PassTimer::collect(std::span<double> stage_seconds) {
  double total = 0;
  const auto add_up = [&](const std::byte* bytes) {
    if (!queries_) {
      if (!passes_.empty())
        total = std::chrono::duration<double>(std::chrono::steady_clock::now() - first_pass_).count();
      return;
    }
    const auto* stamps = reinterpret_cast<const int64_t*>(bytes);
    const double tick = 1e-9 * api().QueueGetTimestampPeriod(context_.queue());
    const auto charge = [&](int stage, size_t end) {
      // The specification lets a GPU's clock jump back.
      const double seconds = tick * static_cast<double>(std::max<int64_t>(stamps[end] - stamps[end - 1], 0));
      stage_seconds[stage] += seconds;
      total += seconds;
    };
    for (size_t i = 0; i < passes_.size(); ++i) {
      if (passes_[i].follows_another) charge(kCopyStage, 2 * i);
      charge(passes_[i].stage, 2 * i + 1);
    }
  };
  // Waking from sleep takes some tenths of a millisecond. That is worth a busy core only while the waits are short: a
  // paced slice is longer, so a large image or a slow GPU sleeps.
  constexpr double kShortWait = 0.01;
  context_.read(mappable_.get(), kStampBytes, add_up, last_total_ < kShortWait ? kShortWait : 0);
  last_total_ = total;
  discard();
  return total;
}

}  // namespace usp::webgpu
