#include "backend/cuda/pyramid.h"

#include "backend/cuda/images.h"

namespace usp::cuda {
namespace {

bool is_float_image(const ImageView& view) {
  return view.memory == MemoryKind::kCuda && FloatImage::can_be(pixels_of(view));
}
FloatImage float_image(const ImageView& view) { return FloatImage::of(pixels_of(view)); }

Range at_level(Range rows, int level) { return {rows.begin >> level, rows.end >> level}; }
Range doubled(Range rows) { return {2 * rows.begin, 2 * rows.end}; }
Range with_neighbours(Range rows) { return {rows.begin - 1, rows.end + 1}; }
// What a blend of these rows reads of the next level.
Range coarser_rows(Range rows) { return {(rows.begin - 1) >> 1, (rows.end >> 1) + 1}; }

Size tiles_over(Size pixels, Size tile) {
  return {divide_up(pixels.width, tile.width), divide_up(pixels.height, tile.height)};
}

}  // namespace

bool can_reread(const Frame& frame) {
  return coding_for(frame.kind).hdr && !frame.coverage && frame.filtered_images() <= kImagesInALaunch &&
         is_float_image(frame.color) && (!frame.albedo || is_float_image(*frame.albedo)) &&
         std::ranges::all_of(frame.layers, is_float_image, &FrameLayer::input);
}

void Pyramid::begin(const Frame& frame, float ldr_exposure) {
  frame_ = frame;
  light_ = coding_for(frame.kind).hdr ? LightCoding{} : LightCoding{false, frame.kind == Kind::kSrgb, ldr_exposure};
}

Launch Pyramid::encode(const EncodeTask& task, const EncodeParams& params, const Pixels& coverage) const {
  const RingView values = plan_.keeps_pixels ? slots_.values(task.values, doubled(task.rows)) : RingView{};
  return {kernels_.encode_blocks,
          tiles_over({4 * (params.target.width + 2), task.rows.size()}, {kPixelsPerBlock, EncodeParams::kRowsOfThread}),
          kPixelsPerBlock, 0, EncodeBlocksParams{params, coverage, light_, frame_.kind == Kind::kLightmap, values}};
}

Launch Pyramid::keep_layer(const EncodeTask& task, int layer, const Pixels& image) const {
  const LightCoding coding = frame_.layers[layer].kind == LayerKind::kLight ? light_ : LightCoding{};
  const RingView values = slots_.values(task.values, doubled(task.rows));
  return launch_for_each_pixel(kernels_.keep_layer, {values.width, values.rows.size()},
                               KeepLayerParams{image, coding, values, task.origin, layer});
}

std::array<Launch, 2> Pyramid::pool(const PoolTask& task) const {
  PoolParams params{.full = full_size(task.values[0], task.rows, task.origin), .pools_states = has_clear_pixels()};
  for (int level = 1; level < kPyramidLevels; ++level) {
    const Range rows = at_level(task.rows, level);
    params.heads[level - 1] = head(level, task.features[level], rows);
    params.logits[level - 1] = slots_.halves(task.logits[level], rows);
    params.values[level - 1] = slots_.values(task.values[level], rows);
  }
  const int width = task.values[1].size.width, rows_of_all_levels = task.rows.size() - task.rows.size() / kPyramidCell;
  return {{{plan_.keeps_pixels ? kernels_.pool_kept : kernels_.pool_images,
            {divide_up(width, kPixelsPerBlock), rows_of_all_levels},
            kPixelsPerBlock,
            0,
            params},
           {kernels_.pool_coarse, tiles_over({2 * width, task.rows.size()}, PoolParams::kCoarseTile),
            PoolParams::kCoarseThreads, 0, params}}};
}

Launch Pyramid::blend(const BlendTask& task) const {
  const bool is_last = task.level == kPyramidLevels - 1;
  const BlendParams params{.logits = slots_.halves(task.logits, task.rows),
                           .values = slots_.values(task.values, with_neighbours(task.rows)),
                           .coarser = is_last ? RingView{} : slots_.values(task.coarser, coarser_rows(task.rows)),
                           .target = slots_.values(task.target, task.rows),
                           .has_states = task.level == 1 && has_clear_pixels()};
  return {kernels_.blend, tiles_over({task.target.size.width, task.rows.size()}, kBlendTile), BlendParams::kThreads, 0,
          params};
}

Launch Pyramid::filter(const FilterTask& task, int first_image, std::span<const Pixels> outputs) const {
  const auto [x, y] = task.rect;
  FilterParams params{.full = full_size(task.values, with_neighbours(y), task.origin),
                      .head = head(0, task.features, {y.begin / 2, divide_up(y.end, 2)}),
                      .coarser = slots_.values(task.coarser, coarser_rows(y)),
                      .light = light_,
                      .has_charts = frame_.coverage && frame_.kind == Kind::kLightmap,
                      .images = Range{0, static_cast<int>(outputs.size())}.shifted(first_image),
                      .rect = task.rect,
                      .shift = {task.destination.x - x.begin, task.destination.y - y.begin}};
  for (int i = 0; i < params.images.size(); ++i) {
    params.outputs[i] = outputs[i];
    if (frame_.filtered_image(first_image + i).kind == LayerKind::kMatte) params.mattes |= 1U << i;
  }
  const bool is_plain = params.images.end == 1 && params.writes_plainly(0);
  const Kernels::Filters& filters = plan_.keeps_pixels ? kernels_.filter_kept : kernels_.filter_images;
  return {is_plain ? filters.plain : filters.any,
          tiles_over({x.end - round_down(x.begin, 2), y.end - round_down(y.begin, 2)}, kBlendTile),
          FilterParams::threads(is_plain), 0, params};
}

HeadParams Pyramid::head(int level, const TensorRows& features, Range rows) const {
  const HeadForm& form = network_.form().heads[level];
  return {slots_.halves(features, rows), network_.form().swizzles[network_.program().heads[level].tensor],
          network_.zeros() + form.weights};
}

FullSizeValues Pyramid::full_size(const TensorRows& kept, Range rows, Point origin) const {
  if (plan_.keeps_pixels) return {.kept = slots_.values(kept, rows)};
  FullSizeValues full{.albedo = frame_.albedo ? float_image(*frame_.albedo) : FloatImage{network_.missing_albedo()},
                      .size = frame_.color.size,
                      .origin = origin};
  for (int i = 0; i < frame_.filtered_images(); ++i) full.images[i] = float_image(frame_.filtered_image(i).input);
  return full;
}

}  // namespace usp::cuda
