// What a network's tensors were seen to hold on sample renders: all that 8-bit kernels need beside the weights.
// It has measurements and no choices, so that a file stays good when kernels change. docs/int8.md gives the format.
#pragma once

#include <string_view>
#include <vector>

#include "plan/program.h"

namespace usp {

inline constexpr std::string_view kCalibrationSignature = "unspeckle-calibration";
inline constexpr size_t kLongestCalibrationNumber = 30;  // characters

// Of a channel's values, with the negative ones taken as 0.
struct ChannelRange {
  float largest = 0, mean = 0;
};

// [step][channel of its result]
using Calibration = std::vector<std::vector<ChannelRange>>;

// Tells a program from one with other steps or weights. Files hold it, and a list for each step, so it must never
// change: if lower() comes to fuse otherwise, version 1 must still be read by the steps that it makes today.
uint32_t fingerprint(const Program& program);

// Throws if a file of this size is past the limit, so that a caller can refuse it unread.
void check_calibration_size(uint64_t bytes);

// The family of the network that it was made for. Throws unless the text begins as a calibration does.
Family calibrated_family(std::string_view text);

// Throws unless the text is a whole calibration of this program.
Calibration read_calibration(std::string_view text, const Program& program, std::string_view model_name);

}  // namespace usp
