// The passes over images that both a network's run and an operation need. Their shaders depend on no network, so the
// two share their pipelines.
#pragma once

#include <string>
#include <vector>

#include "backend/codegen/reduction.h"
#include "backend/wgsl/files.h"
#include "backend/wgsl/windows.h"

namespace usp::shader {

// Every list of shaders begins with these.
enum ImageShaderIndex : int { kReduceImageShader, kReduceSummariesShader, kMoveShader, kImageShaders };

inline constexpr Size kPixelGroup{64, 2};  // the workgroup of a shader whose threads take a pixel each
inline constexpr int kHalo = 1;            // sanitising an infinity reads its neighbours
inline constexpr int kRunWidth = kRunBins * kExposureBinSide;
// The least of an image that the reduction must reach at once.
inline constexpr Size kReducedPiece{kRunWidth + 2 * kHalo, kExposureBinSide + 2 * kHalo};

std::vector<std::string> image_shaders();
// The files, after what all shaders that touch images share.
std::string image_shader(std::initializer_list<std::string_view> files, Placeholders placeholders = {});
// The function read_NAME, of the image that is bound at `binding` and the next.
std::string image_reader(const char* name, int binding);

// Never empty, even for a rectangle in the padding, because an empty range cannot be bound.
Rect with_halo(Rect rect, Size image);

Dispatch move_pixels(Size size, const BoundWindow& from, const BoundWindow& to);

// Works in buffer `first_buffer` and the next.
void emit_reduction(const Reduction& reduction, const ImageAccess& image, int first_buffer, CommandSink& sink);

}  // namespace usp::shader
