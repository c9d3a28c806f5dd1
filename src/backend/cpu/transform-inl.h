// Winograd's transforms between tensors and a batch's scratch, a vector of channels at a time.
//
// Both layouts put every offset within a tile at a distance known at compile time. With strides in registers, the 72
// addresses of a tile spill and the transforms take twice as long.
//
// A tensor's row is [block][pixel][lane], and the scratch is [block][plane][tile][lane]. The transforms are those of
// F(4x4, 3x3) in Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (CVPR 2016).
#if defined(USP_CPU_TRANSFORM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_TRANSFORM_INL_H
#undef USP_CPU_TRANSFORM_INL_H
#else
#define USP_CPU_TRANSFORM_INL_H
#endif

#include <limits>

#include "backend/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

using Points = std::array<Vector, kPoints>;
using TileLine = std::array<Vector, kTile>;

// ---- Inputs ----

HWY_INLINE Points to_points(const std::array<Vector, 6>& line) {
  const auto& [d0, d1, d2, d3, d4, d5] = line;
  const Vector even1 = msub(4, d2, d4), odd1 = msub(4, d1, d3), even2 = d4 - d2, odd2 = d3 - d1;
  return {madd(4, d0 - d2, even2), even1 + odd1,         even1 - odd1,
          madd(2, odd2, even2),    msub(2, odd2, even2), msub(4, odd2, d5 - d3)};
}

// The same for the upsampled line a b b c c d.
HWY_INLINE Points to_points(const std::array<Vector, 4>& line) {
  const auto& [a, b, c, d] = line;
  const Vector rise = c - b, half = msub(4, b, c);
  return {madd(4, a - b, rise), half + half, hn::Zero(kFloats), splat(3) * rise, b - c, msub(4, rise, d - c)};
}

// Transforms one row of tiles of one source. `scratch` is the first tile's first block at position 0.
// A window slides along the row, so the two columns that neighbouring tiles share are transformed once.
template <bool kUpsampled>
HWY_NOINLINE void transform_inputs(const Tensor& source, int y, Range tiles, float* scratch) {
  constexpr int kStep = kUpsampled ? kTile / 2 : kTile, kSide = kStep + 2;
  std::array<const float*, kSide> rows;
  for (int i = 0; i < kSide; ++i) rows[i] = source.row((kUpsampled ? y >> 1 : y) - 1 + i) - kLanes;

  for (int block = 0; block < source.blocks(); ++block) {
    ptrdiff_t at = block * source.block_stride() + tiles.begin * kStep * kLanes;
    float* out = scratch + block * kBlockFloats;
    std::array<std::array<Vector, kSide>, kPoints> window;
    const auto take_column = [&](int x) HWY_ATTR {
      std::array<Vector, kSide> column;
      USP_UNROLLED for (int i = 0; i < kSide; ++i) column[i] = load(rows[i] + at + x * kLanes);
      const Points points = to_points(column);
      USP_UNROLLED for (int i = 0; i < kPoints; ++i) window[i][x] = points[i];
    };

    take_column(0);
    take_column(1);
    for (int tile = tiles.begin; tile < tiles.end; ++tile, at += kStep * kLanes, out += kLanes) {
      USP_UNROLLED for (int x = 2; x < kSide; ++x) take_column(x);
      USP_UNROLLED for (int i = 0; i < kPoints; ++i) {
        const Points line = to_points(window[i]);
        USP_UNROLLED for (int j = 0; j < kPoints; ++j) {
          const int position = i * kPoints + j;
          if (!kUpsampled || !upsampled_vanishes_at(position)) store(line[j], out + position * kPlane);
        }
        window[i][0] = window[i][kStep];
        window[i][1] = window[i][kStep + 1];
      }
    }
  }
}

// ---- Outputs ----

HWY_INLINE TileLine from_points(Vector m0, Vector m1, Vector m2, Vector m3, Vector m4, Vector m5) {
  const Vector sum1 = m1 + m2, difference1 = m1 - m2, sum2 = m3 + m4, difference2 = m3 - m4;
  return {m0 + sum1 + sum2, madd(2, difference2, difference1), madd(4, sum2, sum1),
          madd(8, difference2, difference1) + m5};
}

// Stores a row of tiles to one of a step's results, which is pooled if `kScale` is 2.
template <int kScale>
class TileWriter {
 public:
  HWY_INLINE TileWriter(const Tensor& target, Range computed, int y)
      : target_(target), block_stride_(target.block_stride()) {
    for (int i = 0; i < kSide; ++i) rows_[i] = computed.contains(y + i * kScale) ? target.row(y / kScale + i) : nullptr;
  }

  HWY_INLINE void write(const std::array<TileLine, kTile>& lines, Vector floor, int block, int tile) const {
    const ptrdiff_t at = block * block_stride_ + tile * kSide * kLanes;
    USP_UNROLLED for (int i = 0; i < kSide; ++i) {
      if (rows_[i] == nullptr) continue;
      USP_UNROLLED for (int j = 0; j < kSide; ++j) {
        Vector value = lines[i * kScale][j * kScale];
        if constexpr (kScale == 2) {
          value = greater(greater(value, lines[2 * i][2 * j + 1]),
                          greater(lines[2 * i + 1][2 * j], lines[2 * i + 1][2 * j + 1]));
        }
        store(greater(value, floor), rows_[i] + at + j * kLanes);
      }
    }
  }

  void clear_margins(Range tiles, Range blocks) const {
    for (float* row : rows_) {
      if (row != nullptr) target_.clear_margins(row, {tiles.begin * kSide, tiles.end * kSide}, blocks);
    }
  }

 private:
  static constexpr int kSide = kTile / kScale;

  const Tensor& target_;
  ptrdiff_t block_stride_;
  std::array<float*, kSide> rows_;  // null where the tile hangs over the top or the bottom
};

// Finishes one row of tiles, for a result that is whole, pooled or both. `scratch` is the first tile's block 0 at
// position 0.
template <bool kWhole, bool kPooled>
HWY_NOINLINE void transform_outputs(const Convolution& convolution, int y, Range tiles, Range blocks,
                                    const float* scratch) {
  const float* bias = convolution.packed->bias();
  const Vector floor = splat(convolution.packed->step->relu ? 0 : -std::numeric_limits<float>::infinity());
  const TileWriter<1> whole(kPooled ? convolution.unpooled : convolution.target, kWhole ? convolution.rows : Range{},
                            y);
  const TileWriter<2> pooled(convolution.target, kPooled ? convolution.rows : Range{}, y);

  for (int block = blocks.begin; block < blocks.end; ++block) {
    const float* sums = scratch + block * kBlockFloats;
    for (int tile = tiles.begin; tile < tiles.end; ++tile, sums += kLanes) {
      std::array<TileLine, kPoints> columns;
      USP_UNROLLED for (int j = 0; j < kPoints; ++j) {
        const float* m = sums + j * kPlane;
        const ptrdiff_t down = kPoints * kPlane;
        // The point 1 counts once towards every output, so one addition there biases the whole tile.
        const Vector at_one = j == 1 ? load(m + down) + load(bias + block * kLanes) : load(m + down);
        columns[j] = from_points(load(m), at_one, load(m + 2 * down), load(m + 3 * down), load(m + 4 * down),
                                 load(m + 5 * down));
      }
      std::array<TileLine, kTile> lines;
      USP_UNROLLED for (int i = 0; i < kTile; ++i) {
        lines[i] =
            from_points(columns[0][i], columns[1][i], columns[2][i], columns[3][i], columns[4][i], columns[5][i]);
      }
      if constexpr (kWhole) whole.write(lines, floor, block, tile);
      if constexpr (kPooled) pooled.write(lines, floor, block, tile);
    }
  }
  whole.clear_margins(tiles, blocks);
  pooled.clear_margins(tiles, blocks);
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
