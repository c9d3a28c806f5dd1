// Runs one network over one frame at a time: prepare, any number of slices, finish. It keeps its plan and that plan's
// memory while frames stay alike. It waits only where its Executor does, so it also runs in a browser.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "engine/request.h"
#include "plan/pacer.h"
#include "plan/schedule.h"

namespace usp {

// Takes the fraction that is done, and returns false to cancel. May be empty.
using Progress = std::function<bool(double)>;

// Throws if the callback says to stop.
void report_progress(const Progress& progress, double fraction);

// All zeros if there is none.
inline Rect overlap(Rect a, Rect b) {
  const Rect both{a.x.within(b.x), a.y.within(b.y)};
  return both.empty() ? Rect{} : both;
}

struct LayerTime {
  std::string name;
  double seconds = 0;
  uint64_t multiply_adds = 0;
};

// The stages that a program has, in the order in which they run, with their names.
std::vector<std::pair<int, std::string>> stages_of(const Program& program);

// The frame as the program reads it, which for OIDN's networks has no coverage and may have a stand-in for the albedo.
// Throws unless the program takes such a frame.
Frame frame_for(const Program& program, Frame frame);

// A back end counts negative light as clamped, but our networks carry it.
inline FrameCensus reported(FrameCensus census, Family family, Kind kind) {
  if (family == Family::kPyramid && coding_for(kind).hdr) census[0].clamped = 0;
  return census;
}

class Job {
 public:
  // All three outlive it. The pacer learns from each slice.
  Job(const Program& program, const Network& network, Pacer* pacer = nullptr, std::optional<int> tallest_band = {})
      : program_(program), network_(network), pacer_(pacer), tallest_band_(tallest_band) {}

  // Allocates all that the request needs, which is valid and not empty. The limit is on weights and working memory.
  // Of the options, the request decides the exposure and the stream. An unfinished run is simply given up.
  void prepare(const Request& request, uint64_t memory_limit, RunOptions options = {});
  // Frees the working memory.
  void release() { planned_.reset(); }

  // Advances by about `rows` rows, in one band or several, reporting after each step. It starts once the slice before
  // is done, and may return while the device is still at work. Throws if cancelled.
  void run_slice(int rows, const Progress& progress);
  // Both return when the pixels are no longer in use: after the last slice, or in place of the rest.
  void finish();
  void abandon() { planned_->executor->abandon(); }

  // What the device has been measured to do in a slice; one band if it needs no pacing.
  [[nodiscard]] int paced_rows() const { return pacer_ != nullptr ? pacer_->rows(work_per_row()) : plan().band_rows; }
  [[nodiscard]] bool done() const { return planned_->schedule.done(); }
  // Of the output, from the top, that need no further slice.
  [[nodiscard]] int finished_rows() const { return done() ? plan().image.height : finished_rows_; }
  // Work is counted in multiply-adds.
  [[nodiscard]] uint64_t work_done() const { return work_done_; }
  [[nodiscard]] uint64_t total_work() const { return planned_->work; }
  [[nodiscard]] double work_per_row() const;

  [[nodiscard]] const Plan& plan() const { return planned_->plan; }
  [[nodiscard]] Executor& executor() const { return *planned_->executor; }
  [[nodiscard]] uint64_t bytes() const { return network_.fixed_bytes(plan().image) + plan().bytes(); }

  // After finish().
  [[nodiscard]] Results results() const;
  [[nodiscard]] int slices() const { return slices_; }
  [[nodiscard]] std::vector<LayerTime> layer_times() const;

 private:
  struct Planned {
    Planned(const Job& job, const PlanRequest& asked);

    PlanRequest request;
    Plan plan;
    Schedule schedule;
    std::unique_ptr<Executor> executor;
    uint64_t work = 0;
  };

  void run_band(int rows, const Progress& progress);
  void await_slice();

  const Program& program_;
  const Network& network_;
  Pacer* pacer_;
  std::optional<int> tallest_band_;
  std::unique_ptr<Planned> planned_;

  // Of the frame.
  Rect counted_;
  uint64_t work_done_ = 0, work_in_flight_ = 0;
  bool needs_reduction_ = false;
  int slices_ = 0, finished_rows_ = 0;
  Results results_;
};

}  // namespace usp
