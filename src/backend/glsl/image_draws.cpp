#include "backend/glsl/image_draws.h"

#include <bit>

#include "backend/codegen/rule_placeholders.h"
#include "base/error.h"

namespace usp::shader {
namespace {

constexpr File kGlslFiles[] = {
#include "glsl_files.inc"
};

constexpr std::string_view kVersion = "#version 300 es\n";

Placeholders with_rules(Placeholders placeholders) {
  std::ranges::move(rule_placeholders(glsl_literal), std::back_inserter(placeholders));
  return with(std::move(placeholders),
              {{"FLOAT_MAX", glsl_literal(FLT_MAX)}, {"SMALLEST_NORMAL", glsl_literal(FLT_MIN)}});
}

// Summaries lie in rows as long as a row of bins, padded to whole runs.
Size summaries_size(const Reduction& reduction, int count) {
  const int width = reduction.runs.width * kRunBins;
  return {std::min(count, width), divide_up(count, width)};
}

}  // namespace

std::string glsl(std::initializer_list<std::string_view> files, const Placeholders& placeholders) {
  return instantiate(kGlslFiles, files, placeholders);
}

std::string glsl_literal(float value) { return join("uintBitsToFloat(", std::bit_cast<uint32_t>(value), "u)"); }

std::string fragment_shader(std::initializer_list<std::string_view> files, Placeholders placeholders) {
  placeholders = with_rules(std::move(placeholders));
  return join(kVersion, glsl({"common"}, placeholders), glsl(files, placeholders));
}

std::string image_fragment_shader(std::initializer_list<std::string_view> files, Placeholders placeholders) {
  return fragment_shader({"coding", "image", "summary"}) + glsl(files, with_rules(std::move(placeholders)));
}

std::string vertex_shader() { return join(kVersion, glsl({"cover"}, {})); }

std::vector<std::string> image_fragment_shaders() {
  return {fragment_shader({"measure"}), image_fragment_shader({"reduce_image"}),
          image_fragment_shader({"reduce_summaries"})};
}

ImageParam image_param(const ImageView& view, bool is_signed) {
  ImageParam image{view.size, view.channels, static_cast<int>(view.format),
                   resolved(view.encoding, view.format, is_signed), view.offset > 0};
  if (view.memory == MemoryKind::kHost) {  // the neutral albedo
    image.channels = 0;
    std::memcpy(&image.everywhere, view.data, sizeof image.everywhere);
  }
  return image;
}

std::array<TextureShape, 2> summary_textures(const Reduction& reduction) {
  constexpr int kLayers = sizeof(Summary) / (kQuad * sizeof(uint32_t));
  return {{{summaries_size(reduction, reduction.counts[0] * kRunBins), kLayers},
           {summaries_size(reduction, reduction.counts[0]), kLayers}}};
}

// Fragments cannot work together as a workgroup does, so a run takes two draws: its bins, and then their sum.
void draw_reduction(const Reduction& reduction, const ImageParam& image, Draws& draws) {
  int count = reduction.counts[0] * kRunBins, fan_in = kRunBins, texture = kSummaryTexture;
  const Size all = summaries_size(reduction, count);
  draws.push_back(make_draw({kReduceImageFragments, kExposureStage, texture, all.rect()},
                            ReduceImageUniforms{image, reduction.bins}, {kColorImage}));
  for (const int left : reduction.counts) {
    const int other = 2 * kSummaryTexture + 1 - texture;
    draws.push_back(
        make_draw({kReduceSummariesFragments, kExposureStage, other, summaries_size(reduction, left).rect()},
                  ReduceSummariesUniforms{count, fan_in, all.width}, {texture}));
    count = left;
    fan_in = kFanIn;
    texture = other;
  }
}

}  // namespace usp::shader
