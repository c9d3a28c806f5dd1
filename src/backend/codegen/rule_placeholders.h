// The numbers in the rules of image/ and of the reduction, for the shaders of any language.
#pragma once

#include "backend/codegen/reduction.h"
#include "backend/codegen/template.h"
#include "base/error.h"
#include "base/half.h"
#include "image/census.h"

namespace usp::shader {

// `literal` spells a float exactly.
inline Placeholders rule_placeholders(std::string (*literal)(float)) {
  const auto& [red, green, blue] = kLuminanceWeights;
  return {{"LARGEST_HALF", literal(kLargestHalf)},
          {"SUM_SCALE", literal(kSumScale)},
          {"RANGE_SLACK", literal(kRangeSlack)},
          {"LONGEST_NORMAL", literal(kLongestNormal)},
          {"COUNT_BITS", kPackedCountBits},
          {"FAN_IN", kFanIn},
          {"BIN_SIDE", kExposureBinSide},
          {"MIDDLE_GREY", literal(kMiddleGrey)},
          {"DARKEST_LIT_BIN", literal(kDarkestLitBin)},
          {"LUMINANCE_WEIGHTS", join(literal(red), ", ", literal(green), ", ", literal(blue))}};
}

}  // namespace usp::shader
