// One step over one batch of tiles: transform the inputs, multiply at each of 36 positions, transform the sums.
//
// Scratch is 37 planes of [block][tile][lane]. The inputs of position p are in plane p + 1 and its sums go to plane p,
// which was read just before and so is still in the first-level cache.
//
// Registers while multiplying: tiles x blocks of sums, a vector of weights for each block, and one broadcast input.
// That is 12 x 2 + 3 of 32 registers, or 6 x 2 + 3 of 16.
#if defined(USP_CPU_CONVOLVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_CONVOLVE_INL_H
#undef USP_CPU_CONVOLVE_INL_H
#else
#define USP_CPU_CONVOLVE_INL_H
#endif

#include <limits>

#include "backend/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

#ifndef PB
#define PB 2
#endif
inline constexpr int kSumRegisters = kRegisters * 3 / 4;
inline constexpr int kPanelBlocks = kRegisters == 32 ? PB : 2;
inline constexpr int kBlockFloats = kBatchTiles * kLanes;

using Points = std::array<Vector, kPoints>;
using TileLine = std::array<Vector, kTile>;

// ---- Inputs ----

HWY_INLINE Points to_points(Vector d0, Vector d1, Vector d2, Vector d3, Vector d4, Vector d5) {
  const Vector even1 = msub(4, d2, d4), odd1 = msub(4, d1, d3), even2 = d4 - d2, odd2 = d3 - d1;
  return {madd(4, d0 - d2, even2), even1 + odd1,         even1 - odd1,
          madd(2, odd2, even2),    msub(2, odd2, even2), msub(4, odd2, d5 - d3)};
}

// The same for the upsampled line a b b c c d.
HWY_INLINE Points to_points(Vector a, Vector b, Vector c, Vector d) {
  const Vector rise = c - b, half = msub(4, b, c);
  return {madd(4, a - b, rise), half + half, hn::Zero(kFloats), splat(3) * rise, b - c, msub(4, rise, d - c)};
}

// Transforms one row of tiles of one source. `out` is the first tile's first block at position 0.
template <bool kUpsampled>
HWY_NOINLINE void transform_inputs(const Tensor& source, int y, Range tiles, float* out, ptrdiff_t plane) {
  constexpr int kSide = kUpsampled ? 4 : 6, kStep = kUpsampled ? kTile / 2 : kTile;
  const ptrdiff_t pixel = source.channels;
  std::array<const float*, kSide> rows;
  for (int i = 0; i < kSide; ++i) rows[i] = source.row((kUpsampled ? y >> 1 : y) - 1 + i) - pixel;

  for (int tile = tiles.begin; tile < tiles.end; ++tile, out += kLanes) {
    for (int channel = 0; channel < pixel; channel += kLanes) {
      std::array<Points, kSide> lines;
      USP_UNROLLED for (int i = 0; i < kSide; ++i) {
        const float* p = rows[i] + tile * kStep * pixel + channel;
        if constexpr (kUpsampled) {
          lines[i] = to_points(load(p), load(p + pixel), load(p + 2 * pixel), load(p + 3 * pixel));
        } else {
          lines[i] = to_points(load(p), load(p + pixel), load(p + 2 * pixel), load(p + 3 * pixel), load(p + 4 * pixel),
                               load(p + 5 * pixel));
        }
      }
      float* block = out + channel * kBatchTiles;
      USP_UNROLLED for (int j = 0; j < kPoints; ++j) {
        Points column;
        if constexpr (kUpsampled) {
          column = to_points(lines[0][j], lines[1][j], lines[2][j], lines[3][j]);
        } else {
          column = to_points(lines[0][j], lines[1][j], lines[2][j], lines[3][j], lines[4][j], lines[5][j]);
        }
        USP_UNROLLED for (int i = 0; i < kPoints; ++i) {
          if (!kUpsampled || !upsampled_vanishes_at(i * kPoints + j))
            store(column[i], block + (i * kPoints + j) * plane);
        }
      }
    }
  }
}

// ---- Products ----

// Fetches what the thread needs next into the second-level cache, a line at a time between multiplications.
class Prefetcher {
 public:
  void add(const float* begin, ptrdiff_t floats) { spans_[count_++] = {begin, begin + floats}; }
  HWY_INLINE void advance() {
    if (at_ >= end_) {
      if (next_ == count_) return;
      at_ = spans_[next_].first;
      end_ = spans_[next_++].second;
    }
    for (int i = 0; i < 4; ++i) __builtin_prefetch(at_ + 16 * i, 0, 2);
    at_ += 64;
  }

 private:
  const float *at_ = nullptr, *end_ = nullptr;
  int next_ = 0, count_ = 0;
  std::array<std::pair<const float*, const float*>, 64> spans_;
};

template <int kTiles, int kBlocks>
HWY_INLINE void multiply_group(const float* inputs, std::span<const int> block_depths, const float* weights, float* out,
                               Prefetcher& prefetcher) {
  Vector sums[kTiles][kBlocks];
  USP_UNROLLED for (auto& tile : sums) { USP_UNROLLED for (Vector& sum : tile) sum = hn::Zero(kFloats); }
  for (const int depth : block_depths) {
    prefetcher.advance();
    for (const float* input = inputs; input < inputs + depth; ++input, weights += kBlocks * kLanes) {
      Vector w[kBlocks];
      USP_UNROLLED for (int b = 0; b < kBlocks; ++b) w[b] = load(weights + b * kLanes);
      USP_UNROLLED for (int t = 0; t < kTiles; ++t) {
        USP_UNROLLED for (int b = 0; b < kBlocks; ++b) sums[t][b] = madd(input[t * kLanes], w[b], sums[t][b]);
      }
    }
    inputs += kBlockFloats;
  }
  USP_UNROLLED for (int b = 0; b < kBlocks; ++b) {
    USP_UNROLLED for (int t = 0; t < kTiles; ++t) store(sums[t][b], out + b * kBlockFloats + t * kLanes);
  }
}

// One position and one panel, for all tiles. A short batch is rounded up, and the extra sums are never read.
template <int kBlocks>
HWY_NOINLINE void multiply_panel(int blocks, int tiles, const float* inputs, std::span<const int> block_depths,
                                 const float* weights, float* out, Prefetcher& prefetcher) {
  if constexpr (kBlocks > 1) {
    if (blocks < kBlocks)
      return multiply_panel<kBlocks - 1>(blocks, tiles, inputs, block_depths, weights, out, prefetcher);
  }
  constexpr int kGroup = std::min(kSumRegisters / kBlocks, 12), kSmallGroup = 6;
  static_assert(kBatchTiles % kGroup == 0 && kBatchTiles % kSmallGroup == 0);
  if (round_up(tiles, kGroup) <= round_up(tiles, kSmallGroup)) {
    for (int t = 0; t < tiles; t += kGroup) {
      multiply_group<kGroup, kBlocks>(inputs + t * kLanes, block_depths, weights, out + t * kLanes, prefetcher);
    }
  } else {
    for (int t = 0; t < tiles; t += kSmallGroup) {
      multiply_group<kSmallGroup, kBlocks>(inputs + t * kLanes, block_depths, weights, out + t * kLanes, prefetcher);
    }
  }
}

// ---- Outputs ----

HWY_INLINE TileLine from_points(Vector m0, Vector m1, Vector m2, Vector m3, Vector m4, Vector m5) {
  const Vector sum1 = m1 + m2, difference1 = m1 - m2, sum2 = m3 + m4, difference2 = m3 - m4;
  return {m0 + sum1 + sum2, madd(2, difference2, difference1), madd(4, sum2, sum1),
          madd(8, difference2, difference1) + m5};
}

// Finishes one row of tiles. `sums` is the first tile's block 0 at position 0.
template <bool kPooled>
HWY_NOINLINE void transform_outputs(const Convolution& convolution, int y, Range tiles, Range channels,
                                    const float* sums, ptrdiff_t plane) {
  constexpr int kScale = kPooled ? 2 : 1, kSide = kTile / kScale;
  const Tensor& target = convolution.target;
  const ptrdiff_t pixel = target.channels;
  const float* bias = convolution.packed->bias();
  const Vector floor = splat(convolution.packed->step->relu ? 0 : -std::numeric_limits<float>::infinity());
  std::array<float*, kSide> rows;  // null where the tile hangs over the top or the bottom
  for (int i = 0; i < kSide; ++i) {
    rows[i] = convolution.rows.contains(y + i * kScale) ? target.row(y / kScale + i) : nullptr;
  }

  for (int tile = tiles.begin; tile < tiles.end; ++tile, sums += kLanes) {
    for (int channel = channels.begin; channel < channels.end; channel += kLanes) {
      std::array<TileLine, kPoints> columns;
      USP_UNROLLED for (int j = 0; j < kPoints; ++j) {
        const float* m = sums + channel * kBatchTiles + j * plane;
        const ptrdiff_t down = kPoints * plane;
        // The point 1 counts once towards every output, so one addition there biases the whole tile.
        const Vector at_one = j == 1 ? load(m + down) + load(bias + channel) : load(m + down);
        columns[j] = from_points(load(m), at_one, load(m + 2 * down), load(m + 3 * down), load(m + 4 * down),
                                 load(m + 5 * down));
      }
      std::array<TileLine, kTile> lines;
      USP_UNROLLED for (int i = 0; i < kTile; ++i) {
        lines[i] =
            from_points(columns[0][i], columns[1][i], columns[2][i], columns[3][i], columns[4][i], columns[5][i]);
      }
      USP_UNROLLED for (int i = 0; i < kSide; ++i) {
        if (rows[i] == nullptr) continue;
        USP_UNROLLED for (int j = 0; j < kSide; ++j) {
          Vector value = lines[i * kScale][j * kScale];
          if constexpr (kPooled) {
            value = hn::Max(hn::Max(value, lines[2 * i][2 * j + 1]),
                            hn::Max(lines[2 * i + 1][2 * j], lines[2 * i + 1][2 * j + 1]));
          }
#ifdef NT
          hn::Stream(hn::Max(value, floor), kFloats, rows[i] + (tile * kSide + j) * pixel + channel);
#else
          store(hn::Max(value, floor), rows[i] + (tile * kSide + j) * pixel + channel);
#endif
        }
      }
    }
  }
  for (float* row : rows) {
    if (row != nullptr) target.clear_margins(row, {tiles.begin * kSide, tiles.end * kSide}, channels);
  }
}

// ---- The batch ----

inline void convolve(const Convolution& convolution, const Batch& batch, const Batch& next, float* scratch) {
  const PackedStep& packed = *convolution.packed;
  const auto plane = static_cast<ptrdiff_t>(packed.plane_floats());
  const auto top_of = [&](int tile_row) { return convolution.first_tile_row + tile_row * kTile; };
  const auto offset_of = [&](int tile_row) { return (tile_row - batch.tiles.y.begin) * batch.tiles.x.size() * kLanes; };

  for (int row = batch.tiles.y.begin; row < batch.tiles.y.end; ++row) {
    float* out = scratch + plane + offset_of(row);
    for (size_t i = 0; i < packed.sources.size(); ++i) {
      const bool upsampled = packed.step->sources[packed.sources[i]].upsampled;
      const Tensor& source = convolution.sources[i];
      (upsampled ? transform_inputs<true> : transform_inputs<false>)(source, top_of(row), batch.tiles.x, out, plane);
      out += source.channels * kBatchTiles;
    }
  }

  Prefetcher prefetcher;
#ifndef NOPF
#ifndef NT
  if (batch.tiles.y.size() == 1) {
    const int sc = packed.step->pooled ? 2 : 1;
    for (int i = 0; i < 4 / sc; ++i)
      prefetcher.add(convolution.target.row(std::max(0, top_of(batch.tiles.y.begin) / sc + i)) +
                         batch.tiles.x.begin * 4 / sc * convolution.target.channels,
                     batch.tiles.x.size() * 4 / sc * convolution.target.channels);
  }
#endif
  if (!next.tiles.empty()) {
    for (size_t i = 0; i < packed.sources.size(); ++i) {
      const int sc = packed.step->sources[packed.sources[i]].upsampled ? 2 : 1;
      const Tensor& source = convolution.sources[i];
      for (int r = next.tiles.x == batch.tiles.x ? 1 : -1; r <= 4 / sc; ++r)
        prefetcher.add(
            source.row(top_of(next.tiles.y.begin) / sc + r) + (next.tiles.x.begin * 4 / sc - 1) * source.channels,
            (next.tiles.x.size() * 4 / sc + 2) * source.channels);
    }
  }
#endif

  const Range blocks = packed.blocks_of(batch.panels);
  const int tiles = batch.tiles.x.size() * batch.tiles.y.size();
  for (int position = 0; position < kPositions; ++position) {
    const int skipped = upsampled_vanishes_at(position) ? packed.upsampled_blocks : 0;
    float* sums = scratch + position * plane;
    for (int block = blocks.begin; block < blocks.end; block += kPanelBlocks) {
      multiply_panel<kPanelBlocks>(blocks.end - block, tiles, sums + plane + skipped * kBlockFloats,
                                   std::span(packed.block_depth).subspan(skipped),
                                   packed.panel_weights(position, block), sums + block * kBlockFloats, prefetcher);
    }
  }

  const Range channels{blocks.begin * kLanes, blocks.end * kLanes};
  for (int row = batch.tiles.y.begin; row < batch.tiles.y.end; ++row) {
    (packed.step->pooled ? transform_outputs<true> : transform_outputs<false>)(convolution, top_of(row), batch.tiles.x,
                                                                               channels, scratch + offset_of(row),
                                                                               plane);
  }
#ifdef NT
  hwy::FlushStream();
#endif
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
