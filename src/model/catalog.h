// Which of the 23 trained models suits which inputs.
#pragma once

#include <string>

#include "image/frame.h"

namespace usp {

// The order is that of unspeckle_quality.
enum class Quality { kHigh, kBalanced, kFast };

// The value is the number of guide images.
enum class GuideSet { kNone, kAlbedo, kAlbedoAndNormal };

// The stem of the model's file, such as "rt_hdr_alb_nrm". The choice is that of Open Image Denoise 2.5.
std::string trained_model_name(Kind kind, GuideSet guides, bool clean_guides, Quality quality);

}  // namespace usp
