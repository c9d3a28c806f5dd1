// Reads calibration files. It is a module of its own, so that only a page that uses int8 downloads it.
// src/calibration.ts has the types.
#include "calibration/calibration.h"

#include "js.h"

namespace usp::web {

using js::Value;

namespace {

std::string text_from(Value file) {
  check_calibration_size(static_cast<uint64_t>(file["byteLength"].number()));
  const std::vector<std::byte> bytes = file.bytes();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

USP_JS_FUNCTION(calibratedFamily) { return static_cast<int>(calibrated_family(text_from(in.at(0)))); }

USP_JS_FUNCTION(readCalibration) {
  const Model model(std::make_shared<TensorArchive>(in.at(1).bytes()));
  const Calibration calibration = read_calibration(text_from(in.at(0)), lower(model), in.at(2).text());
  return Value::array(calibration, [](const auto& ranges) { return Value::copy_of(std::as_bytes(std::span(ranges))); });
}

}  // namespace usp::web
