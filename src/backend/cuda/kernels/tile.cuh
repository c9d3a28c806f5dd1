// Who computes what in a convolution, and where its operands are. Both families of kernels cut the work alike.
//
// A convolution is a sum over chunks: a block of 16 channels of one source. For each, shared memory holds the tile's
// patch of pixels and the chunk's weights. A warp loads 16 pixels of a patch row as its A operand, once for each
// horizontal tap, and uses that for all the vertical taps.
//
// So it is a matrix product whose left matrix is never stored: the implicit GEMM of Chetlur et al., "cuDNN: Efficient
// Primitives for Deep Learning" (2014).
#pragma once

#include "backend/cuda/kernels/ptx.cuh"

namespace usp::cuda {

// Lane 4g + t holds columns 8j + 2t and the next, of pixel g in [4j] and [4j + 1], and of pixel g + 8 in the next two.
template <int kWidth, int kRows = kWarpRows>
using Sums = float[kRows][kWidth / 2];

// How rows of sums meet a patch: kTaps x kTaps taps, with the rows kRowStep apart.
template <int kTapCount, int kStep>
struct Stencil {
  static constexpr int kTaps = kTapCount, kRows = kWarpRows, kPatchRows = (kRows - 1) * kStep + kTaps;
  static constexpr int vertical_tap(int patch_row, int row) { return patch_row - row * kStep; }
};

// A warp's operands for any chunk of one source, as offsets from the chunk's patch and weights.
struct Operands {
  uint32_t columns[3];  // this lane's row of the A matrix in the warp's first patch row, for each horizontal tap
  uint32_t patch_pitch;
  uint32_t first_tap, group_pitch;  // of the weights; a group is 8 columns
};

// In the ring, a chunk is its weights and then its patch, or only the patch if the weights are resident.
struct Chunk {
  int bytes, streamed_bytes, resident_at;

  [[nodiscard]] __device__ SharedAddress patch(SharedAddress place) const { return place + streamed_bytes; }
  [[nodiscard]] __device__ SharedAddress weights(SharedAddress place, SharedAddress resident) const {
    return streamed_bytes > 0 ? place : resident + resident_at;
  }
};

// One row of a patch in global memory, block after block.
struct PatchRow {
  DeviceAddress from;
  uint32_t block_stride;

  PatchRow() = default;
  __device__ PatchRow(const TensorView& tensor, int y, int offset, DeviceAddress zeros) {
    const bool stored = (y >= tensor.rows.begin) & (y < tensor.rows.end);
    const DeviceAddress row = tensor.row(y) + offset;
    from = stored ? row : zeros;
    block_stride = stored ? tensor.block_bytes : 0;
  }
  __device__ void next_block() { from += block_stride; }
};

__device__ inline const TiledRows& own_part(const ConvolveParams& p) {
  return p.parts[blockIdx.x < p.parts[0].blocks ? 0 : 1];
}

// The tiles of one block, in order.
class TileCursor {
 public:
  __device__ explicit TileCursor(const ConvolveParams& params) : part_(own_part(params)), upwards_(params.upwards) {
    const unsigned first = (blockIdx.x - part_.first_block) / params.variants, step = part_.blocks / params.variants,
                   across = part_.tiles.width;
    tile_ = {static_cast<int>(first % across), static_cast<int>(first / across)};
    step_ = {static_cast<int>(step % across), static_cast<int>(step / across)};
  }

  [[nodiscard]] __device__ bool done() const { return tile_.y >= part_.tiles.height; }
  __device__ void next() {
    const int wraps = tile_.x + step_.x >= part_.tiles.width ? 1 : 0;
    tile_ = {tile_.x + step_.x - wraps * part_.tiles.width, tile_.y + step_.y + wraps};
  }
  [[nodiscard]] __device__ Point corner() const {
    return {part_.first_tile.x + tile_.x * part_.tile.width,
            part_.first_tile.y + (upwards_ ? part_.tiles.height - 1 - tile_.y : tile_.y) * part_.tile.height};
  }

 private:
  const TiledRows& part_;
  const bool& upwards_;
  Point tile_, step_;
};

template <int kWidth, Folding kFolding>
class Tiler {
 public:
  static constexpr bool kFolded = kFolding != Folding::kNone;
  static constexpr int kScale = kFolded ? 2 : 1;  // from one of a warp's pixels or rows to the next

  // `warp` counts the tile's warps; one that only copies passes 0.
  __device__ Tiler(const ConvolveParams& params, int warp) : p_(params) {
    const int variant = blockIdx.x % p_.variants;
    parity_ = kFolding == Folding::kTwoPhases ? variant % 2 : 0;
    first_column_ = (kFolding == Folding::kTwoPhases ? variant / 2 : variant) * kWidth;
    constexpr int kWarpsPerPhase = kTileWarps / phases_of(kFolding);
    phase_ = warp / kWarpsPerPhase;
    place_ = {warp % kWarpsPerPhase % own_part(p_).warps_across * kWarpPixels,
              warp % kWarpsPerPhase / own_part(p_).warps_across * kWarpRows};
  }

  [[nodiscard]] __device__ int first_column() const { return first_column_; }

  // The warp's first pixel.
  [[nodiscard]] __device__ Point origin(Point corner) const {
    return {corner.x + kScale * place_.x + phase_ % 2, corner.y + kScale * place_.y + phase_ / 2 + parity_};
  }

  // Without folding, the patch of an upsampled source holds each row twice.
  [[nodiscard]] __device__ PatchRow patch_row(const ConvolveSource& source, Point corner, int row) const {
    const int y = kFolded ? (corner.y >> source.halvings) - 1 + parity_ + row : (corner.y - 1 + row) >> source.halvings;
    return {source.tensor, y, (corner.x >> source.halvings) * kPixelBytes, p_.zeros};
  }
  // The tensor's row may end before the patch's does.
  [[nodiscard]] __device__ static int patch_row_bytes(const ConvolveSource& source, Point corner) {
    return min(source.patch_pitch, source.tensor.block_bytes - (corner.x >> source.halvings) * kPixelBytes);
  }

  // Calls copy(offset, from, bytes) for each chunk of the weights that stay in shared memory.
  __device__ void copy_resident_weights(const auto& copy) const {
    DeviceAddress weights = first_chunk();
    for (int s = 0, copied = 0; copied < p_.resident_bytes; ++s) {
      const ConvolveSource& source = own_part(p_).sources[s];
      for (int block = 0; block < source.tensor.blocks; ++block) {
        copy(copied, weights + slice_offset(source), slice_bytes(source));
        copied += slice_bytes(source);
        weights += chunk_stride(source);
      }
    }
  }

  // The variant's part of the first chunk's weights is at this plus slice_offset(), and chunks are chunk_stride()
  // apart.
  [[nodiscard]] __device__ DeviceAddress first_chunk() const { return p_.weights + parity_ * p_.parity_bytes; }
  [[nodiscard]] __device__ int chunk_stride(const ConvolveSource& source) const {
    return weight_bytes(p_.columns, source.taps);
  }
  [[nodiscard]] __device__ int slice_offset(const ConvolveSource& source) const {
    return weight_bytes(first_column_, source.taps);
  }
  [[nodiscard]] __device__ static int slice_bytes(const ConvolveSource& source) {
    return weight_bytes(kWidth, source.taps);
  }

  [[nodiscard]] __device__ int streamed_bytes(const ConvolveSource& source) const {
    return p_.resident_bytes > 0 ? 0 : slice_bytes(source);
  }

  [[nodiscard]] __device__ Operands operands(const ConvolveSource& source) const {
    const bool folds = kFolded && source.halvings > 0;
    const int step = folds ? 1 : kScale, lane = lane_index();
    Operands operands{.patch_pitch = static_cast<uint32_t>(source.patch_pitch),
                      .first_tap = folds ? phase_ * 4U * kTapBytes : 0,
                      .group_pitch = static_cast<uint32_t>(source.taps * kTapBytes)};
#pragma unroll
    for (int dx = 0; dx < 3; ++dx) {
      const int column = step * (place_.x + lane % kWarpPixels) + phase_ % 2 + dx;
      operands.columns[dx] = (step * place_.y + phase_ / 2) * source.patch_pitch +
                             swizzled_offset(kFolded ? column : (column + source.halvings) >> source.halvings,
                                             lane / kWarpPixels * 16, source.tensor.swizzle);
    }
    return operands;
  }

  // Calls multiply(stencil, operands, chunk) for each chunk of a tile.
  __device__ void for_each_chunk(const auto& multiply) const {
    int resident_at = 0;
    __builtin_assume(p_.source_count > 0);
    for (int s = 0; s < p_.source_count; ++s) {
      const ConvolveSource& source = own_part(p_).sources[s];
      const Operands places = operands(source);
      const int blocks = source.tensor.blocks, slice = slice_bytes(source), streamed = streamed_bytes(source);
      const int bytes = streamed + source.patch_bytes;
      __builtin_assume(blocks > 0);
      with_stencil(source, [&](auto stencil) {
#pragma unroll 1
        for (int block = 0; block < blocks; ++block, resident_at += slice) {
          multiply(stencil, places, Chunk{bytes, streamed, resident_at});
        }
      });
    }
  }

 private:
  // Calls visit(stencil) with the source's.
  __device__ static void with_stencil(const ConvolveSource& source, const auto& visit) {
    if constexpr (kFolded) {
      if (source.halvings > 0) return visit(Stencil<2, 1>{});
    }
    visit(Stencil<3, kScale>{});
  }

  const ConvolveParams& p_;
  int parity_, first_column_;
  int phase_;    // x + 2 y, where y is 0 if the block has only one parity
  Point place_;  // among the tile's pixels of that phase
};

}  // namespace usp::cuda
