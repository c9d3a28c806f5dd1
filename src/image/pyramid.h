// The filter that our own networks steer, as the constants and rules that every back end evaluates.
// docs/networks.md explains it, and training/reference.py defines the right result.
//
// Reading a pixel, with exposure e:
//   HDR kinds  +Inf is replaced (see sanitise_infinities), and v = clamp(v, +-kLargestFiltered).
//              The network sees clamp(v * e, +-kLargestFiltered).
//   LDR kinds  v = clamp(v * e, 0, 1), and then sRGB is decoded. The network sees v.
//   A NaN or -Inf makes the colour's pixel absent. A layer of light is read as the colour and a matte as HDR, but
//   there such a value counts as 0.
//   albedo = clamp(albedo, 0, 1) + kAlbedoFloor and normal = clamp(normal, -1, 1), with NaN as 0.
// Writing one:
//   1. light of one channel takes the mean of the three
//   2. light of an LDR kind is clamped to 0..1, encoded if sRGB, and divided by e
//   3. the value is kept finite, and is 0 where the pixel is kOutside
#pragma once

#include "image/coding.h"

namespace usp {

inline constexpr int kPyramidLevels = 5;  // full size to a sixteenth
inline constexpr int kPyramidCell = 1 << (kPyramidLevels - 1);

constexpr bool pyramid_takes(Kind kind) {
  return kind == Kind::kHdr || kind == Kind::kLdr || kind == Kind::kSrgb || kind == Kind::kLightmap;
}

// ---- The network's input ----

// A pixel's features are all 0 unless it is present. With curve(x) = sign(x) ln(1 + |x| / knee) slope + offset:
//   curve(colour) x 3,  3 sqrt(albedo) - 1.5 x 3,  normal x 3,  curve(kMissingAlbedo mean(colour / albedo)),  1
// Those of a 2x2 block are its pixels' in reading order, and then four flags, which padding has too:
//   no albedo,  no normal,  an LDR kind,  a lightmap
inline constexpr int kPixelFeatures = 11, kBlockFlags = 4;
inline constexpr int kPackedChannels = 4 * kPixelFeatures + kBlockFlags;
inline constexpr float kCurveKnee = 0.01F, kCurveSlope = 0.55F, kCurveOffset = -1.6F;
inline constexpr float kAlbedoFloor = 0.02F;
inline constexpr float kMissingAlbedo = 0.25F;  // stands in before the floor is added; a missing normal is 0

// ---- Its logits ----

// A pixel's logits weigh the 3x3 of its own level, the 2x2 of the coarser one, and itself in pooling. At full size
// there follow a 3x3 for the albedo and mattes, and the degree to which the result follows that.
// A weight is exp(clamp(logit, +-kLogitLimit)), and the degree is the logistic function of its logit.
inline constexpr int kNearTaps = 9, kCoarseTaps = 4, kTaps = kNearTaps + kCoarseTaps;
inline constexpr int kPoolLogit = 13, kFirstGuideLogit = 14, kTextureLogit = 23;
inline constexpr int kFullLogits = 24, kCoarseLogits = 16;
inline constexpr float kLogitLimit = 16;

// ---- What is filtered ----

// No sum of such values can overflow, whatever the weights.
inline constexpr float kLargestFiltered = 1e28F;

// A pixel of the pyramid is quads of floats: (colour, state), (albedo, spare), and (layer, spare) for each layer.
inline constexpr int kColorQuad = 0, kAlbedoQuad = 1, kFirstLayerQuad = 2;
constexpr int pyramid_channels(int layers) { return 4 * (kFirstLayerQuad + layers); }

// A pixel's state. It is present if that is above 0. Otherwise it has no weight, and all its values are 0.
// Above level 1, and once blended, it is only ever kOutside or kPresent.
struct PixelState {
  static constexpr float kHole = -1;    // not finite; is filled from around it
  static constexpr float kOutside = 0;  // padding, or a lightmap's texel whose coverage is not above 0; stays empty
  static constexpr float kPresent = 1;
  // Present, with a colour and a coverage of 0. A pixel of level 1 is clear if it is present, and no pixel of its block
  // is kPresent. If it is clear and none of its 3x3 is kPresent, it gives the coarser level no weight, so that a
  // transparent background stays exactly 0. At full size that test would punch holes into thin, noisy fog.
  static constexpr float kClear = 2;
};

}  // namespace usp
