#include "plan/pacer.h"

#include <algorithm>

namespace usp {

// A slow slice is believed at once. A fast one only by degrees, so that one lucky measurement causes no stutter.
void Pacer::record(uint64_t work, double seconds) {
  constexpr double kFastestGrowth = 4;
  if (work > 0 && seconds > 0) rate_ = std::min(static_cast<double>(work) / seconds, rate_ * kFastestGrowth);
}

int Pacer::rows(double work_per_row) const {
  return static_cast<int>(
      std::clamp<double>(pacing_.target_seconds * rate_ / work_per_row, pacing_.fewest_rows, pacing_.most_rows));
}

}  // namespace usp
