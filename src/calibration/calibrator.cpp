#include "calibration/calibrator.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace usp {
namespace {

// To three significant digits, which is as fine as 8 bits.
std::string decimal(double value, const std::string& step_name) {
  constexpr double kSmallest = 1e-20, kLargest = 1e20;
  if (!(value < kLargest)) {
    fail(Fault::kBadModel, "node ", quote(step_name), " gives values beyond 1e20, which cannot be calibrated");
  }
  if (value < kSmallest) return "0";
  std::array<char, kLongestCalibrationNumber> text{};
  const int places = std::max(2 - static_cast<int>(std::floor(std::log10(value))), 0);
  return {text.data(), std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, places).ptr};
}

}  // namespace

void Calibrator::begin(const Program& program, const std::string& model_name) {
  const uint32_t given = fingerprint(program);
  if (!results_.empty()) {
    if (given == fingerprint_) return;
    fail(Fault::kInvalidArgument, "a calibration is of one model, but these images take ", model_name,
         " and the earlier ones took ", model_name_);
  }
  model_name_ = model_name;
  family_ = program.family();
  fingerprint_ = given;
  for (const Step& step : program.steps) results_.push_back({step.name, std::vector<Channel>(step.output_channels)});
}

std::string Calibrator::text() const {
  if (results_.empty() || results_.back().channels[0].count == 0) {
    fail(Fault::kInvalidArgument, "there is no calibration yet: no pixel has been denoised");
  }
  std::string text = join(kCalibrationSignature, " 2\nfamily ", family_ == Family::kDirect ? "direct" : "pyramid",
                          "\nweights ", fingerprint_, " # ", quote(model_name_), "\n");
  for (const auto& [name, channels] : results_) {
    std::string largest = "largest", mean = "mean";
    for (const Channel& channel : channels) {
      largest += join(" ", decimal(channel.largest, name));
      mean += join(" ", decimal(std::min(channel.sum / channel.count, channel.largest), name));
    }
    text += join("# ", quote(name), "\n", largest, "\n", mean, "\n");
  }
  return text + "end\n";
}

}  // namespace usp
