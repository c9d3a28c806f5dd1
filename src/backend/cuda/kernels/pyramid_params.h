// The arguments of the pyramid filter's kernels, and how its tensors lie. The host and the kernels both include this.
//
// A row of a level's values is planes, each as long as a quad for every pixel:
//   0   [pixel][red, green, blue, the albedo's red]
//   1   [pixel][the albedo's green and blue], then [pixel][state], then [pixel][weight in pooling]
//   2+  [pixel][a layer's three values, and a spare]
// The albedo is above 0 exactly where a pixel is present, so a tap is six floats. The states of level 0 are read only
// for a frame with coverage, and only then has level 1 any.
// A row of logits is [pixel][16 halves], to the base 2. Kernels make up the absent pixels around a row.
#pragma once

#include "backend/cuda/kernels/params.h"
#include "image/pyramid.h"

namespace usp::cuda {

inline constexpr int kQuadBytes = 4 * sizeof(float);
// The colour and its first layers.
inline constexpr int kImagesInALaunch = 8;

// As TensorView, for the filter's tensors. They are never parked, so finding a row takes a quarter of the instructions.
struct RingView {
  Range rows;
  DeviceAddress origin = 0;  // where row 0 would be, if no row wrapped
  int first_wrapped = 0, capacity = 0;
  int width = 0, blocks = 0;
  int block_bytes = 0, row_bytes = 0;

  [[nodiscard]] constexpr DeviceAddress row(int y) const {
    return origin + int64_t{y >= first_wrapped ? y - capacity : y} * row_bytes;
  }
  bool operator==(const RingView&) const = default;
};

// Four lanes encode a 2x2 block, a pixel each, and lane t has channels 4t to 4t + 3 of each block of 16. So that no
// value changes lanes, the input tensor stores a pixel's features, and then one of the flags, in those 12 channels.
constexpr int stored_input_channel(int channel) {
  const bool is_flag = channel >= 4 * kPixelFeatures;
  const int lane = is_flag ? channel % 4 : channel / kPixelFeatures;
  const int value = is_flag ? kPixelFeatures : channel % kPixelFeatures;
  return value / 4 * kBlockChannels + 4 * lane + value % 4;
}

// How light is read and written.
struct LightCoding {
  bool hdr = true, srgb = false;
  float ldr_exposure = 1;

  bool operator==(const LightCoding&) const = default;
};

struct EncodeBlocksParams {
  EncodeParams encode;
  Pixels coverage;
  LightCoding light;
  bool lightmap = false;
  RingView values;  // has no rows unless the plan keeps pixels

  bool operator==(const EncodeBlocksParams&) const = default;
};

// Adds a layer to the values that encoding has just stored.
struct KeepLayerParams {
  Pixels image;
  LightCoding light;
  RingView values;
  Point origin;
  int layer = 0;

  bool operator==(const KeepLayerParams&) const = default;
};

// A head's columns come in groups of 16, which are two multiplications. Its weights are
// [block of inputs][group][lane][2][4 inputs]: lane 4g + t has inputs 4t + (0, 2, 1, 3) of columns g and g + 8, in one
// load. They are multiplied by log2(e). First comes a block whose inputs are all 1, with each bias as two halves.
struct HeadParams {
  static constexpr int kGroupColumns = 16;

  RingView features;
  Swizzle swizzle = Swizzle::kForNeighbours;
  DeviceAddress weights = 0;

  bool operator==(const HeadParams&) const = default;
};

// What is filtered at full size: the values that encoding kept, or else the caller's HDR images.
struct FullSizeValues {
  RingView kept;
  std::array<FloatImage, kImagesInALaunch> images;
  FloatImage albedo;
  Size size;
  Point origin;  // the tensors' top left corner in the images

  bool operator==(const FullSizeValues&) const = default;
};

// For both kernels of the way down.
struct PoolParams {
  // Of a block of the second, at full size. It has a thread for each pixel of level 2.
  static constexpr Size kCoarseTile{16 * kPyramidCell, kPyramidCell};
  static constexpr int kCoarseThreads = kCoarseTile.width * kCoarseTile.height / 16;

  FullSizeValues full;
  // From level 1. A head's first group is its logits, ordered by channel_of_column(). That of level 1 has a second,
  // whose column 2t is the pooling logit of pixel t of the block.
  std::array<HeadParams, kPyramidLevels - 1> heads;
  std::array<RingView, kPyramidLevels - 1> logits, values;
  bool pools_states = false;

  bool operator==(const PoolParams&) const = default;
};

// Of a block on the way up, at any level.
inline constexpr Size kBlendTile{32, 8};

struct BlendParams {
  static constexpr int kPixelsOfThread = 2, kThreads = kBlendTile.width * kBlendTile.height / kPixelsOfThread;

  RingView logits, values, coarser, target;  // the last level has no rows in `coarser`
  bool has_states = false;

  bool operator==(const BlendParams&) const = default;
};

// The plain kernel writes only the colour, and plainly. It can drop each weight once that is used, and so has the
// registers for more pixels.
struct FilterParams {
  static constexpr int pixels_of_thread(bool is_plain) { return is_plain ? 4 : 2; }
  static constexpr int threads(bool is_plain) {
    return kBlendTile.width * kBlendTile.height / pixels_of_thread(is_plain);
  }

  FullSizeValues full;
  HeadParams head;  // column 8j + 2t + i is logit 2j + i of pixel t
  RingView coarser;
  LightCoding light;
  bool has_charts = false;  // a lightmap with coverage
  Range images;             // as in Frame::filtered_image()
  std::array<Pixels, kImagesInALaunch> outputs;
  uint32_t mattes = 0;  // a bit for each output
  Rect rect;
  Point shift;  // from the tensors to the outputs

  // Whether results are stored as they are.
  [[nodiscard]] constexpr bool writes_plainly(int output) const {
    return light.hdr && !has_charts && holds_aligned_floats(outputs[output]) &&
           (outputs[output].channels > 1 || (mattes >> output & 1) != 0);
  }
  bool operator==(const FilterParams&) const = default;
};

}  // namespace usp::cuda
