#include "engine/job.h"

#include <utility>

#include "base/error.h"
#include "engine/model_choice.h"

namespace usp {
namespace {

std::string describe_inputs(int channels) {
  const char* images = channels == 3 ? "color alone" : channels == 6 ? "color and albedo" : "color, albedo and normal";
  return join(images, " (", channels, " channels)");
}

// The pixels of the output that a task writes.
Rect written_by(const Task& task) {
  const auto at = [](Point corner, Rect rect) { return rect.size().rect().shifted(corner); };
  if (const auto* decode = std::get_if<DecodeTask>(&task)) return at(decode->destination, decode->rect);
  if (const auto* filter = std::get_if<FilterTask>(&task)) return at(filter->destination, filter->rect);
  return {};
}

}  // namespace

void report_progress(const Progress& progress, double fraction) {
  if (progress && !progress(fraction)) fail(Fault::kCancelled, "the run was cancelled");
}

std::vector<std::pair<int, std::string>> stages_of(const Program& program) {
  std::vector<std::pair<int, std::string>> stages{{kExposureStage, "exposure"}, {kEncodeStage, "encode"}};
  for (int stage = kFirstStepStage; const Step& step : program.steps) stages.emplace_back(stage++, step.name);
  stages.emplace_back(kDecodeStage, program.family() == Family::kPyramid ? "filter" : "decode");
  stages.emplace_back(kCopyStage, "copies");
  return stages;
}

Frame frame_for(const Program& program, Frame frame) {
  if (program.family() == Family::kPyramid) {
    if (pyramid_takes(frame.kind)) return frame;
    fail(Fault::kBadModel, "the weights are of Unspeckle's own family, which denoises only color and plain lightmaps");
  }
  if (!frame.layers.empty())
    fail(Fault::kBadModel, "only Unspeckle's own networks take layers that share their weights");
  frame.coverage.reset();
  if (frame.normal && !frame.albedo) frame.albedo = neutral_albedo(frame.color.size);
  const int taken = program.tensors[0].channels, given = 3 * (1 + static_cast<int>(guides_of(frame)));
  if (taken != given) {
    fail(Fault::kBadModel, "the weights take ", describe_inputs(taken), ", but were given ", describe_inputs(given));
  }
  return frame;
}

Job::Planned::Planned(const Job& job, const PlanRequest& asked)
    : request(asked),
      plan(job.network_.plan(job.program_, asked, job.tallest_band_)),
      schedule(job.program_, plan),
      executor(job.network_.instantiate(plan)) {
  for (const Step& step : job.program_.steps) work += schedule.multiply_adds(step);
}

void Job::prepare(const Request& request, uint64_t memory_limit, RunOptions options) {
  const Frame frame = frame_for(program_, request.frame);
  const uint64_t spent = request.reserved_bytes + network_.fixed_bytes(frame.color.size);
  const PlanRequest asked{.image = frame.color.size,
                          .region = request.wanted(),
                          .memory_limit = memory_limit - std::min(memory_limit, spent),
                          .aliasing = frame.aliasing(),
                          .staging = network_.staging_needs(frame),
                          .layers = static_cast<int>(frame.layers.size())};
  if (!planned_ || planned_->request != asked) {
    planned_.reset();  // first, so that the two never add up
    planned_ = std::make_unique<Planned>(*this, asked);
  }

  planned_->schedule.restart();
  options.exposure = request.known_exposure();
  options.cuda_stream = request.cuda_stream;
  counted_ = request.counted.value_or(asked.region);
  work_done_ = work_in_flight_ = 0;
  slices_ = finished_rows_ = 0;
  needs_reduction_ = options.needs_reduction();
  executor().begin(frame, options);
}

// The first band is prepared while the device finishes the slice before, and each later one while it runs the last.
void Job::run_slice(int rows, const Progress& progress) {
  if (std::exchange(needs_reduction_, false)) executor().reduce_image();
  const uint64_t work_before = work_done_;
  const int bands = std::max(rows - 1, 0) / plan().band_rows + 1;
  for (int i = 0; i < bands && !done(); ++i) {
    run_band(rows / bands, progress);
    if (i == 0 && slices_ > 0) await_slice();
    executor().submit();
    work_in_flight_ = work_done_ - work_before;
  }
  ++slices_;
}

double Job::work_per_row() const {
  const double rows = 1.0 * plan().columns[0].domain.y.size() * static_cast<double>(plan().columns.size());
  return static_cast<double>(total_work()) / rows;
}

void Job::await_slice() {
  const double seconds = executor().wait();
  if (pacer_ != nullptr) pacer_->record(std::exchange(work_in_flight_, 0), seconds);
}

void Job::run_band(int rows, const Progress& progress) {
  for (const Task& task : planned_->schedule.next_band(rows)) {
    if (const auto* encode = std::get_if<EncodeTask>(&task)) {
      EncodeTask narrowed = *encode;
      narrowed.counted = overlap(encode->counted, counted_);
      executor().run(narrowed);
      continue;
    }
    executor().run(task);
    if (const auto* step = std::get_if<StepTask>(&task)) {
      work_done_ += program_.steps[step->step].multiply_adds(uint64_t{1} * step->size.width * step->rows.size());
      // The output is still to be written after the last step, and 1 means that it is complete.
      constexpr double kBeforeOutput = 0.999;
      report_progress(progress, kBeforeOutput * static_cast<double>(work_done_) / static_cast<double>(total_work()));
    }
    const Rect written = written_by(task);
    if (!written.empty() && plan().holding_bytes() == 0 && written.x.begin == plan().columns.back().output.x.begin) {
      finished_rows_ = written.y.end;
    }
  }
}

void Job::finish() {
  await_slice();
  results_ = executor().finish();
}

Results Job::results() const {
  Results results = results_;
  executor().complete(results);
  return results;
}

std::vector<LayerTime> Job::layer_times() const {
  std::vector<LayerTime> layers;
  for (const auto& [stage, name] : stages_of(program_)) {
    const bool is_step = stage >= kFirstStepStage;
    layers.push_back({name, results_.stage_seconds[stage],
                      is_step ? planned_->schedule.multiply_adds(program_.steps[stage - kFirstStepStage]) : 0});
  }
  return layers;
}

}  // namespace usp
