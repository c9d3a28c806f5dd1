#include "backend/codegen/pyramid.h"

#include <numeric>

namespace usp::shader {

CodingParam pyramid_coding(Kind kind, LayerKind layer, float given_exposure) {
  return coding_param({.curve = kind == Kind::kSrgb ? srgb_curve() : TransferCurve{},
                       .hdr = layer == LayerKind::kMatte || coding_for(kind).hdr},
                      given_exposure);
}

std::array<float, kBlockFlags> block_flags(const Frame& frame) {
  const auto flag = [](bool is_set) { return is_set ? 1.0F : 0.0F; };
  return {flag(!frame.albedo), flag(!frame.normal), flag(!coding_for(frame.kind).hdr),
          flag(frame.kind == Kind::kLightmap)};
}

Placeholders pyramid_placeholders(std::string (*literal)(float)) {
  return {{"CURVE_KNEE", literal(kCurveKnee)},
          {"CURVE_SLOPE", literal(kCurveSlope)},
          {"CURVE_DROP", literal(-kCurveOffset)},
          {"ALBEDO_FLOOR", literal(kAlbedoFloor)},
          {"MISSING_ALBEDO", literal(kMissingAlbedo)},
          {"LOGIT_LIMIT", literal(kLogitLimit)},
          {"LARGEST_FILTERED", literal(kLargestFiltered)},
          {"LAST_LEVEL", kPyramidLevels - 1},
          {"FIRST_GUIDE_LOGIT", kFirstGuideLogit},
          {"TEXTURE_LOGIT", kTextureLogit}};
}

int kernel_input(const Program& program, const Source& source, int channel) {
  if (source.tensor > 0 || program.family() != Family::kPyramid) return source.first_channel + channel;
  const int pixel = channel / kQuad % 4, feature = channel / (4 * kQuad) * kQuad + channel % kQuad;
  return source.first_channel +
         (feature < kPixelFeatures ? pixel * kPixelFeatures + feature : 4 * kPixelFeatures + pixel);
}

std::vector<int> pooling_logits(int level) {
  const int step = level == 0 ? kFullLogits : 0;
  return {kPoolLogit, kPoolLogit + step, kPoolLogit + 2 * step, kPoolLogit + 3 * step};
}

std::vector<int> blending_logits() {
  std::vector<int> logits(kCoarseLogits);
  std::iota(logits.begin(), logits.end(), 0);
  return logits;
}

std::vector<int> full_size_logits() {
  std::vector<int> logits(size_t{4} * kFullLogits);
  for (int i = 0; i < 4 * kFullLogits; ++i)
    logits[i] = i / kQuad % 4 * kFullLogits + i / (4 * kQuad) * kQuad + i % kQuad;
  return logits;
}

std::vector<float> pack_head(const Head& head, std::span<const int> logits, int quads,
                             std::span<const ChannelRange> ranges) {
  const size_t kernel_floats = kQuad * logits.size();
  std::vector<float> packed((1 + quads) * kernel_floats), row(head.input_channels);
  for (size_t i = 0; i < logits.size(); ++i) {
    const size_t place = i / kQuad * kQuad * kQuad + i % kQuad;
    head.bias->read(logits[i], {&packed[place], 1});
    head.weight->read(logits[i] * row.size(), row);
    for (size_t c = 0; c < row.size(); ++c)
      packed[(1 + c / kQuad) * kernel_floats + c % kQuad * kQuad + place] =
          row[c] * (ranges.empty() ? 1 : ranges[c].largest);
  }
  return packed;
}

}  // namespace usp::shader
