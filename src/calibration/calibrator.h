// Makes a calibration from the values that a back end shows it.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "calibration/calibration.h"

namespace usp {

class Calibrator {
 public:
  // Throws if it has begun with another program.
  void begin(const Program& program, const std::string& model_name);
  // Takes `count` values of a step's result, `stride` apart. Different channels may be added on different threads.
  void add(int step, int channel, const float* values, ptrdiff_t stride, int count) {
    Channel seen = results_[step].channels[channel];
    for (int i = 0; i < count; ++i) {
      const double value = std::max(values[i * stride], 0.0F);
      seen.largest = std::max(seen.largest, value);
      seen.sum += value;
    }
    seen.count += count;
    results_[step].channels[channel] = seen;
  }
  [[nodiscard]] int channels(int step) const { return static_cast<int>(results_[step].channels.size()); }

  // For read_calibration(). Throws if nothing was added, or a value cannot be written.
  [[nodiscard]] std::string text() const;

 private:
  struct Channel {
    double largest = 0, sum = 0, count = 0;
  };
  struct Result {
    std::string step_name;
    std::vector<Channel> channels;
  };

  std::string model_name_;
  Family family_ = Family::kDirect;
  uint32_t fingerprint_ = 0;
  std::vector<Result> results_;
};

}  // namespace usp
