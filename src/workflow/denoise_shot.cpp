#include "workflow/denoise_shot.h"

#include <chrono>
#include <cmath>
#include <deque>
#include <future>
#include <set>

#include "workflow/file_job.h"
#include "workflow/frame_inputs.h"
#include "workflow/preflight.h"
#include "workflow/recording.h"
#include "workflow/run_plan.h"
#include "workflow/shot_log.h"

namespace usp::workflow {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

std::string duration_text(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return join(whole, " s");
  return whole < 3600 ? join(whole / 60, " min ", whole % 60, " s")
                      : join(whole / 3600, " h ", whole / 60 % 60, " min");
}

class ShotRun {
 public:
  ShotRun(const ShotNames& names, Denoisers& denoisers, Observer& observer)
      : denoisers_(denoisers),
        observer_(observer),
        log_(observer),
        radius_(denoisers.options().radius()),
        is_part_(names.part.has_value()) {
    if (denoisers.options().profile) throw UsageError(kProfileTakesOneFile);
    Messages messages;
    sequences_ = plan_run(names, denoisers.options(), messages);
    for (const Message& message : messages.take()) log_.say(message);
    log_.add_all(preflight(sequences_, names.skip_existing, denoisers, fingerprints_));
    announce_resuming();
    list_turns();
  }

  ShotReport run() {
    work_start_ = Clock::now();
    try {
      take_turns();
    } catch (const std::exception& error) {
      const std::optional<std::string> warning = denoisers_.fall_back_to_cpu(error);
      if (!warning) throw;
      log_.say({*warning, MessageKind::kWarning});
      start_over();
      take_turns();
    }
    finish_writing();
    log_.finish();

    ShotReport& report = log_.report();
    if (!is_part_) {
      for (const Message& message : conclude(report.frames)) log_.say(message);
    }
    report.device = describe(denoisers_.device());
    report.seconds = seconds_since(start_);
    observer_.note(fmt::format("wrote {} of {} frames in {} on {}", written_count_, count_frames(report.frames),
                               duration_text(report.seconds), report.device));
    return std::move(report);
  }

 private:
  // A frame that is to be read: for its own sake, or as a neighbour.
  struct Turn {
    const Sequence* sequence = nullptr;
    const ShotFrame* frame = nullptr;
  };

  struct Work : Turn {
    FrameInputs inputs;
    std::unique_ptr<FileJob> job;
    std::optional<Failure> failure;  // of reading
    std::vector<int> missing_neighbours;
  };

  // What is known of the frames of the current sequence, for those around them.
  struct Neighbour {
    Record::Fields digests;
    bool is_in_window = false;
  };

  void announce_resuming() {
    const std::vector<FrameReport> skipped = with_status(log_.report().frames, FrameStatus::kSkipped);
    if (!skipped.empty()) observer_.note("already done: " + name_frames(skipped));
    std::vector<FrameReport> stale;
    for (const Sequence& sequence : sequences_) {
      for (const ShotFrame& frame : sequence.frames) {
        if (frame.is_wanted) stale.push_back(report_on(frame, sequence, FrameStatus::kWritten));
      }
    }
    for (const std::string& line : describe_reasons(stale)) observer_.note(line);
  }

  void list_turns() {
    for (const Sequence& sequence : sequences_) {
      for (const ShotFrame& frame : sequence.frames) {
        bool is_needed = frame.is_wanted;
        for (const int way : {-1, 1}) {
          for (int reach = 1; reach <= radius_ && !is_needed; ++reach) {
            const ShotFrame* other = sequence.find(frame.number + way * reach);
            if (other == nullptr) break;
            is_needed = other->is_wanted;
          }
        }
        if (is_needed) turns_.push_back({&sequence, &frame});
        if (frame.is_wanted) ++wanted_count_;
      }
    }
  }

  void take_turns() {
    std::future<Work> reading = start_reading(0);
    for (; next_ < turns_.size(); ++next_) {
      Work work = reading.get();
      reading = start_reading(next_ + 1);
      take(std::move(work));
      if (!observer_.progress(fraction_at(1)))
        throw unspeckle::Error(UNSPECKLE_ERROR_CANCELLED, "the run was cancelled");
    }
    denoise_waiting(INT32_MAX);
  }

  // With the frames that are not settled. Their neighbours were on the device, so those are read again too.
  void start_over() {
    finish_writing();
    waiting_.clear();
    sequence_ = nullptr;
    for (Sequence& sequence : sequences_) {
      for (ShotFrame& frame : sequence.frames) frame.is_wanted &= !settled_.contains(&frame);
    }
    turns_.clear();
    next_ = 0;
    wanted_count_ = settled_.size();
    shown_before_ = shown_;
    list_turns();
  }

  [[nodiscard]] std::future<Work> start_reading(size_t index) {
    if (index >= turns_.size()) return {};
    return std::async(std::launch::async, [this, turn = turns_[index]] {
      const DenoiseOptions& options = denoisers_.options();
      Work work{turn, FrameInputs(turn.frame->input, turn.frame->number, options.selection, fingerprints_)};
      work.failure = failure_of([&] {
        work.job = std::make_unique<FileJob>(*turn.frame, options, denoisers_.file_threads());
        work.job->read();
      });
      // Otherwise the check before the output is replaced is soon enough.
      if (work.failure || radius_ > 0) {
        if (const std::optional<std::string> change = work.inputs.find_change()) work.failure = {*change, true};
      }
      return work;
    });
  }

  void take(Work work) {
    const int number = work.frame->number;
    if (work.sequence != sequence_) start_sequence(*work.sequence);
    denoise_waiting(number - radius_ - 1);  // after a gap, adding would push their neighbours out
    if (!work.failure) {
      work.job->make_denoisers(denoisers_);
      pass_on_messages(*work.job);
      if (radius_ > 0) work.failure = add_to_window(*work.job);
    }
    Neighbour& known = neighbours_[number] = {work.inputs.digests(), !work.failure};
    // A record with this frame's digest would pass for up to date, though the next try may well succeed.
    if (work.failure && work.failure->may_pass && known.digests[Record::kImage] != kMissing)
      known.digests[Record::kImage] = kUnreadable;

    if (work.failure) {
      give_up(work, *work.failure);
    } else if (work.frame->is_wanted) {
      waiting_.push_back(std::move(work));
    }
    denoise_waiting(number - radius_);
  }

  void start_sequence(const Sequence& sequence) {
    denoise_waiting(INT32_MAX);
    sequence_ = &sequence;
    denoisers_.start_shot();
    neighbours_.clear();
    last_window_.reset();
  }

  std::optional<Failure> add_to_window(FileJob& job) {
    if (std::exchange(last_window_, job.window()).value_or(job.window()) != job.window()) {
      log_.say(
          {"the data window changes from frame to frame, and --temporal needs one that stays", MessageKind::kWarning});
    }
    return failure_of([&] { job.add_to_window(denoisers_, progress()); });
  }

  void denoise_waiting(int last_number) {
    while (!waiting_.empty() && waiting_.front().frame->number <= last_number) {
      Work work = std::move(waiting_.front());
      waiting_.pop_front();
      if (const auto failure = failure_of([&] { work.job->denoise(denoisers_, progress()); })) {
        give_up(work, *failure);
      } else {
        start_writing(std::move(work));
      }
    }
  }

  void start_writing(Work work) {
    const int number = work.frame->number;
    work.missing_neighbours = find_missing_neighbours(number, *work.sequence, radius_, [&](int other) {
      return neighbours_.contains(other) && neighbours_.at(other).is_in_window;
    });
    const auto inputs_of = [&](int other) {
      return neighbours_.contains(other) ? neighbours_.at(other).digests : Record::Fields{{Record::kImage, kMissing}};
    };
    Record record = make_record(number, files::output_format(work.frame->output), work.job->trained_models(), inputs_of,
                                denoisers_);
    finish_writing();
    written_ = std::move(work);
    writing_ = std::async(std::launch::async,
                          [this, record = std::move(record)] { written_.job->write(record, written_.inputs); });
  }

  void finish_writing() {
    if (!writing_.valid()) return;
    const std::optional<Failure> failure = failure_of([&] { writing_.get(); });
    const Work work = std::move(written_);
    if (failure) return give_up(work, *failure);

    pass_on_messages(*work.job);
    const DenoiseReport& done = work.job->report();
    FrameReport frame = report_on(*work.frame, *work.sequence, FrameStatus::kWritten);
    frame.input_scale = done.run.input_scale;
    frame.seconds = done.run.seconds;
    frame.sanitised = done.sanitised;
    frame.missing_neighbours = work.missing_neighbours;
    if (radius_ > 0) frame.neighbours = work.job->neighbours();
    log_.add(std::move(frame));

    ++written_count_;
    settled_.insert(work.frame);
    const double left = seconds_since(work_start_) * (1 - shown_) / shown_;
    observer_.note(fmt::format("wrote {} ({} of {}{})", files::quote_path(work.frame->output), settled_.size(),
                               wanted_count_, shown_ < 1 ? ", " + duration_text(left) + " left" : ""));
  }

  void give_up(const Work& work, const Failure& failure) {
    FrameReport frame = report_on(*work.frame, *work.sequence, FrameStatus::kFailed);
    frame.error = failure.error;
    if (work.frame->is_wanted) {
      settled_.insert(work.frame);
      log_.add(std::move(frame));
    } else if (!log_.has_told_of(failure.error)) {
      log_.say({join(name_frames_in_full({&frame, 1}), " cannot serve as a neighbour: ", failure.error),
                MessageKind::kWarning});
    }
  }

  // Neighbours cost as much to denoise as any frame. Blending is a second, short run, which must not move it back.
  double fraction_at(double of_frame) {
    const auto count = static_cast<double>(turns_.size());
    const double of_turns = (static_cast<double>(next_) + of_frame) / count;
    return shown_ = std::clamp(std::lerp(shown_before_, 1.0, of_turns), shown_, 1.0);
  }

  FileJob::Progress progress() {
    return [this](double fraction) { return observer_.progress(fraction_at(fraction)); };
  }

  void pass_on_messages(FileJob& job) {
    std::vector<Pick>& picks = log_.report().picks;
    const bool is_first = picks.empty();
    if (is_first) picks = job.report().picks;
    for (const Message& message : job.take_messages()) {
      if (is_first || message.kind != MessageKind::kPick) log_.say(message);
    }
  }

  Denoisers& denoisers_;
  Observer& observer_;
  ShotLog log_;
  int radius_;
  bool is_part_;  // whoever gathers the parts has the last word on them
  Clock::time_point start_ = Clock::now(), work_start_;
  std::vector<Sequence> sequences_;
  Fingerprints fingerprints_;  // the reading thread's, once the work has begun

  std::vector<Turn> turns_;
  size_t next_ = 0;  // among them
  size_t wanted_count_ = 0, written_count_ = 0;
  std::set<const ShotFrame*> settled_;
  double shown_ = 0, shown_before_ = 0;  // of the progress: now, and when these turns began

  const Sequence* sequence_ = nullptr;  // the current one
  std::map<int, Neighbour> neighbours_;
  std::optional<Rect> last_window_;

  std::deque<Work> waiting_;  // for the frames after them
  Work written_;
  std::future<void> writing_;  // last, so that it is waited for before its job goes
};

}  // namespace

ShotReport denoise_shot(const ShotNames& names, Denoisers& denoisers, Observer& observer) {
  return ShotRun(names, denoisers, observer).run();
}

}  // namespace usp::workflow
