// The uniforms of the shaders in shaders/, laid out by the rules of std140.
#pragma once

#include <array>

#include "backend/codegen/operation_param.h"
#include "backend/glsl/draws.h"

namespace usp::shader {

inline constexpr int kMostPlanes = 2;
inline constexpr int kCensusSide = 16;  // of the square of pixels that a fragment counts

// A tensor has a texture to itself. A texel is a quad of channels, and what one fragment writes lies behind one
// another:
//   layers   [plane][y][x]   the pixels of a tile of 1x1 or 2x2, for each of a group of quads
//   rows     [group][tile]   a row of zeros that nobody writes, and then a ring of `capacity` rows of tiles
// With the groups stacked, a step keeps one framebuffer for all its draws, which the GPU can then overlap.
struct alignas(16) TensorLayout {
  Size size;
  int tile_bits;   // a tile's side is 2^this
  int plane_bits;  // a group has 2^this quads
  int first_row;   // of the first tile: 0, or -1 where bands begin at odd rows
  int capacity;
};

struct alignas(16) ImageParam {
  Size size;
  int channels;  // 0 if there is no texture, and one value `everywhere`
  int format;
  ValueEncoding encoding;  // never kDefault
  uint32_t is_alpha;
  float everywhere;
};

struct ReduceImageUniforms {
  ImageParam image;
  Size bins;
};

struct ReduceSummariesUniforms {
  int count, fan_in, width;
};

struct CensusUniforms {
  CodingParam coding;
  ImageParam image;
  Rect counted;
  int first_row;
};

struct EncodeUniforms {
  Point origin;
  alignas(16) std::array<CodingParam, 3> codings;
  std::array<ImageParam, 3> images;
};

struct StepUniforms {
  struct alignas(16) Part {
    Range quads;
    int first_kernel;
  };

  Point origin;
  alignas(16) std::array<float, size_t{4} * kMostPlanes> biases;
  std::array<TensorLayout, kMaxSources> sources;
  std::array<Part, Draw::kMaxPages> parts;
};

struct DecodeUniforms {
  Point origin;
  ImageParam image;
  TensorLayout source;
  CodingParam coding;
};

struct MaxPoolUniforms {
  Point origin;
  int group;
  TensorLayout source;
};

struct PlaneUniforms {
  Point origin;
  int plane;
  uint32_t is_lightmap;
  CodingParam coding;
  ImageParam image, albedo, coverage;
};

struct PyramidEncodeUniforms {
  Point origin, image_origin;
  std::array<float, kBlockFlags> flags;
  CodingParam coding;
  ImageParam normal;
  TensorLayout values;
  int group;
};

// Of pooling, blending and filtering.
struct LevelUniforms {
  Point origin;
  int level, plane;
  TensorLayout values, features, coarser;
  int feature_quads;
  uint32_t is_matte;
  alignas(16) CodingParam coding;
  ImageParam image;
};

struct ReleaseUniforms {
  Point origin;
  ImageParam image;
};

struct OperateUniforms {
  OperationParam operation;
  ImageParam source, image;
};

static_assert(sizeof(TensorLayout) == 32 && sizeof(ImageParam) == 32 && sizeof(StepUniforms::Part) == 16);

}  // namespace usp::shader
