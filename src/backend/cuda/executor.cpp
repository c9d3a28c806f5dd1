#include "backend/cuda/executor.h"

#include <cstddef>
#include <utility>

#include "backend/cuda/measuring.h"
#include "image/exposure.h"

namespace usp::cuda {
namespace {

// Multiply-adds for each multiprocessor in one graph, after which the host looks in for progress and cancelling. It is
// some 10 ms of an H100 and 40 ms of an old card, and a whole frame but for very large ones.
constexpr uint64_t kWorkInAGraph = 24'000'000'000;

std::optional<std::array<FloatImage, 3>> as_floats(const EncodeParams& params, DeviceAddress zeros) {
  const std::array images{params.color, params.albedo, params.normal};
  const auto suits = [](const Pixels& image) {
    return image.channels == 0 || (image.channels == 3 && FloatImage::can_be(image));
  };
  if (params.coding.is_signed || !std::ranges::all_of(images, suits)) return std::nullopt;
  std::array<FloatImage, 3> floats;
  std::ranges::transform(images, floats.begin(), [&](const Pixels& image) {
    return image.channels > 0 ? FloatImage::of(image) : FloatImage{zeros};
  });
  return floats;
}

// From a task's rectangle to its destination.
Point shift_of(const auto& task) {
  return {task.destination.x - task.rect.x.begin, task.destination.y - task.rect.y.begin};
}

}  // namespace

CudaExecutor::CudaExecutor(const CudaNetwork& network, const Plan& plan)
    : network_(network),
      gpu_(network.gpu()),
      plan_(plan),
      slots_(network, plan),
      convolutions_(network, plan, slots_),
      pyramid_(network, plan, slots_),
      summary_(allocate_summary(gpu_.context())),
      census_shards_(gpu_.context().allocate(sizeof(CensusShards))),
      readback_(gpu_.context().allocate_pinned(sizeof(Readback))),
      images_(network, plan),
      queue_(gpu_, kFirstStepStage + network.program().steps.size()) {
  const CensusShards no_counts;
  gpu_.context().copy(address_of(census_shards_), address_of(&no_counts), sizeof no_counts);
}

void CudaExecutor::begin(const Frame& frame, const RunOptions& options) {
  frame_ = frame;
  options_ = options;
  coding_ = coding_for(frame.kind);
  unflushed_work_ = 0;
  has_started_ = false;
  const bool staged = images_.any_staged();
  detached_ = options.cuda_stream != nullptr && !staged && !options.profile;
  const ContextScope scope = gpu_.context().enter();
  queue_.begin(static_cast<CUstream>(options.cuda_stream), !staged, options.profile);
  images_.begin(frame, queue_.stream());
  pyramid_.begin(frame, options.exposure.value_or(1));
  if (std::exchange(has_stale_counts_, true)) publish();
}

void CudaExecutor::add(const Launch& launch, int stage) {
  queue_.add(launch, stage);
  images_.after_launch();
}

void CudaExecutor::publish() {
  const PublishParams params{address_of(summary_), address_of(census_shards_), address_of(readback_)};
  add({gpu_.kernels().publish, {1, 1}, kWarpSize, 0, params}, kEncodeStage);
}

// A staged image goes through in as many bins at a time as its buffers hold.
void CudaExecutor::reduce_image() {
  const ContextScope scope = gpu_.context().enter();
  const Size size = frame_.color.size, all{exposure_bin_count(size.width), exposure_bin_count(size.height)};
  const Size part = images_.is_staged(kColor)
                        ? Size{plan_.staging.width / kExposureBinSide, plan_.staging.height / kExposureBinSide}
                        : all;
  const auto pixels = [](Range bins, int side) {
    return Range{exposure_bin_start(bins.begin, side), exposure_bin_start(bins.end, side)};
  };
  for (int y = 0; y < all.height; y += part.height) {
    for (int x = 0; x < all.width; x += part.width) {
      const Rect bins{{x, std::min(x + part.width, all.width)}, {y, std::min(y + part.height, all.height)}};
      const Rect rect{pixels(bins.x, size.width), pixels(bins.y, size.height)};
      const ReduceImageParams params{.color = images_.input(kColor, frame_.color, rect),
                                     .bins = bins,
                                     .summary = address_of(summary_),
                                     .is_signed = coding_.is_signed,
                                     .statistics = options_.statistics};
      add(reduce_launch(gpu_, params), kExposureStage);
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
  const int scale = plan_.pyramid ? 2 : 1, width = task.target.size.width;
  const Rect under = Rect{{0, scale * width}, {scale * task.rows.begin, scale * task.rows.end}}.shifted(task.origin);
  const Rect rect{under.x.within({0, plan_.image.width}), under.y.within({0, plan_.image.height})};
  EncodeParams params{.color = images_.input(kColor, frame_.color, rect),
                      .albedo = images_.input(kAlbedo, frame_.albedo, rect),
                      .normal = images_.input(kNormal, frame_.normal, rect),
                      .coding = coding_,
                      .exposure = exposure(),
                      .target = slots_.view(0, task.target, task.rows),
                      .origin = task.origin,
                      .readable = rect,
                      .counted = task.counted,
                      .shards = address_of(census_shards_)};
  params.floats = as_floats(params, network_.zeros());
  if (!plan_.pyramid) {
    const Size blocks{divide_up(width + 2, kPixelsPerBlock), divide_up(task.rows.size(), EncodeParams::kRowsOfThread)};
    return add({gpu_.kernels().encode, blocks, kPixelsPerBlock, 0, params}, kEncodeStage);
  }
  add(pyramid_.encode(task, params, images_.input(kCoverage, frame_.coverage, rect)), kEncodeStage);
  for (int layer = 0; plan_.keeps_pixels && layer < plan_.layers; ++layer)
    add(pyramid_.keep_layer(task, layer, images_.input(kColor, frame_.layers[layer].input, rect)), kEncodeStage);
}

void CudaExecutor::execute(const StepTask& task) {
  // A caller who waits would also wait for the frame to be gathered. So the GPU measures and encodes meanwhile.
  if (!detached_ && !std::exchange(has_started_, true)) queue_.flush();
  unflushed_work_ +=
      network_.program().steps[task.step].multiply_adds(uint64_t{1} * task.size.width * task.rows.size());
  if (network_.form().steps[task.step].decodes) {
    last_step_ = task;
  } else if (!plan_.traits.on_chip[task.step + 1]) {
    add(convolutions_.launch(task), kFirstStepStage + task.step);
  }
}

void CudaExecutor::execute(const PoolTask& task) {
  for (const Launch& launch : pyramid_.pool(task)) add(launch, kDecodeStage);
}

// Staged outputs take turns with one buffer, so each has a launch. The bus takes far longer than the weights do again.
void CudaExecutor::execute(const FilterTask& task) {
  const Rect target = task.rect.shifted(shift_of(task));
  const int at_once = !task.held && images_.is_staged(kOutput) ? 1 : kImagesInALaunch;
  for (int first = 0; first < frame_.filtered_images(); first += at_once) {
    std::array<Pixels, kImagesInALaunch> outputs;
    const int count = std::min(at_once, frame_.filtered_images() - first);
    for (int i = 0; i < count; ++i)
      outputs[i] = task.held ? images_.holding(first + i) : images_.output(first + i, target);
    add(pyramid_.filter(task, first, std::span(outputs).first(count)), kDecodeStage);
  }
}

void CudaExecutor::execute(const DecodeTask& task) {
  const Point shift = shift_of(task);
  const Pixels image = task.held ? images_.holding(0) : images_.output(0, task.rect.shifted(shift));
  add(convolutions_.launch(last_step_, task.rect, {image, coding_, exposure(), shift}),
      kFirstStepStage + last_step_.step);
}

void CudaExecutor::execute(const ReleaseTask& task) {
  const Point shift = shift_of(task);
  const int rows = images_.is_staged(kOutput) ? plan_.staging.height : task.rect.y.size();
  for (int y = task.rect.y.begin; y < task.rect.y.end; y += rows) {
    const Rect part{task.rect.x, Range{y, y + rows}.within(task.rect.y)};
    const Pixels output = images_.output(task.image, part.shifted(shift));
    add(copy_launch(gpu_, {images_.holding(task.image), output, part, shift, coding_.is_signed}), kDecodeStage);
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
  images_.finish();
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

Exposure CudaExecutor::exposure() const {
  if (options_.exposure) return {.given = *options_.exposure};
  return {.measured = address_of(summary_) + offsetof(Summary, exposure)};
}

}  // namespace usp::cuda
