// One plan with its memory, run for one frame at a time: begin, any number of slices, finish.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/device.h"
#include "plan/schedule.h"

namespace usp {

// Takes the fraction that is done, and returns false to cancel. May be empty.
using Progress = std::function<bool(double)>;

struct LayerTime {
  std::string name;
  double seconds = 0;
  uint64_t multiply_adds = 0;
};

class Job {
 public:
  Job(std::shared_ptr<const LoadedModel> model, Plan plan);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // With no exposure given, the first slice measures it. A run that is not finished may simply be begun again.
  void begin(const Frame& frame, std::optional<float> exposure, bool profile);
  [[nodiscard]] bool done() const { return schedule_.done(); }
  // Advances by about `rows` rows (see Schedule::next_band), reporting after each step. Throws if cancelled.
  void run_slice(int rows, const Progress& progress);
  // Returns when the pixels are no longer in use, whether or not all slices ran.
  void finish();

  [[nodiscard]] const LoadedModel& model() const { return *model_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] uint64_t bytes() const { return model_->network->fixed_bytes() + plan_.bytes(); }
  [[nodiscard]] uint64_t multiply_adds() const { return total_work_; }

  // After finish().
  [[nodiscard]] float exposure() const { return executor_->exposure(); }
  [[nodiscard]] std::vector<LayerTime> layer_times() const;

 private:
  std::shared_ptr<const LoadedModel> model_;
  Plan plan_;
  Schedule schedule_;
  std::unique_ptr<Executor> executor_;
  uint64_t total_work_ = 0, work_done_ = 0;
  bool needs_exposure_ = false;
};

// Throws if the callback says to stop.
void report_progress(const Progress& progress, double fraction);

}  // namespace usp
