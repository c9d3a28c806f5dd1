#include "engine/model_choice.h"

#include "base/error.h"

namespace usp {

GuideSet guides_of(const Frame& frame) {
  return frame.normal ? GuideSet::kAlbedoAndNormal : frame.albedo ? GuideSet::kAlbedo : GuideSet::kNone;
}

NetworkChoice narrowed(NetworkChoice wanted, std::optional<Family> fitted, bool has_pyramid) {
  if (wanted != NetworkChoice::kAuto) return wanted;
  if (fitted == Family::kPyramid) return NetworkChoice::kUnspeckle;
  return fitted || !has_pyramid ? NetworkChoice::kOidn : wanted;
}

ModelChoice only_one(ModelChoice choice) {
  if (!choice.oidn.empty()) choice.ours.clear();
  return choice;
}

Precision choose_precision(Precision wanted, bool has_own_weights, bool has_calibration, bool has_float32) {
  if (has_calibration && wanted != Precision::kInt8) {
    fail(Fault::kInvalidArgument, "a calibration is only for the precision int8");
  }
  // Only the trained models are known to stay within the range of half precision.
  return wanted == Precision::kAuto && has_own_weights && has_float32 ? Precision::kFloat32 : wanted;
}

}  // namespace usp
