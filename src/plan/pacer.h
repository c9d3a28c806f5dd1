// Sizes the slices of a run so that each keeps a GPU busy for about a target time.
#pragma once

#include <climits>
#include <cstdint>

namespace usp {

struct Pacing {
  double target_seconds = 0.016;
  int fewest_rows = 16, most_rows = INT_MAX;
};

// It learns a rate of work and not a number of rows, so what it knows survives a change of image size, and the
// half-empty bands at the start and end of an image do not mislead it.
class Pacer {
 public:
  explicit Pacer(const Pacing& pacing) : pacing_(pacing) {}

  void record(uint64_t work, double seconds);
  [[nodiscard]] int rows(double work_per_row) const;

 private:
  Pacing pacing_;
  // Multiply-adds a second. It starts at what a modest laptop does, since a first slice that is too long stutters.
  double rate_ = 0.5e12;
};

}  // namespace usp
