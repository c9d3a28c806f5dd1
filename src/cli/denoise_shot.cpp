#include "cli/denoise_shot.h"

#include <chrono>
#include <cmath>
#include <deque>
#include <future>
#include <set>

#include "cli/file_job.h"
#include "cli/neighbours.h"
#include "files/sequence.h"

namespace usp::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Job = std::unique_ptr<FileJob>;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

std::string duration_text(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return join(whole, " s");
  return whole < 3600 ? join(whole / 60, " min ", whole % 60, " s")
                      : join(whole / 3600, " h ", whole / 60 % 60, " min");
}

// Returns why `work` failed, or nothing. A fault that is not one frame's own passes through.
std::optional<std::string> failure_of(const auto& work) {
  try {
    work();
    return {};
  } catch (const Error& error) {
    return error.what();
  } catch (const unspeckle::Error& error) {
    if (error.status() != UNSPECKLE_ERROR_INVALID_ARGUMENT && error.status() != UNSPECKLE_ERROR_OUT_OF_MEMORY) throw;
    return error.what();
  } catch (const std::bad_alloc&) {
    return "there is not enough memory";
  }
}

class ShotRun {
 public:
  ShotRun(const ShotNames& names, Denoisers& denoisers, Observer& observer)
      : denoisers_(denoisers),
        observer_(observer),
        radius_(denoisers.options().temporal ? UNSPECKLE_WINDOW_RADIUS : 0),
        judges_neighbours_(radius_ > 0 && !names.is_part),
        frames_(list_frames(names, radius_)) {
    prepare_outputs();
    if (!names.frames) note_steps();
    if (names.skip_existing) skip_finished();
    drop_needless_neighbours();
    if (judges_neighbours_) warn(find_lonely_frames(numbers()));
  }

  ShotReport run() {
    denoisers_.start_shot();
    work_start_ = Clock::now();
    std::future<Job> reading = start_reading(0);
    for (; next_ < frames_.size(); ++next_) {
      const ShotFrame& frame = frames_[next_];
      Job job;
      attempt(frame, [&] { job = reading.get(); });
      reading = start_reading(next_ + 1);
      if (job) take(frame, std::move(job));
      if (!observer_.progress(fraction_at(1)))
        throw unspeckle::Error(UNSPECKLE_ERROR_CANCELLED, "the run was cancelled");
    }
    denoise_waiting(INT32_MAX);
    finish_writing();

    std::sort(report_.frames.begin(), report_.frames.end(),
              [](const auto& a, const auto& b) { return a.number < b.number; });
    if (judges_neighbours_) warn_of_lost_neighbours();
    report_.device = describe(denoisers_.device());
    report_.seconds = seconds_since(start_);
    observer_.note(fmt::format("wrote {} of {} frames in {} on {}", report_.numbers_of(FrameStatus::kWritten).size(),
                               report_.frames.size(), duration_text(report_.seconds), report_.device));
    return std::move(report_);
  }

 private:
  struct Waiting {
    const ShotFrame* frame;
    Job job;
  };

  void prepare_outputs() const {
    std::vector<files::Path> outputs;
    for (const ShotFrame& frame : frames_) {
      if (frame.is_wanted && !frame.output.empty()) outputs.push_back(frame.output);
    }
    if (!outputs.empty()) files::prepare_folder_for(outputs);
  }

  void note_steps() {
    std::vector<int> numbers;
    for (const ShotFrame& frame : frames_) {
      if (frame.is_wanted) numbers.push_back(frame.number);
    }
    if (numbers.size() < 3 || numbers[1] - numbers[0] == 1) return;
    const int step = numbers[1] - numbers[0];
    if (std::adjacent_find(numbers.begin(), numbers.end(), [&](int a, int b) { return b - a != step; }) !=
        numbers.end())
      return;
    say({join("the frames go in steps of ", step, ", so those between are not taken for missing"), MessageKind::kNote});
  }

  void skip_finished() {
    for (ShotFrame& frame : frames_) {
      if (!frame.is_wanted || !files::is_whole_image(frame.output, denoisers_.file_threads())) continue;
      frame.is_wanted = false;
      record(frame, FrameStatus::kSkipped);
    }
    const std::vector<int> skipped = report_.numbers_of(FrameStatus::kSkipped);
    if (!skipped.empty()) observer_.note("already done: " + files::format_frames(skipped));
  }

  void drop_needless_neighbours() {
    std::set<int> wanted;
    for (const ShotFrame& frame : frames_) {
      if (frame.is_wanted) wanted.insert(frame.number);
    }
    wanted_count_ = wanted.size();
    std::erase_if(frames_, [&](const ShotFrame& frame) {
      if (frame.is_wanted) return false;
      const auto nearest = wanted.lower_bound(frame.number - radius_);
      std::error_code ignored;
      return nearest == wanted.end() || *nearest > frame.number + radius_ || !fs::exists(frame.input, ignored);
    });
  }

  [[nodiscard]] std::set<int> numbers() const {
    std::set<int> numbers;
    for (const ShotFrame& frame : frames_) numbers.insert(frame.number);
    return numbers;
  }

  void warn_of_lost_neighbours() {
    Neighbours neighbours;
    for (const FrameReport& frame : report_.frames) {
      if (frame.neighbours) neighbours[frame.number] = *frame.neighbours;
    }
    warn(find_lost_neighbours(numbers(), neighbours));
  }

  [[nodiscard]] std::vector<int> neighbours_of(int number) const {
    std::vector<int> found(in_window_.lower_bound(number - radius_), in_window_.upper_bound(number + radius_));
    std::erase(found, number);
    return found;
  }

  [[nodiscard]] std::future<Job> start_reading(size_t index) const {
    if (index >= frames_.size()) return {};
    return std::async(std::launch::async, [this, &frame = frames_[index]] {
      if (frame.input.empty()) files::refuse("it is not among the inputs");
      auto job = std::make_unique<FileJob>(frame.input, frame.output, frame.number, denoisers_.options(),
                                           denoisers_.file_threads());
      job->read();
      return job;
    });
  }

  void take(const ShotFrame& frame, Job job) {
    job->make_denoisers(denoisers_);
    pass_on_messages(*job);
    if (radius_ > 0) {
      if (std::exchange(last_window_, job->window()).value_or(job->window()) != job->window()) {
        say({"the data window changes from frame to frame, and --temporal needs one that stays",
             MessageKind::kWarning});
      }
      denoise_waiting(frame.number - radius_ - 1);  // after a gap, adding would push their neighbours out
      if (!attempt(frame, [&] { job->add_to_window(denoisers_, progress()); })) return;
      in_window_.insert(frame.number);
    }
    if (frame.is_wanted) waiting_.push_back({&frame, std::move(job)});
    denoise_waiting(frame.number - radius_);
  }

  void denoise_waiting(int last_number) {
    while (!waiting_.empty() && waiting_.front().frame->number <= last_number) {
      Waiting done = std::move(waiting_.front());
      waiting_.pop_front();
      if (!attempt(*done.frame, [&] { done.job->denoise(denoisers_, progress()); })) continue;
      finish_writing();
      written_ = std::move(done);
      writing_ = std::async(std::launch::async, [job = written_.job.get()] { job->write(); });
    }
  }

  void finish_writing() {
    if (!writing_.valid()) return;
    if (attempt(*written_.frame, [&] { writing_.get(); })) {
      pass_on_messages(*written_.job);
      FrameReport& frame = record(*written_.frame, FrameStatus::kWritten);
      frame.input_scale = written_.job->report().run.input_scale;
      frame.seconds = written_.job->report().run.seconds;
      if (radius_ > 0) frame.neighbours = neighbours_of(frame.number);
      ++settled_count_;
      const double left = seconds_since(work_start_) * (1 - shown_) / shown_;
      observer_.note(fmt::format("wrote {} ({} of {}{})", files::quote_path(frame.output), settled_count_,
                                 wanted_count_, shown_ < 1 ? ", " + duration_text(left) + " left" : ""));
    }
    written_.job.reset();
  }

  // Returns whether it succeeded.
  bool attempt(const ShotFrame& frame, const auto& work) {
    const std::optional<std::string> failure = failure_of(work);
    if (failure && frame.is_wanted) {
      ++settled_count_;
      record(frame, FrameStatus::kFailed).error = *failure;
      observer_.error(join("frame ", frame.number, ": ", *failure));
    } else if (failure) {
      say({join("frame ", frame.number, " cannot serve as a neighbour: ", *failure), MessageKind::kWarning});
    }
    return !failure;
  }

  FrameReport& record(const ShotFrame& frame, FrameStatus status) {
    return report_.frames.emplace_back(FrameReport{frame.number, frame.input, frame.output, status});
  }

  // Neighbours cost as much to denoise as any frame. Blending is a second, short run, which must not move it back.
  double fraction_at(double of_frame) {
    const auto count = static_cast<double>(frames_.size());
    return shown_ = std::clamp((static_cast<double>(next_) + of_frame) / count, shown_, 1.0);
  }

  FileJob::Progress progress() {
    return [this](double fraction) { return observer_.progress(fraction_at(fraction)); };
  }

  void pass_on_messages(FileJob& job) {
    const bool is_first = report_.picks.empty();
    if (is_first) report_.picks = job.report().picks;
    for (const Message& message : job.take_messages()) {
      if (is_first || message.kind != MessageKind::kPick) say(message);
    }
  }

  void warn(const std::optional<std::string>& warning) {
    if (warning) say({*warning, MessageKind::kWarning});
  }

  // Each note and warning once.
  void say(const Message& message) {
    if (message.kind != MessageKind::kPick) {
      std::vector<std::string>& said = message.kind == MessageKind::kNote ? report_.notes : report_.warnings;
      if (!said_.insert(message.text).second) return;
      said.push_back(message.text);
    }
    tell(observer_, message);
  }

  Denoisers& denoisers_;
  Observer& observer_;
  int radius_;
  bool judges_neighbours_;
  Clock::time_point start_ = Clock::now(), work_start_;
  std::vector<ShotFrame> frames_;  // all that are read
  size_t next_ = 0;                // among them
  size_t wanted_count_ = 0, settled_count_ = 0;
  double shown_ = 0;
  std::optional<Rect> last_window_;
  std::set<int> in_window_;  // at any time
  ShotReport report_;
  std::set<std::string> said_;

  std::deque<Waiting> waiting_;  // for the frames after them
  Waiting written_{};
  std::future<void> writing_;  // last, so that it is waited for before its job goes
};

}  // namespace

std::vector<int> ShotReport::numbers_of(FrameStatus status) const {
  std::vector<int> numbers;
  for (const FrameReport& frame : frames) {
    if (frame.status == status) numbers.push_back(frame.number);
  }
  return numbers;
}

std::string ShotReport::failure() const {
  const std::vector<int> failed = numbers_of(FrameStatus::kFailed);
  return failed.empty() ? ""
                        : join(failed.size(), " of ", frames.size(), " frames failed: ", files::format_frames(failed));
}

ShotReport denoise_shot(const ShotNames& names, Denoisers& denoisers, Observer& observer) {
  return ShotRun(names, denoisers, observer).run();
}

}  // namespace usp::cli
