#include "backend/cuda/executor.h"

#include <bit>
#include <cstddef>
#include <utility>

#include "backend/cuda/images.h"
#include "image/exposure.h"

namespace usp::cuda {
namespace {

// Multiply-adds for each multiprocessor in one graph, after which the host looks in for progress and cancelling. It is
// some 10 ms of an H100 and 40 ms of an old card, and a whole frame but for very large ones.
constexpr uint64_t kWorkInAGraph = 24'000'000'000;

Statistics::Extreme extreme_of(unsigned long long key, int width, float sign, Statistics::Extreme otherwise) {
  if (key == 0) return otherwise;
  const auto rank = static_cast<uint32_t>(key >> 32), pixel = ~static_cast<uint32_t>(key);
  const auto value = std::bit_cast<float>(rank >> 31 != 0 ? rank & ~(1U << 31) : ~rank);
  return {sign * value + 0.0F, {static_cast<int>(pixel % width), static_cast<int>(pixel / width)}};
}

Statistics statistics_of(const Tally& tally, int width) {
  return {.sum = tally.sum,
          .smallest = extreme_of(tally.smallest, width, -1, Statistics{}.smallest),
          .largest = extreme_of(tally.largest, width, 1, Statistics{}.largest),
          .bad_pixels = static_cast<int64_t>(tally.bad_pixels)};
}

}  // namespace

CudaExecutor::CudaExecutor(const CudaNetwork& network, const Plan& plan)
    : network_(network),
      gpu_(network.gpu()),
      plan_(plan),
      convolutions_(network, plan),
      summary_(gpu_.context().allocate(sizeof(Summary))),
      census_shards_(gpu_.context().allocate(sizeof(CensusShards))),
      readback_(gpu_.context().allocate_pinned(sizeof(Readback))),
      queue_(gpu_, kFirstStepStage + network.program().steps.size()) {
  if (plan.holding_bytes() > 0) holding_ = gpu_.context().allocate(plan.holding_bytes());
  for (size_t role = 0; role < kImageRoles; ++role) {
    if (plan.staging_bytes[role] > 0) staging_[role].emplace(gpu_, plan.staging_bytes[role]);
  }
  const Summary zeros;
  gpu_.context().copy(address_of(summary_), address_of(&zeros), sizeof zeros);
  const CensusShards no_counts;
  gpu_.context().copy(address_of(census_shards_), address_of(&no_counts), sizeof no_counts);
}

void CudaExecutor::begin(const Frame& frame, const RunOptions& options) {
  frame_ = frame;
  options_ = options;
  coding_ = coding_for(frame.kind);
  unflushed_work_ = 0;
  bool staged = false;
  for (size_t role = 0; role < kImageRoles; ++role) {
    if (!staging_[role]) continue;
    staging_[role]->begin(*image_of(frame, role), role == kNormal || (role != kAlbedo && coding_.is_signed));
    staged = true;
  }
  detached_ = options.cuda_stream != nullptr && !staged && !options.profile;
  const ContextScope scope = gpu_.context().enter();
  queue_.begin(static_cast<CUstream>(options.cuda_stream), !staged, options.profile);
  if (std::exchange(has_stale_counts_, true)) publish();
}

void CudaExecutor::publish() {
  const PublishParams params{address_of(summary_), address_of(census_shards_), address_of(readback_)};
  queue_.add({gpu_.publish(), {1, 1}, kWarpSize, 0, params}, kEncodeStage);
}

// A staged image goes through in as many bins at a time as its buffers hold.
void CudaExecutor::reduce_image() {
  const ContextScope scope = gpu_.context().enter();
  const Size size = frame_.color.size, all{exposure_bin_count(size.width), exposure_bin_count(size.height)};
  const Size part =
      staging_[kColor] ? Size{plan_.staging.width / kExposureBinSide, plan_.staging.height / kExposureBinSide} : all;
  const auto pixels = [](Range bins, int side) {
    return Range{exposure_bin_start(bins.begin, side), exposure_bin_start(bins.end, side)};
  };
  for (int y = 0; y < all.height; y += part.height) {
    for (int x = 0; x < all.width; x += part.width) {
      const Rect bins{{x, std::min(x + part.width, all.width)}, {y, std::min(y + part.height, all.height)}};
      const ReduceImageParams params{.color = input(kColor, {pixels(bins.x, size.width), pixels(bins.y, size.height)}),
                                     .bins = bins,
                                     .summary = address_of(summary_),
                                     .is_signed = coding_.is_signed,
                                     .statistics = options_.statistics};
      queue_.add({gpu_.reduce_image(),
                  {divide_up(bins.x.size(), ReduceImageParams::kBinsPerBlock), bins.y.size()},
                  ReduceImageParams::kBinsPerBlock * kWarpSize,
                  0,
                  params},
                 kExposureStage);
      after_reading(kColor);
    }
  }
}

void CudaExecutor::run(const Task& task) {
  const ContextScope scope = gpu_.context().enter();
  std::visit(
      [this](const auto& specific) {
        if constexpr (requires { this->execute(specific); }) this->execute(specific);
      },
      task);
}

void CudaExecutor::execute(const EncodeTask& task) {
  const Rect rect = Rect{{0, task.target.size.width}, task.rows}.shifted(task.origin);
  const EncodeParams params{.color = input(kColor, rect),
                            .albedo = input(kAlbedo, rect),
                            .normal = input(kNormal, rect),
                            .coding = coding_,
                            .exposure = exposure(),
                            .target = convolutions_.view(0, task.target, task.rows),
                            .origin = task.origin,
                            .counted = task.counted,
                            .shards = address_of(census_shards_)};
  queue_.add({gpu_.encode(),
              {task.rows.size(), divide_up(task.target.size.width + 2, kPixelsPerBlock)},
              kPixelsPerBlock,
              0,
              params},
             kEncodeStage);
  for (const ImageRole role : {kColor, kAlbedo, kNormal}) after_reading(role);
}

void CudaExecutor::execute(const StepTask& task) {
  unflushed_work_ +=
      network_.program().steps[task.step].multiply_adds(uint64_t{1} * task.size.width * task.rows.size());
  if (network_.form().steps[task.step].decodes) {
    last_step_ = task;
  } else if (!plan_.traits.on_chip[task.step + 1]) {
    queue_.add(convolutions_.launch(task), kFirstStepStage + task.step);
  }
}

void CudaExecutor::execute(const DecodeTask& task) {
  const Point shift{task.destination.x - task.rect.x.begin, task.destination.y - task.rect.y.begin};
  const Decoding decoding{task.held ? holding() : output(task.rect.shifted(shift)), coding_, exposure(), shift};
  queue_.add(convolutions_.launch(last_step_, task.rect, decoding), kFirstStepStage + last_step_.step);
  if (!task.held) after_writing();
}

void CudaExecutor::execute(const ReleaseTask& task) {
  const Point shift{task.destination.x - task.rect.x.begin, task.destination.y - task.rect.y.begin};
  const int rows = staging_[kOutput] ? plan_.staging.height : task.rect.y.size();
  for (int y = task.rect.y.begin; y < task.rect.y.end; y += rows) {
    const Rect part{task.rect.x, Range{y, y + rows}.within(task.rect.y)};
    const ReleaseParams params{holding(), output(part.shifted(shift)), part, shift, coding_.is_signed};
    queue_.add(release_launch(gpu_, params), kDecodeStage);
    after_writing();
  }
}

// Unless the caller's stream has the frame, one graph runs while the next is gathered, and no more.
void CudaExecutor::submit() {
  if (unflushed_work_ < kWorkInAGraph * gpu_.machine().multiprocessors) return;
  unflushed_work_ = 0;
  const ContextScope scope = gpu_.context().enter();
  if (!detached_) queue_.await_mark();
  queue_.flush();
  queue_.mark();
}

Results CudaExecutor::finish() {
  const ContextScope scope = gpu_.context().enter();
  publish();
  queue_.flush();
  has_stale_counts_ = false;
  if (staging_[kOutput]) staging_[kOutput]->finish();
  detached_ ? queue_.mark() : queue_.drain();
  if (options_.profile) share_time_of_chains();
  return {.exposure = options_.exposure.value_or(1), .stage_seconds = queue_.stage_seconds()};
}

// A chain is timed as its second step. The first gets a share by its multiply-adds.
void CudaExecutor::share_time_of_chains() {
  const std::vector<Step>& steps = network_.program().steps;
  const std::span<double> seconds = queue_.stage_seconds().subspan(kFirstStepStage);
  for (size_t i = 1; i < steps.size(); ++i) {
    if (!plan_.traits.on_chip[i]) continue;
    const auto first = static_cast<double>(steps[i - 1].multiply_adds(1)),
               second = static_cast<double>(steps[i].multiply_adds(1));
    seconds[i - 1] = seconds[i] * first / (first + second);
    seconds[i] -= seconds[i - 1];
  }
}

void CudaExecutor::complete(Results& results) {
  const ContextScope scope = gpu_.context().enter();
  queue_.await_mark();
  const auto& [summary, census] = *static_cast<const Readback*>(readback_.get());
  results.exposure = options_.exposure.value_or(summary.exposure);
  if (options_.statistics) results.statistics = statistics_of(summary.total, frame_.color.size.width);
  results.census = census;
}

bool CudaExecutor::is_complete() const {
  const ContextScope scope = gpu_.context().enter();
  return queue_.is_past_mark();
}

void CudaExecutor::abandon() {
  const ContextScope scope = gpu_.context().enter();
  queue_.discard();
  detached_ ? queue_.mark() : queue_.drain();
}

// Sanitising an infinity looks one pixel further.
Pixels CudaExecutor::input(ImageRole role, Rect rect) {
  const ImageView* image = image_of(frame_, role);
  if (image == nullptr) return {};
  if (staging_[role]) {
    const auto widened = [](Range range, int side) {
      return Range{std::min(range.begin, side) - 1, range.end + 1}.within({0, side});
    };
    return staging_[role]->upload({widened(rect.x, image->size.width), widened(rect.y, image->size.height)},
                                  queue_.stream());
  }
  Pixels pixels = pixels_of(*image);
  if (image->memory == MemoryKind::kHost) pixels.origin = network_.neutral_albedo();
  return pixels;
}

Pixels CudaExecutor::output(Rect rect) {
  return staging_[kOutput] ? staging_[kOutput]->receive(rect) : pixels_of(frame_.output);
}

void CudaExecutor::after_reading(ImageRole role) {
  if (staging_[role]) staging_[role]->uploaded(queue_.stream());
}

void CudaExecutor::after_writing() {
  if (staging_[kOutput]) staging_[kOutput]->download(queue_.stream());
}

Pixels CudaExecutor::holding() const {
  return pixels_of(ImageView::packed(holding_.get(), plan_.holding, frame_.output.channels));
}

Exposure CudaExecutor::exposure() const {
  if (options_.exposure) return {.given = *options_.exposure};
  return {.measured = address_of(summary_) + offsetof(Summary, exposure)};
}

}  // namespace usp::cuda
