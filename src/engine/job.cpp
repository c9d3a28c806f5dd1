#include "engine/job.h"

#include <utility>

#include "base/error.h"

namespace usp {

Job::Job(std::shared_ptr<const LoadedModel> model, Plan plan)
    : model_(std::move(model)),
      plan_(std::move(plan)),
      schedule_(model_->program, plan_),
      executor_(model_->network->instantiate(plan_)) {
  for (const Step& step : model_->program.steps) total_work_ += schedule_.multiply_adds(step);
}

void Job::begin(const Frame& frame, std::optional<float> exposure, bool profile) {
  schedule_.restart();
  work_done_ = 0;
  needs_exposure_ = !exposure;
  executor_->begin(frame, exposure, profile);
}

void Job::run_slice(int rows, const Progress& progress) {
  if (std::exchange(needs_exposure_, false)) executor_->measure_exposure();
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

void Job::finish() { executor_->finish(); }

std::vector<LayerTime> Job::layer_times() const {
  const std::span<const double> seconds = executor_->stage_seconds();
  const std::vector<Step>& steps = model_->program.steps;
  std::vector<LayerTime> layers{{"exposure", seconds[kExposureStage]}, {"encode", seconds[kEncodeStage]}};
  for (size_t i = 0; i < steps.size(); ++i) {
    layers.push_back({steps[i].name, seconds[kFirstStepStage + i], schedule_.multiply_adds(steps[i])});
  }
  layers.push_back({"decode", seconds[kDecodeStage]});
  layers.push_back({"copies", seconds[kCopyStage]});
  return layers;
}

void report_progress(const Progress& progress, double fraction) {
  if (progress && !progress(fraction)) fail(Fault::kCancelled, "the run was cancelled");
}

}  // namespace usp
