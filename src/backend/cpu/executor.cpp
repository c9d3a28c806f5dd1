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

constexpr int kBlockRun = kMaxRun / 2;

// The 2x2 blocks that these pixels touch, from the start of a span on.
Rect blocks_under(Rect pixels) {
  return {{round_down(pixels.x.begin / 2, kSpan), divide_up(pixels.x.end, 2)},
          {pixels.y.begin / 2, divide_up(pixels.y.end, 2)}};
}

}  // namespace

CpuExecutor::CpuExecutor(const CpuNetwork& network, const Plan& plan)
    : network_(network),
      plan_(plan),
      kernels_(network.machine().kernels),
      pyramid_kernels_(network.machine().pyramid_kernels),
      pool_(network.machine().pool),
      scratch_(network.machine().ledger, network.scratch_bytes()),
      bin_rows_(exposure_bin_count(plan.image.height)),
      bin_row_statistics_(bin_rows_.size()),
      stage_seconds_(kFirstStepStage + network.steps().size()),
      thread_censuses_(pool_.size()),
      destinations_(1 + plan.layers) {
  planes_.reserve(pyramid_channels(plan.layers));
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
void CpuExecutor::share_runs(Rect rect, int length, const auto& work) {
  const int height = rect.y.size();
  pool_.for_each(divide_up(rect.x.size(), length) * height, [&](int item, int thread) {
    work(Range{0, length}.shifted(rect.x.begin + item / height * length).within(rect.x), rect.y.begin + item % height,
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

  planes_.assign({kAlbedoPlane, kAlbedoPlane + 1, kAlbedoPlane + 2});
  for (int image = 0; image < frame.filtered_images(); ++image) {
    for (int c = 0; c < frame.filtered_image(image).input.channels; ++c) planes_.push_back(first_plane_of(image) + c);
  }
  std::ranges::sort(planes_);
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
  timed(stage_of(task), [&] { std::visit([this](const auto& specific) { this->execute(specific); }, task); });
}

void CpuExecutor::execute(const EncodeTask& task) {
  if (!plan_.pyramid) return encode_direct(task);
  const PyramidRun run = pyramid_run();
  share_runs({{0, task.target.size.width}, task.rows}, kBlockRun,
             [&](Range x, int y, int thread) { pyramid_kernels_.pack(run, task, x, y, thread_censuses_[thread]); });
}

void CpuExecutor::encode_direct(const EncodeTask& task) {
  const Tensor target = resolve(task.target);
  const ptrdiff_t lanes = target.lanes;
  share_runs({{0, target.size.width}, task.rows}, kMaxRun, [&](Range x, int y, int thread) {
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
  Convolution convolution{.packed = &packed,
                          .target = resolve(task.target),
                          .unpooled = resolve(task.unpooled),
                          .rows = task.rows,
                          .first_tile_row = task.first_tile_row};
  for (size_t i = 0; i < packed.sources.size(); ++i) convolution.sources[i] = resolve(task.sources[packed.sources[i]]);

  const Size tiles{divide_up(task.size.width, kTile), divide_up(task.rows.end - task.first_tile_row, kTile)};
  const Batches batches(tiles, packed.panels(), pool_.size());
  pool_.for_each(batches.count(), [&](int i, int thread) {
    kernels_.convolve(convolution, batches[i], batches[i + 1], scratch_of(thread));
  });
  if (options_.calibrator != nullptr) show_result(task, *options_.calibrator);
}

void CpuExecutor::show_result(const StepTask& task, Calibrator& calibrator) {
  const Tensor result = resolve(network_.steps()[task.step].step->unpooled ? task.unpooled : task.target);
  const int shrink = task.size.width / result.size.width;  // 2 if the step pools
  pool_.for_each(calibrator.channels(task.step), [&](int channel, int /*thread*/) {
    for (int y = task.rows.begin / shrink; y < task.rows.end / shrink; ++y) {
      calibrator.add(task.step, channel, result.row(y) + result.index(0, channel), result.lanes, result.size.width);
    }
  });
}

void CpuExecutor::execute(const PoolTask& task) {
  const PyramidRun run = pyramid_run();
  for (int level = 1; level < kPyramidLevels; ++level) {
    const Rect pixels{{0, task.values[level].size.width}, {task.rows.begin >> level, task.rows.end >> level}};
    share_runs(pixels, kBlockRun,
               [&](Range x, int y, int thread) { pyramid_kernels_.pool(run, task, level, x, y, scratch_of(thread)); });
  }
}

void CpuExecutor::execute(const BlendTask& task) {
  const PyramidRun run = pyramid_run();
  share_runs(blocks_under({{0, task.target.size.width}, task.rows}), kBlockRun,
             [&](Range x, int y, int /*thread*/) { pyramid_kernels_.blend(run, task, x, y); });
}

void CpuExecutor::execute(const FilterTask& task) {
  for (int image = 0; image < frame_.filtered_images(); ++image)
    destinations_[image] = task.held ? holding_view(image) : frame_.filtered_image(image).output;
  const PyramidRun run = pyramid_run();
  share_runs(blocks_under(task.rect), kBlockRun, [&](Range x, int y, int thread) {
    pyramid_kernels_.filter(run, task, destinations_, x, y, scratch_of(thread));
  });
}

void CpuExecutor::execute(const DecodeTask& task) {
  const Tensor source = resolve(task.source);
  const ptrdiff_t lanes = source.lanes;
  const ImageView image = task.held ? holding_view(0) : frame_.output;
  share_runs(task.rect, kMaxRun, [&](Range x, int y, int /*thread*/) {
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
  const ImageView holding = holding_view(task.image), output = frame_.filtered_image(task.image).output;
  share_runs(task.rect, kMaxRun, [&](Range x, int y, int /*thread*/) {
    RunBuffer rgb;
    read_pixels(holding, x, y, coding_.is_signed, rgb.data());
    write_pixels(output, x.shifted(task.destination.x - task.rect.x.begin), y + task.destination.y - task.rect.y.begin,
                 coding_.is_signed, rgb.data());
  });
}

void CpuExecutor::execute(const ClearTask& task) { std::memset(resolve(task.first), 0, task.bytes); }

void CpuExecutor::execute(const CopyTask& task) { std::memcpy(resolve(task.to), resolve(task.from), task.bytes); }

float* CpuExecutor::scratch_of(int thread) const {
  return scratch_.floats() + thread * (scratch_.bytes() / pool_.size() / sizeof(float));
}

PyramidRun CpuExecutor::pyramid_run() const {
  return {&frame_, coding_, exposure_, &network_.heads(), slots_.data(), planes_};
}

ImageView CpuExecutor::holding_view(int filtered_image) const {
  return ImageView::packed(holding_->data() + plan_.holding_offset(filtered_image), plan_.holding,
                           frame_.filtered_image(filtered_image).output.channels);
}

}  // namespace usp::cpu
