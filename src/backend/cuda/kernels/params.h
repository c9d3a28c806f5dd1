// The one argument of each kernel. The host and the kernels both include this.
#pragma once

#include <optional>
#include <utility>

#include "backend/cuda/kernels/layout.h"
#include "backend/operation.h"
#include "image/census.h"
#include "image/coding.h"
#include "image/view.h"
#include "model/graph.h"

namespace usp::cuda {

inline constexpr int kWarpSize = 32;

// ---- Images ----

// As ImageView. A staged part of an image keeps the coordinates and the size of the whole.
struct Pixels {
  DeviceAddress origin = 0;
  int64_t channel_stride = 0, pixel_stride = 0, row_stride = 0;
  Size size;
  int channels = 0;  // 0: there is no such image
  Format format = Format::kFloat;
  bool aligned = true;  // every value, to its own size
  ValueEncoding encoding = ValueEncoding::kDefault;

  bool operator==(const Pixels&) const = default;
};

// And they need no decoding.
constexpr bool holds_aligned_floats(const Pixels& image) {
  return image.format == Format::kFloat && image.aligned && image.encoding <= ValueEncoding::kPlain;
}

// An image whose addresses take half the instructions of any other's, and whose values are read as they are.
struct FloatImage {
  DeviceAddress origin = 0;
  int pixel_stride = 0, row_stride = 0;
  int64_t to_green = 0, to_blue = 0;  // from red. A missing channel repeats the last

  static constexpr bool can_be(const Pixels& image) {
    return holds_aligned_floats(image) && std::in_range<int>(image.pixel_stride) &&
           std::in_range<int>(image.row_stride);
  }
  static constexpr FloatImage of(const Pixels& image) {
    return {image.origin, static_cast<int>(image.pixel_stride), static_cast<int>(image.row_stride),
            std::min(1, image.channels - 1) * image.channel_stride,
            std::min(2, image.channels - 1) * image.channel_stride};
  }
  bool operator==(const FloatImage&) const = default;
};

struct Exposure {
  DeviceAddress measured = 0;  // a float; 0 if the exposure is given
  float given = 1;

  bool operator==(const Exposure&) const = default;
};

// Sums over exposure bins. Integers and maxima come out the same in any order, so the exposure does too.
struct Tally {
  static constexpr double kLog2Unit = 1 << 24;

  unsigned long long bins = 0, lit_bins = 0, log2_sum = 0;  // the last in two's complement
  // A value's rank above the complement of its pixel's index; 0 if there is none. For `smallest`, the value is negated.
  unsigned long long smallest = 0, largest = 0, bad_pixels = 0;
  double sum = 0;
};

// Starts as zeros. Whoever adds an image's last bin moves `running` to `total`, and zeroes it again.
struct Summary {
  Tally running, total;
  float exposure = 0;
};

struct ReduceImageParams {
  static constexpr int kBinsPerBlock = 8;  // a warp for each

  Pixels color;
  Rect bins;
  DeviceAddress summary = 0;
  bool is_signed = false, statistics = false;

  bool operator==(const ReduceImageParams&) const = default;
};

// Of the kernels that give each pixel a thread: the grid is rows x blocks of a row, as only x can pass 65,535.
inline constexpr int kPixelsPerBlock = 128;

// Atomics on one cache line take turns, so the blocks spread theirs over many. They start as zeros.
struct CensusShards {
  static constexpr int kShards = 64, kCounts = Census::kCounts * std::tuple_size_v<FrameCensus>;

  uint32_t counts[kShards][kWarpSize]{};  // each begins with a FrameCensus
};

// Its grid is blocks of a row x groups of rows.
struct EncodeParams {
  static constexpr int kRowsOfThread = 4;

  Pixels color, albedo, normal;
  std::optional<std::array<FloatImage, 3>> floats;  // the same, if each is RGB floats, or is missing and reads as 0
  Coding coding;
  Exposure exposure;
  TensorView target;
  Point origin;   // the tensor's top left corner in the image
  Rect readable;  // the pixels of the image that lie under the target's rows; never empty
  Rect counted;
  DeviceAddress shards = 0;

  bool operator==(const EncodeParams&) const = default;
};

// What a frame leaves in pinned host memory, where it is read without any call that could order the caller's streams.
struct Readback {
  Summary summary;
  FrameCensus census;
};

// For one warp, which fills a Readback and zeroes the shards again.
struct PublishParams {
  DeviceAddress summary = 0, shards = 0, readback = 0;

  bool operator==(const PublishParams&) const = default;
};

struct CopyParams {
  Pixels from, to;
  Rect rect;    // in `from`
  Point shift;  // from there to `to`
  bool is_signed = false;

  bool operator==(const CopyParams&) const = default;
};

// As Operation, on scratch images with all their channels.
struct OperationParams {
  OperationKind kind = OperationKind::kMix;
  std::array<Pixels, Operation::kMaxSources> sources;
  Pixels target;
  Rect rect;
  float amount = 0;
  Wrap wrap;
  Point margin, overlap;

  bool operator==(const OperationParams&) const = default;
};

// ---- Convolutions ----

// A warp computes 4 rows of 16 pixels, for as many channels as its kernel is wide, and a block's 8 warps are a tile.
inline constexpr int kWarpRows = 4, kWarpPixels = 16, kTileWarps = 8;
// Of a tile's x, so that even in an upsampled source the swizzle of a patch starts afresh. Others need half of it.
inline constexpr int kTileAlignment = 32;
inline constexpr int kWidestMmaTile = 64;

// Over an upsampled source, a 3x3 kernel is a 2x2 kernel over the small tensor, and one of four by the parity of the
// pixel: its phase. A warp of such a folded step computes one phase, so every other pixel of every other row.
enum class Folding {
  kNone,
  kTwoPhases,  // a block computes the even or the odd rows, and needs half of the weights
  kFourPhases
};

constexpr int phases_of(Folding folding) { return 1 << static_cast<int>(folding); }

struct ConvolveSource {
  TensorView tensor;
  int halvings = 0;  // 1 if it is upsampled
  // What a tile reads of each block of channels: a patch of pixels, and this many taps' weights.
  int patch_rows = 0, patch_pitch = 0, patch_bytes = 0, taps = 0;

  bool operator==(const ConvolveSource&) const = default;
};

// Where the last step puts its result, in place of a tensor.
struct Decoding {
  Pixels image;
  Coding coding;
  Exposure exposure;
  Point shift;  // from the tensor to the image

  bool operator==(const Decoding&) const = default;
};

// What becomes of a launch's sums.
struct Destination {
  Rect rect;  // the pixels that are wanted, before pooling
  bool relu = true;
  TensorView whole, pooled;  // either has no blocks if it is not wanted
  Decoding decoding;

  bool operator==(const Destination&) const = default;
};

// Rows that are cut into tiles of one shape, and the blocks that take them.
struct TiledRows {
  std::array<ConvolveSource, kMaxConcatInputs> sources;
  Point first_tile;  // x is a multiple of kTileAlignment
  Size tile, tiles;
  int warps_across = 0;
  int first_block = 0, blocks = 0;  // both are multiples of the variants

  bool operator==(const TiledRows&) const = default;
};

// A block keeps to one variant: a slice of the output channels, and with two phases a parity of rows. The blocks of a
// variant take its tiles in turns, row by row, so that all of them work on the same part of the image at once.
struct ConvolveParams {
  static constexpr int kWidestPatchBytes = (kTileWarps * kWarpPixels + 2) * kPixelBytes;

  std::array<TiledRows, 2> parts;  // the second may have the last rows; see Tiling
  int source_count = 0;
  DeviceAddress zeros = 0;  // a patch's row of them, for the rows that a source does not have

  DeviceAddress weights = 0;  // [parity of rows][source][block]
  DeviceAddress bias = 0;     // floats, by column
  int columns = 0;            // of the weights
  int parity_bytes = 0;
  Destination destination;

  int variants = 0;
  bool upwards = false;  // starting where the step before ended finds its last rows still in the cache

  // Shared memory holds the variant's weights for good, or else they come with each patch. The rest is a ring.
  int resident_bytes = 0, ring_bytes = 0;
  int stages = 0, stage_bytes = 0;  // the equal parts of the ring, for the kernels that need it so

  bool operator==(const ConvolveParams&) const = default;
};

// Two steps as one, with the tensor between them in shared memory. A warpgroup walks down a strip by itself, 4 rows at
// a time; of the 64 pixels that the first step makes in a row, the second can finish 62.
struct ChainParams {
  static constexpr int kStripPixels = 4 * kWarpPixels, kFinishedPixels = kStripPixels - 2;
  // The source's patch starts on an even pixel, since the swizzle swaps pairs.
  static constexpr int kPatchPitch = (kStripPixels + 4) * kPixelBytes, kPatchBytes = (kWarpRows + 2) * kPatchPitch;
  static constexpr int kMiddlePitch = (kStripPixels + 2) * kPixelBytes, kMiddleBlockBytes = kWarpRows * kMiddlePitch;

  TensorView source;
  int height = 0;
  DeviceAddress zeros = 0;
  std::array<DeviceAddress, 2> weights{}, bias{};
  Destination destination;

  // Rows go in fours from a multiple of 4, since where a group ends decides the order of the second step's sums.
  Point first_tile;
  Size tiles;
  int ring_bytes = 0;  // of each warpgroup

  bool operator==(const ChainParams&) const = default;
};

// Shared memory that a convolution's block declares by itself, for biases and barriers.
inline constexpr int kStaticSharedBytes = 1024;

}  // namespace usp::cuda
