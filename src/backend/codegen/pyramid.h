// What the shaders of both languages agree on for the pyramid: its planes, its numbers, and the order of its weights.
#pragma once

#include <span>
#include <vector>

#include "backend/codegen/common.h"
#include "backend/codegen/template.h"
#include "calibration/calibration.h"
#include "image/frame.h"
#include "plan/program.h"

namespace usp::shader {

// A pixel of the pyramid is a quad in each plane. The first has the albedo and the PixelState, and plane 1 + i has
// Frame::filtered_image(i). So filtering an image takes two planes. An absent pixel's values are finite, but not 0.
constexpr int planes_for(int layers) { return 2 + layers; }

// After the four roles, a run's images are the coverage, and then each layer's input and output.
inline constexpr int kCoverageImage = kImageRoles;
constexpr int input_image(int filtered) { return filtered == 0 ? kColorImage : kCoverageImage + 2 * filtered - 1; }
constexpr int output_image(int filtered) { return filtered == 0 ? kOutputImage : kCoverageImage + 2 * filtered; }
constexpr bool is_output_image(int image) { return image > kCoverageImage ? image % 2 == 0 : image == kOutputImage; }
constexpr int image_count(int layers) { return kCoverageImage + 1 + 2 * layers; }

// Calls visit(number, view) for each image that the frame has.
void for_each_numbered_image(const Frame& frame, const auto& visit) {
  for (int i = 0; i < frame.filtered_images(); ++i) {
    const FrameLayer image = frame.filtered_image(i);
    visit(input_image(i), image.input);
    visit(output_image(i), image.output);
  }
  if (frame.albedo) visit(kAlbedoImage, *frame.albedo);
  if (frame.normal) visit(kNormalImage, *frame.normal);
  if (frame.coverage) visit(kCoverageImage, *frame.coverage);
}

// Its curve leads from linear values to stored ones, and it is `hdr` if they have no range.
CodingParam pyramid_coding(Kind kind, LayerKind layer, float given_exposure);
// The input's four flags.
std::array<float, kBlockFlags> block_flags(const Frame& frame);

// `literal` spells a float exactly.
Placeholders pyramid_placeholders(std::string (*literal)(float));

// The input of a step's kernel that a stored channel of one of its sources is.
//
// The pyramid's input tensor is stored in an order of its own, so that no quad has features of two pixels: quad
// 4 k + p is quad k of pixel p, and each pixel has one of the flags as a twelfth feature.
int kernel_input(const Program& program, const Source& source, int channel);

// Those of a level's head that each stage of the filter needs, in fours.
std::vector<int> pooling_logits(int level);  // of a square's four pixels
std::vector<int> blending_logits();
std::vector<int> full_size_logits();  // [quad of logits][pixel of a block][logit]

// As [1 + quad of input][quad of `logits`] matrices, whose columns are input channels. The first of each hold the
// biases in their first column. With `ranges`, a feature is a share of its channel's largest value.
std::vector<float> pack_head(const Head& head, std::span<const int> logits, int quads,
                             std::span<const ChannelRange> ranges = {});

}  // namespace usp::shader
