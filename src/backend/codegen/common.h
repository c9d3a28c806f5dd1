// What the shaders of both languages have in common.
#pragma once

#include <array>

#include "image/coding.h"
#include "image/view.h"

namespace usp::shader {

inline constexpr int kQuad = 4;  // channels in a vector

// A run's images are numbered, and these come first. In an operation they are its three sources and its target.
enum ImageRole : int { kColorImage, kAlbedoImage, kNormalImage, kOutputImage, kImageRoles };

// The fourth channel of an RGBA buffer, or of an RGBA or BGRA texture.
inline ImageView alpha_of(ImageView view) {
  view.offset = (view.memory == MemoryKind::kWebGpuTexture ? 0 : view.offset) + 3 * element_bytes(view.format);
  view.channels = 1;
  return view;
}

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

// Of the colour, the albedo and the normal.
inline std::array<CodingParam, 3> input_codings(const CodingParam& color) {
  return {color, coding_param(kAlbedoGuideCoding, 1), coding_param(kNormalGuideCoding, 1)};
}

}  // namespace usp::shader
