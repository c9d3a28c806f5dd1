// One step over one batch of tiles: transform the inputs, multiply at each position, transform the sums.
//
// A tensor's row is [block][pixel][lane], and a batch's scratch is [block][plane][tile][lane]. Inputs go into the
// scratch one plane up, so that each position's sums can take the plane below its inputs.
//
// This is F(4x4, 3x3) as 36 matrix products, after Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks"
// (CVPR 2016).
#if defined(USP_CPU_CONVOLVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef USP_CPU_CONVOLVE_INL_H
#undef USP_CPU_CONVOLVE_INL_H
#else
#define USP_CPU_CONVOLVE_INL_H
#endif

#include "backend/cpu/multiply-inl.h"
#include "backend/cpu/transform-inl.h"

HWY_BEFORE_NAMESPACE();
namespace usp::cpu::HWY_NAMESPACE {

// The pixels under a rectangle of tiles, in a tensor at the step's level or, if `halved`, one level down.
inline Rect pixels_under(const Convolution& convolution, Rect tiles, bool halved) {
  const int shift = halved ? 1 : 0, side = kTile >> shift;
  return {{tiles.x.begin * side, tiles.x.end * side},
          Range{tiles.y.begin * side, tiles.y.end * side}.shifted(convolution.first_tile_row >> shift)};
}

inline void convolve(const Convolution& convolution, const Batch& batch, const Batch& next, float* scratch) {
  const PackedStep& packed = *convolution.packed;
  const auto [columns, rows] = batch.tiles;
  const auto top_of = [&](int row) { return convolution.first_tile_row + row * kTile; };
  const auto first_tile_of = [&, width = columns.size(), top = rows.begin](int row) {
    return scratch + (row - top) * width * kLanes;
  };
  const Range blocks = packed.blocks_of(batch.panels);

  Prefetcher prefetcher;
  prefetcher.add(convolution.target, pixels_under(convolution, batch.tiles, packed.step->pooled), blocks);
  if (packed.step->unpooled)
    prefetcher.add(convolution.unpooled, pixels_under(convolution, batch.tiles, false), blocks);
  ptrdiff_t source_offset = kPlane;
  for (size_t i = 0; i < packed.sources.size(); ++i) {
    const Tensor& source = convolution.sources[i];
    const bool upsampled = packed.step->sources[packed.sources[i]].upsampled;
    for (int row = rows.begin; row < rows.end; ++row) {
      (upsampled ? transform_inputs<true> : transform_inputs<false>)(source, top_of(row), columns,
                                                                     first_tile_of(row) + source_offset);
    }
    source_offset += source.blocks() * kBlockFloats;

    if (next.tiles.empty()) continue;
    const auto [x, y] = pixels_under(convolution, next.tiles, upsampled);
    const int first_new_row = next.tiles.x == columns ? y.begin + 1 : y.begin - 1;
    prefetcher.add(source, {{x.begin - 1, x.end + 1}, {first_new_row, y.end + 1}}, {0, source.blocks()});
  }

  multiply(packed, columns.size() * rows.size(), blocks, scratch, prefetcher);

  const auto finish = !packed.step->pooled    ? transform_outputs<true, false>
                      : packed.step->unpooled ? transform_outputs<true, true>
                                              : transform_outputs<false, true>;
  for (int row = rows.begin; row < rows.end; ++row)
    finish(convolution, top_of(row), columns, blocks, first_tile_of(row));
}

}  // namespace usp::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
