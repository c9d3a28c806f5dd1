// Which of the trained models, ours and OIDN's 23, suit which inputs.
#pragma once

#include <string>

#include "image/frame.h"

namespace usp {

// The order is that of unspeckle_quality.
enum class Quality { kHigh, kBalanced, kFast };

// The order is that of unspeckle_network.
enum class NetworkChoice { kAuto, kUnspeckle, kOidn };

// The value is the number of guide images.
enum class GuideSet { kNone, kAlbedo, kAlbedoAndNormal };

// The stem of the model's file, such as "rt_hdr_alb_nrm". The choice is that of Open Image Denoise 2.5.
std::string trained_model_name(Kind kind, GuideSet guides, bool clean_guides, Quality quality);

// The stems of the models that an image goes through; one may be empty. Where there are two, both run, and
// OperationKind::kReconcile makes one result of theirs.
struct ModelChoice {
  std::string ours, oidn;

  // "default", "rt_hdr" or "default+rt_hdr".
  [[nodiscard]] std::string name() const { return ours + (ours.empty() || oidn.empty() ? "" : "+") + oidn; }
  bool operator==(const ModelChoice&) const = default;
};

// Throws if ours is asked for and does not take the kind. `clean_guides` is also true of prefiltered ones.
ModelChoice choose_models(NetworkChoice network, Kind kind, GuideSet guides, bool clean_guides, Quality quality);

}  // namespace usp
