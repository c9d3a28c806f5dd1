#include "backend/wgsl/operation_dispatcher.h"

#include <climits>

#include "plan/plan.h"

namespace usp::shader {
namespace {

constexpr int kOperateShader = kImageShaders;
constexpr int kStagedPixels = 1 << 18;  // a few megabytes, at which a transfer's own cost no longer shows
constexpr int kRadius = std::max({kFireflyRadius, kConfineRadius, kReconcileRadius});

bool only_moves(OperationKind kind) { return kind == OperationKind::kLoad || kind == OperationKind::kStore; }

// Of a source: the rows that these of the target read, in one stretch or two.
std::array<Range, 2> rows_read(const Operation& operation, int height, Range rows) {
  const auto wrapped = [&](Range endless) -> std::array<Range, 2> {
    if (endless.size() >= height) return {{{0, height}}};
    const int first = fold(endless.begin, height, true), end = first + endless.size();
    return {{{first, std::min(end, height)}, {0, end - height}}};
  };
  const Range wide{rows.begin - kRadius, rows.end + kRadius};
  switch (operation.kind) {
    case OperationKind::kPad: return wrapped(rows.shifted(-operation.margin.y));
    case OperationKind::kUnpad:
      return {rows.shifted(operation.margin.y),
              rows.within({0, operation.overlap.y}).shifted(operation.margin.y + operation.target.size.height)};
    case OperationKind::kTameFireflies:
    case OperationKind::kClear:
    case OperationKind::kReconcile:
    case OperationKind::kConfine:
      return operation.wrap.y ? wrapped(wide) : std::array{wide.within({0, height}), Range{}};
    default: return {rows};
  }
}

}  // namespace

std::vector<std::string> OperationDispatcher::shaders() {
  std::vector<std::string> all = image_shaders();
  all.push_back(image_shader({"write_pixels", "operate"}, operation_placeholders(float_literal)));
  int index = 0;
  for (const char* name : {"a", "b", "c"})
    all.back() += instantiate({"operate_source"}, Placeholders{{"NAME", name}, {"I", index++}});
  return all;
}

void OperationDispatcher::begin(const Operation& operation) {
  operation_ = operation;
  images_ = {};
  const int widest = std::max(operation.sources[0]->size.width, operation.target.size.width);
  // A scratch image has three channels in memory, however many its view shows.
  const auto open_image = [&](int window, ImageView view, bool is_callers) {
    if (!is_callers) view.channels = 3;
    open(window, view, is_callers && operation.is_signed, widest);
  };
  for (int i = 0; i < std::ssize(operation.sources); ++i) {
    if (!operation.sources[i]) continue;
    open_image(i, *operation.sources[i], operation.kind == OperationKind::kLoad);
    if (!only_moves(operation.kind)) open_image(kImageRoles + i, *operation.sources[i], false);
  }
  open_image(kOutputImage, operation.target, operation.kind == OperationKind::kStore);
}

void OperationDispatcher::begin(const ImageView& image) {
  images_ = {};
  open(kColorImage, image, false, image.size.width);
  reduction_.emplace(image.size);
  for (const int i : {0, 1}) buffers_[i] = std::max(buffers_[i], reduction_->buffer_bytes(i));
}

void OperationDispatcher::open(int window, const ImageView& view, bool is_signed, int widest) {
  // The reduction's second buffer stands in where a texture is read.
  for (const int i : {0, 1}) buffers_[i] = std::max<uint64_t>(buffers_[i], sizeof(Summary));
  const Size staging{widest, std::max(kStagedPixels / widest, kReducedPiece.height)};
  const int buffer = kFirstStagingBuffer + window;
  images_[window] = {
      view, {window % kImageRoles, window == kOutputImage, is_signed, buffer, working(1)}, {staging, largest_binding_}};
  if (!images_[window].staged()) return;
  const uint64_t row_bytes =
      round_up(widest * staged_pixel_bytes(view), view.memory == MemoryKind::kHost ? 1 : StagingNeeds::kRowAlignment);
  buffers_[buffer] = std::max(buffers_[buffer], row_bytes * std::min(staging.height, view.size.height));
}

void OperationDispatcher::reduce_image(CommandSink& sink) const {
  emit_reduction(*reduction_, images_[kColorImage], 0, sink);
}

void OperationDispatcher::emit(CommandSink& sink) const {
  const int halo = only_moves(operation_.kind) ? 0 : 2 * kRadius;
  int most_rows = INT_MAX;
  for (int i = 0; i < std::ssize(operation_.sources); ++i) {
    if (!operation_.sources[i]) continue;
    most_rows =
        std::min(most_rows, images_[i].largest_piece(operation_.sources[i]->size.width, 1 + halo).height - halo);
  }
  const ImageAccess& target = images_[kOutputImage];
  target.write_in_pieces(operation_.rect, most_rows, sink, [&](Rect piece) {
    sink.add(only_moves(operation_.kind)
                 ? move_pixels(piece.size(), images_[kColorImage].open_for_reading(piece, sink), target.bind(piece))
                 : operate(piece, sink));
  });
}

// A source that is missing is bound as the first.
Dispatch OperationDispatcher::operate(Rect piece, CommandSink& sink) const {
  const BoundWindow target = images_[kOutputImage].bind(piece);
  OperateParams params{piece, operation_param(operation_), target.window, {}};
  std::array<std::array<Binding, 2>, Operation::kMaxSources> in;
  for (size_t i = 0; i < in.size(); ++i) {
    if (!operation_.sources[i]) {
      params.sources[i] = params.sources[0];
      in[i] = in[0];
      continue;
    }
    const Rect whole = operation_.sources[i]->size.rect();
    const auto [near_rows, far_rows] = rows_read(operation_, whole.y.end, piece.y);
    const BoundWindow near = images_[i].open_for_reading({whole.x, near_rows}, sink);
    const BoundWindow far =
        far_rows.empty() ? near : images_[kImageRoles + i].open_for_reading({whole.x, far_rows}, sink);
    params.sources[i] = {near.window, far.window, near_rows};
    in[i] = {near.buffer, far.buffer};
  }
  return over(piece.size(), kPixelGroup,
              make_dispatch(kOperateShader, kCopyStage, params,
                            {target.buffer, in[0][0], in[0][1], in[1][0], in[1][1], in[2][0], in[2][1]}));
}

}  // namespace usp::shader
