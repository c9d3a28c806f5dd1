// The uniforms of the shaders in shaders/, laid out as WGSL lays them out.
#pragma once

#include <array>

#include "backend/codegen/common.h"
#include "backend/codegen/operation_param.h"
#include "plan/task.h"

namespace usp::shader {

struct Rows {
  int first_row, capacity, stored_width, height;
};

// A ring's origin is moved up to the first row that a dispatch touches, so that shaders wrap by subtracting.
inline Rows rows_param(const TensorRows& rows, int first_touched) {
  const int turns = round_down(std::max(first_touched - rows.first_row, 0), rows.capacity);
  return {rows.first_row + turns, rows.capacity, rows.stored_width, rows.size.height};
}

struct Window {
  int channel_stride, pixel_stride, row_stride;
  int offset;  // of pixel `origin` in the binding
  Point origin;
  Size size;  // of the whole image
  int channels, format;
  ValueEncoding encoding;  // never kDefault
  uint32_t in_texture;
};

struct ReduceImageParams {
  Point first_run;
  Size bins;
  Window window;
};

struct EncodeParams {
  Rows result;
  Point origin;
  Range rows;
  Rect counted;
  std::array<CodingParam, 3> codings;
  std::array<Window, 3> windows;
};

struct StepParams {
  Size size;
  Range rows;
  Rows result, unpooled;
  std::array<int, 4> cleared;
  std::array<Rows, kMaxSources> sources;
};

struct DecodeParams {
  Rows source;
  Size size;
  Point corner;
  CodingParam coding;
  Window window;
};

struct PyramidEncodeParams {
  Rows result, values;
  Point origin;
  Range rows;
  Rect counted;
  std::array<float, kBlockFlags> flags;
  std::array<CodingParam, 3> codings;
  std::array<Window, 4> windows;
  int planes;
  uint32_t has_coverage;
};

struct LayerParams {
  Rows values;
  Point origin;
  Range rows;
  CodingParam coding;
  Window window;
  int planes, plane;
};

struct alignas(16) LevelParam {
  Rows values, features, coarser;
  int feature_blocks, planes, index;
};

// Of pooling, and of blending.
struct LevelParams {
  LevelParam level;
  Rows result;
  Range rows;
};

struct FilterParams {
  LevelParam level;
  Size size;
  Point corner;
  CodingParam coding;
  Window window;
  int plane;
  uint32_t is_matte;
};

struct MoveParams {
  Size size;
  alignas(16) Window source;
  Window output;
};

struct OperateParams {
  struct alignas(16) Source {
    Window near, far;
    Range near_rows;
  };

  Rect rect;
  OperationParam operation;
  Window output;
  std::array<Source, Operation::kMaxSources> sources;
};

struct CopyParams {
  int first_read, first_written, count;  // in units of 4 bytes
  uint32_t clears;
};

static_assert(sizeof(Rows) == 16 && sizeof(CodingParam) == 64 && sizeof(Window) == 48);

}  // namespace usp::shader
