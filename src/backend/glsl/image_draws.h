// The draws over images that both a network's run and an operation need. Their shaders depend on no network, so the two
// share their programs.
#pragma once

#include <string>
#include <vector>

#include "backend/codegen/reduction.h"
#include "backend/glsl/fragment_params.h"

namespace usp::shader {

// Every list of fragment shaders begins with these.
enum ImageFragmentsIndex : int { kMeasureFragments, kReduceImageFragments, kReduceSummariesFragments, kImageFragments };

// The named files of shaders/, one after the other, filled and unrolled.
std::string glsl(std::initializer_list<std::string_view> files, const Placeholders& placeholders);
// Exact. GLSL has no hexadecimal floats.
std::string glsl_literal(float value);
// A whole shader: the files, after what all fragment shaders share, or after what all that touch images share.
std::string fragment_shader(std::initializer_list<std::string_view> files, Placeholders placeholders = {});
std::string image_fragment_shader(std::initializer_list<std::string_view> files, Placeholders placeholders = {});

std::string vertex_shader();
std::vector<std::string> image_fragment_shaders();

ImageParam image_param(const ImageView& view, bool is_signed);
// The Draw::channel_mask that leaves the rest of an output's texture alone.
inline int channel_mask_of(const ImageParam& output) { return output.is_alpha != 0 ? 0b1000 : 0b0111; }

inline constexpr TextureShape kSizesShape{{kImageRoles, 1}};
// The shapes of kSummaryTexture and the next.
std::array<TextureShape, 2> summary_textures(const Reduction& reduction);
// Of kColorImage. It leaves the Summary of the whole in the first texel of its last draw's target.
void draw_reduction(const Reduction& reduction, const ImageParam& image, Draws& draws);

}  // namespace usp::shader
