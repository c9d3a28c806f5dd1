#include "backend/cpu/executor.h"

#include <chrono>
#include <cstring>

#include "backend/cpu/batches.h"
#include "image/pixels.h"

namespace usp::cpu {
namespace {

// Packed RGB for one run of pixels.
struct alignas(kCacheLine) RunBuffer : std::array<float, size_t{3} * kMaxRun> {};
static_assert(3 * kMaxRun % kWidestVector == 0);

// Three neighbouring channels may lie in different blocks.
std::array<float*, 3> rgb_pointers(const Tensor& tensor, float* row, int x, int first_channel) {
  return {row + tensor.index(x, first_channel), row + tensor.index(x, first_channel + 1),
          row + tensor.index(x, first_channel + 2)};
}

}  // namespace

CpuExecutor::CpuExecutor(const CpuNetwork& network, const Plan& plan)
    : network_(network),
      plan_(plan),
      kernels_(network.machine().kernels),
      pool_(network.machine().pool),
      scratch_(network.machine().ledger, network.scratch_bytes()),
      bin_rows_(exposure_bin_count(plan.image.height)),
      bin_row_statistics_(bin_rows_.size()),
      stage_seconds_(kFirstStepStage + network.steps().size()),
      thread_censuses_(pool_.size()) {
  for (const uint64_t bytes : plan.slots)
    slots_.push_back(slot_buffers_.emplace_back(network.machine().ledger, bytes).data());
  if (plan.holding_bytes() > 0) holding_.emplace(network.machine().ledger, plan.holding_bytes());
}

// Reading the clock costs nothing beside a task, so the CPU always does.
void CpuExecutor::timed(int stage, const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  stage_seconds_[stage] += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Calls work(x, y, thread) for runs of pixels. They go down strips, as batches do, so a thread meets the same columns
// in each.
void CpuExecutor::share_runs(Rect rect, const auto& work) {
  const int height = rect.y.size();
  pool_.for_each(divide_up(rect.x.size(), kMaxRun) * height, [&](int item, int thread) {
    work(Range{0, kMaxRun}.shifted(rect.x.begin + item / height * kMaxRun).within(rect.x), rect.y.begin + item % height,
         thread);
  });
}

void CpuExecutor::begin(const Frame& frame, const RunOptions& options) {
  frame_ = frame;
  options_ = options;
  coding_ = coding_for(frame.kind);
  exposure_ = options.exposure.value_or(1);
  statistics_.reset();
  std::ranges::fill(stage_seconds_, 0);
  std::ranges::fill(thread_censuses_, ThreadCensus{});
}

Results CpuExecutor::finish() {
  Results results{exposure_, statistics_, stage_seconds_};
  for (const FrameCensus& own : thread_censuses_) {
    for (size_t image = 0; image < own.size(); ++image) results.census[image] += own[image];
  }
  return results;
}

void CpuExecutor::reduce_image() {
  timed(kExposureStage, [&] {
    const int height = frame_.color.size.height;
    pool_.for_each(static_cast<int>(bin_rows_.size()), [&](int row, int /*thread*/) {
      if (!options_.exposure) bin_rows_[row] = measure_bin_row(frame_.color, row);
      if (!options_.statistics) return;
      const Range rows{exposure_bin_start(row, height), exposure_bin_start(row + 1, height)};
      bin_row_statistics_[row] = measure_statistics(frame_.color, rows, coding_.is_signed);
    });
    if (!options_.exposure) exposure_ = exposure_from(bin_rows_);
    if (!options_.statistics) return;
    statistics_.emplace();
    for (const Statistics& row : bin_row_statistics_) statistics_->append(row);
  });
}

void CpuExecutor::run(const Task& task) {
  timed(stage_of(task), [&] {
    std::visit(
        [this](const auto& specific) {
          if constexpr (requires { this->execute(specific); }) this->execute(specific);
        },
        task);
  });
}

void CpuExecutor::execute(const EncodeTask& task) {
  const Tensor target = resolve(task.target);
  const ptrdiff_t lanes = target.lanes;
  share_runs({{0, target.size.width}, task.rows}, [&](Range x, int y, int thread) {
    float* row = target.row(y);
    for (int channel = 0; channel < target.channels; channel += target.lanes) {
      std::fill_n(row + target.index(x.begin, channel), x.size() * lanes, 0.0F);
    }
    target.clear_margins(row, x, {0, target.blocks()});

    const Range image_x = x.shifted(task.origin.x).within({0, frame_.color.size.width});
    const int image_y = y + task.origin.y;
    if (image_x.empty() || image_y >= frame_.color.size.height) return;
    const Range counted = image_x.within(task.counted.x).shifted(-image_x.begin);
    RunBuffer rgb{};
    const auto encode = [&](const ImageView& image, const Coding& coding, float exposure, int index) {
      read_pixels(image, image_x, image_y, coding.is_signed, rgb.data());
      if (!counted.empty() && task.counted.y.contains(image_y)) {
        const auto values = std::span(rgb).subspan(size_t{3} * counted.begin, size_t{3} * counted.size());
        thread_censuses_[thread][index] += count_run(values, image.channels, coding, exposure);
      }
      if (coding.hdr) sanitise_infinities(image, image_x, image_y, rgb.data());
      kernels_.encode(coding, exposure, rgb.data(), image_x.size());
      const auto [red, green, blue] = rgb_pointers(target, row, x.begin, 3 * index);
      for (ptrdiff_t i = 0; i < image_x.size(); ++i) {
        red[i * lanes] = rgb[3 * i];
        green[i * lanes] = rgb[3 * i + 1];
        blue[i * lanes] = rgb[3 * i + 2];
      }
    };
    encode(frame_.color, coding_, exposure_, 0);
    if (frame_.albedo) encode(*frame_.albedo, kAlbedoGuideCoding, 1, 1);
    if (frame_.normal) encode(*frame_.normal, kNormalGuideCoding, 1, 2);
  });
}

void CpuExecutor::execute(const StepTask& task) {
  const PackedStep& packed = network_.steps()[task.step];
  Convolution convolution{
      .packed = &packed, .target = resolve(task.target), .rows = task.rows, .first_tile_row = task.first_tile_row};
  for (size_t i = 0; i < packed.sources.size(); ++i) convolution.sources[i] = resolve(task.sources[packed.sources[i]]);

  const Size tiles{divide_up(task.size.width, kTile), divide_up(task.rows.end - task.first_tile_row, kTile)};
  const Batches batches(tiles, packed.panels(), pool_.size());
  const size_t scratch_floats = scratch_.bytes() / pool_.size() / sizeof(float);
  pool_.for_each(batches.count(), [&](int i, int thread) {
    kernels_.convolve(convolution, batches[i], batches[i + 1], scratch_.floats() + thread * scratch_floats);
  });
  if (options_.calibrator != nullptr) show_result(task, *options_.calibrator);
}

void CpuExecutor::show_result(const StepTask& task, Calibrator& calibrator) {
  const Tensor result = resolve(task.target);
  const int shrink = task.size.width / result.size.width;  // 2 if the step pools
  pool_.for_each(calibrator.channels(task.step), [&](int channel, int /*thread*/) {
    for (int y = task.rows.begin / shrink; y < task.rows.end / shrink; ++y) {
      calibrator.add(task.step, channel, result.row(y) + result.index(0, channel), result.lanes, result.size.width);
    }
  });
}

void CpuExecutor::execute(const DecodeTask& task) {
  const Tensor source = resolve(task.source);
  const ptrdiff_t lanes = source.lanes;
  const ImageView image = task.held ? holding_view() : frame_.output;
  share_runs(task.rect, [&](Range x, int y, int /*thread*/) {
    const auto [red, green, blue] = rgb_pointers(source, source.row(y), x.begin, 0);
    RunBuffer rgb{};
    for (ptrdiff_t i = 0; i < x.size(); ++i) {
      rgb[3 * i] = red[i * lanes];
      rgb[3 * i + 1] = green[i * lanes];
      rgb[3 * i + 2] = blue[i * lanes];
    }
    kernels_.decode(coding_, exposure_, image.channels == 1, rgb.data(), x.size());
    write_pixels(image, x.shifted(task.destination.x - task.rect.x.begin), y + task.destination.y - task.rect.y.begin,
                 coding_.is_signed, rgb.data());
  });
}

void CpuExecutor::execute(const ReleaseTask& task) {
  const ImageView holding = holding_view();
  share_runs(task.rect, [&](Range x, int y, int /*thread*/) {
    RunBuffer rgb;
    read_pixels(holding, x, y, coding_.is_signed, rgb.data());
    write_pixels(frame_.output, x.shifted(task.destination.x - task.rect.x.begin),
                 y + task.destination.y - task.rect.y.begin, coding_.is_signed, rgb.data());
  });
}

void CpuExecutor::execute(const ClearTask& task) { std::memset(resolve(task.first), 0, task.bytes); }

void CpuExecutor::execute(const CopyTask& task) { std::memcpy(resolve(task.to), resolve(task.from), task.bytes); }

ImageView CpuExecutor::holding_view() const {
  return ImageView::packed(holding_->data(), plan_.holding, frame_.output.channels);
}

}  // namespace usp::cpu
