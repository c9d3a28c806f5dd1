#include "backend/wgsl/image_passes.h"

#include "backend/codegen/rule_placeholders.h"

namespace usp::shader {

std::vector<std::string> image_shaders() {
  return {image_shader({"summary_tree", "sanitise_infinities", "reduce_image"}) + image_reader("color", 2),
          image_shader({"summary_tree", "reduce_summaries"}),
          image_shader({"write_pixels", "move_pixels"}) + image_reader("source", 2)};
}

std::string image_shader(std::initializer_list<std::string_view> files, Placeholders placeholders) {
  std::ranges::move(rule_placeholders(float_literal), std::back_inserter(placeholders));
  return instantiate({"coding", "summary", "window"}, placeholders) + instantiate(files, placeholders);
}

std::string image_reader(const char* name, int binding) {
  return instantiate({"read_pixels"}, Placeholders{{"NAME", name}, {"BINDING", binding}});
}

Rect with_halo(Rect rect, Size image) {
  const auto widen = [](Range range, int side) {
    return Range{std::clamp(range.begin - kHalo, 0, side - 1), std::min(range.end + kHalo, side)};
  };
  return {widen(rect.x, image.width), widen(rect.y, image.height)};
}

Dispatch move_pixels(Size size, const BoundWindow& from, const BoundWindow& to) {
  const MoveParams params{size, from.window, to.window};
  return over(size, kPixelGroup,
              make_dispatch(kMoveShader, kCopyStage, params, {to.buffer, from.buffer, from.texture}));
}

void emit_reduction(const Reduction& reduction, const ImageAccess& image, int first_buffer, CommandSink& sink) {
  const Size size = image.view().size, most = image.largest_piece(size.width, kReducedPiece.height);
  const Size piece{most.width >= size.width ? reduction.runs.width : (most.width - 2 * kHalo) / kRunWidth,
                   std::max((most.height - 2 * kHalo) / kExposureBinSide, 1)};

  for_each_piece(reduction.runs.rect(), piece, [&](Rect runs) {
    const auto x_of = [&](int run) {
      return exposure_bin_start(std::min(run * kRunBins, reduction.bins.width), size.width);
    };
    const auto y_of = [&](int run) { return exposure_bin_start(run, size.height); };
    const Rect pixels{{x_of(runs.x.begin), x_of(runs.x.end)}, {y_of(runs.y.begin), y_of(runs.y.end)}};
    const BoundWindow bound = image.open_for_reading(with_halo(pixels, size), sink);
    const ReduceImageParams params{{runs.x.begin, runs.y.begin}, reduction.bins, bound.window};
    sink.add(over(runs.size(), {1, 1},
                  make_dispatch(kReduceImageShader, kExposureStage, params,
                                {working(first_buffer), bound.buffer, bound.texture})));
  });
  for (int stage = 1; stage < std::ssize(reduction.counts); ++stage) {
    const int parts = reduction.counts[stage - 1];
    sink.add(over({parts, 1}, {kFanIn, 1},
                  make_dispatch(kReduceSummariesShader, kExposureStage, parts,
                                {working(first_buffer + stage % 2), working(first_buffer + 1 - stage % 2)})));
  }
}

}  // namespace usp::shader
