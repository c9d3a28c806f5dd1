#include "engine/job.h"

#include <utility>

#include "base/error.h"

namespace usp {

Job::Job(std::shared_ptr<const LoadedModel> model, Plan plan, Pacer* pacer)
    : model_(std::move(model)),
      plan_(std::move(plan)),
      schedule_(model_->program, plan_),
      executor_(model_->network->instantiate(plan_)),
      pacer_(pacer) {
  for (const Step& step : model_->program.steps) total_work_ += schedule_.multiply_adds(step);
}

void Job::begin(const Frame& frame, const RunOptions& options) {
  schedule_.restart();
  work_done_ = work_in_flight_ = 0;
  slices_ = 0;
  needs_reduction_ = options.needs_reduction();
  executor_->begin(frame, options);
}

// The first band is prepared while the device finishes the slice before, and each later one while it runs the last.
void Job::run_slice(int rows, const Progress& progress) {
  if (std::exchange(needs_reduction_, false)) executor_->reduce_image();
  const uint64_t work_before = work_done_;
  const int bands = std::max(rows - 1, 0) / plan_.band_rows + 1;
  for (int i = 0; i < bands && !done(); ++i) {
    run_band(rows / bands, progress);
    if (i == 0 && slices_ > 0) await_slice();
    executor_->submit();
    work_in_flight_ = work_done_ - work_before;
  }
  ++slices_;
}

int Job::paced_rows() const {
  if (pacer_ == nullptr) return plan_.band_rows;
  const double rows = 1.0 * plan_.columns[0].domain.y.size() * static_cast<double>(plan_.columns.size());
  return pacer_->rows(static_cast<double>(total_work_) / rows);
}

void Job::await_slice() {
  const double seconds = executor_->wait();
  if (pacer_ != nullptr) pacer_->record(std::exchange(work_in_flight_, 0), seconds);
}

void Job::run_band(int rows, const Progress& progress) {
  for (const Task& task : schedule_.next_band(rows)) {
    executor_->run(task);
    if (const auto* step = std::get_if<StepTask>(&task)) {
      work_done_ += model_->program.steps[step->step].multiply_adds(uint64_t{1} * step->size.width * step->rows.size());
      // The last decode is still to come after the last step, and 1 means that the output is complete.
      constexpr double kBeforeDecode = 0.999;
      report_progress(progress, kBeforeDecode * static_cast<double>(work_done_) / static_cast<double>(total_work_));
    }
  }
}

void Job::finish() {
  await_slice();
  results_ = executor_->finish();
}

Results Job::results() const {
  Results results = results_;
  executor_->complete(results);
  return results;
}

std::vector<LayerTime> Job::layer_times() const {
  const std::span<const double> seconds = results_.stage_seconds;
  const std::vector<Step>& steps = model_->program.steps;
  std::vector<LayerTime> layers{{"exposure", seconds[kExposureStage]}, {"encode", seconds[kEncodeStage]}};
  for (size_t i = 0; i < steps.size(); ++i) {
    layers.push_back({steps[i].name, seconds[kFirstStepStage + i], schedule_.multiply_adds(steps[i])});
  }
  layers.push_back({plan_.pyramid ? "filter" : "decode", seconds[kDecodeStage]});
  layers.push_back({"copies", seconds[kCopyStage]});
  return layers;
}

void report_progress(const Progress& progress, double fraction) {
  if (progress && !progress(fraction)) fail(Fault::kCancelled, "the run was cancelled");
}

}  // namespace usp
