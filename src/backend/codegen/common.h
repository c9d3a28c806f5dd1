// What the shaders of both languages have in common.
#pragma once

#include "image/coding.h"
#include "image/view.h"

namespace usp::shader {

inline constexpr int kQuad = 4;  // channels in a vector

enum ImageRole : int { kColorImage, kAlbedoImage, kNormalImage, kOutputImage, kImageRoles };

// A Coding as a uniform. WGSL and std140 lay it out alike.
struct CodingParam {
  TransferCurve curve;
  float lowest, highest;
  uint32_t hdr, is_signed;
  float given_exposure;  // 0 if it is measured
};

inline CodingParam coding_param(const Coding& coding, float given_exposure) {
  return {coding.curve, coding.lowest(), coding.highest(), coding.hdr, coding.is_signed, given_exposure};
}

}  // namespace usp::shader
