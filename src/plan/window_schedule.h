// For a back end that cannot stream bands, because it runs the whole network at once on tensors of a fixed shape.
//
// The image is covered by overlapping windows of one size, so that one compiled graph serves them all. A window holds
// all that its share of the output depends on, and one that would cross the padded image's edge slides back inside.
// The result is therefore that of the whole image.
#pragma once

#include <span>
#include <vector>

#include "plan/plan.h"
#include "plan/task.h"

namespace usp {

struct WindowLimits {
  uint64_t memory = UINT64_MAX;  // on an estimate of what is alive at once, met as nearly as possible
  int tile = 0;                  // the side of output that a window should give, if that fits; 0 for any
};

// The smallest window that covers the image in as few steps as the largest that fits.
Size choose_window(const Program& program, const Traits& traits, Size image, const WindowLimits& limits);

// What is left of a program for those who only fill its input and read its result.
Program without_steps(const Program& program);

// The tasks around the runs of the network. Its slots hold a window's rows 0 to height - 1.
class WindowSchedule {
 public:
  static constexpr int kInputSlot = 0, kResultSlot = 1;

  // `window` is one that choose_window gave for this image.
  WindowSchedule(const Program& program, const Traits& traits, Size image, Size window, Aliasing aliasing,
                 const StagingNeeds& staging);

  // Only its buffers have a meaning.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] int window_count() const { return static_cast<int>(across_.size() * down_.size()); }

  // Takes the last window's result and fills the next one's input; valid until the next call. The network runs between
  // two turns, so there is one more turn than there are windows.
  std::span<const Task> next_turn();
  [[nodiscard]] int finished_windows() const { return turn_ - 1; }
  [[nodiscard]] bool done() const { return finished_windows() == window_count(); }
  // Of the output, from the top.
  [[nodiscard]] int finished_rows() const { return finished_rows_; }

 private:
  // A window along one axis.
  struct Span {
    int origin = 0;
    Range output;
  };

  static std::vector<Span> cover(const Program& program, int side, int window);
  [[nodiscard]] TensorRows rows_of(int slot, int channels) const;
  void add_decode(const Span& x, const Span& y);
  void finish_row(size_t row);

  Size window_;
  Aliasing aliasing_;
  std::vector<Span> across_, down_;
  Plan plan_;  // its holding image is a ring of whole rows
  TensorRows input_, result_;
  int turn_ = 0, finished_rows_ = 0;
  std::vector<Task> tasks_;
};

}  // namespace usp
