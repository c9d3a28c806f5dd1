#include "backend/wgsl/dispatcher.h"

#include <climits>
#include <utility>

#include "backend/wgsl/matrix_kernel.h"
#include "backend/wgsl/pyramid_shaders.h"

namespace usp::shader {
namespace {

// For a binding that the shader will not look at.
constexpr Binding kUnread{Binding::Kind::kWeights, 0};

// From nowhere, it clears.
Dispatch copy(std::optional<Address> from, Address to, uint64_t bytes) {
  constexpr int kGroup = 128, kMostGroups = 65535;
  const auto units = [](uint64_t count) { return static_cast<int>(count / 4); };
  const CopyParams params{from ? units(from->offset) : 0, units(to.offset), units(bytes), !from};
  const int groups = divide_up(params.count, kGroup);
  return over({std::min(groups, kMostGroups), groups}, {1, kMostGroups},
              make_dispatch(kCopyShader, kCopyStage, params, {working(to.slot), from ? working(from->slot) : kUnread}));
}

int staging_index(int image) {
  if (image <= kCoverageImage) return image;
  return is_output_image(image) ? kOutputImage : kColorImage;
}

}  // namespace

StagingNeeds staging_needs(const Frame& frame) {
  StagingNeeds needs{.narrowest = kRunWidth};
  for_each_numbered_image(frame, [&](int image, const ImageView& view) {
    if (!is_staged(view, is_output_image(image))) return;
    int& pixel_bytes = needs.pixel_bytes[staging_index(image)];
    pixel_bytes = std::max(pixel_bytes, staged_pixel_bytes(view));
    if (is_output_image(image) && view.memory == MemoryKind::kHost)
      needs.pixel_bytes[kMappableStaging] = staged_pixel_bytes(view);
  });
  return needs;
}

Dispatcher::Dispatcher(const ShaderProgram& shaders, const Plan& plan)
    : shaders_(shaders),
      plan_(plan),
      reduction_(plan.image),
      first_extra_(static_cast<int>(plan.slots.size())),
      buffers_(plan.slots),
      images_(image_count(plan.layers)) {
  buffers_.insert(buffers_.end(), {reduction_.buffer_bytes(0), reduction_.buffer_bytes(1), plan.holding_bytes()});
  buffers_.insert(buffers_.end(), plan.staging_bytes.begin(), plan.staging_bytes.begin() + kMappableStaging);
  buffers_.push_back(sizeof(FrameCensus));
  clears_.reserve(2 * plan.tensors.size());
}

void Dispatcher::begin(const Frame& frame, std::optional<float> exposure, bool copies_alpha) {
  frame_ = frame;
  given_exposure_ = exposure.value_or(0);
  copies_alpha_ = copies_alpha;
  census_is_stale_ = true;
  clears_.clear();
  std::ranges::fill(images_, ImageAccess());
  for_each_numbered_image(frame, [&](int image, const ImageView& view) {
    const bool is_signed = image == kNormalImage || (image != kAlbedoImage && coding_for(frame.kind).is_signed);
    images_[image] = {
        view, {image, is_output_image(image), is_signed, staging_buffer(staging_index(image)), kUnread}, reach()};
    (void)images_[image].largest_piece(plan_.image.width, kReducedPiece.height);
  });
}

void Dispatcher::reduce_image(CommandSink& sink) const {
  emit_reduction(reduction_, images_[kColorImage], first_extra_, sink);
}

void Dispatcher::emit(const Task& task, CommandSink& sink) {
  if (std::exchange(census_is_stale_, false)) sink.add(copy(std::nullopt, {census_buffer()}, sizeof(FrameCensus)));
  if (!std::holds_alternative<ClearTask>(task) && !std::holds_alternative<StepTask>(task)) flush_clears(sink);
  std::visit([&](const auto& specific) { this->record(specific, sink); }, task);
}

// Reads what lies under some rows of a full-size tensor piece by piece: `read_piece` gets each piece's rows and the
// images' windows. An image that the frame lacks is bound as the first.
template <size_t kCount>
void Dispatcher::read(const std::array<int, kCount>& images, Rect tensor, Point origin, CommandSink& sink,
                      const auto& read_piece) const {
  const int widest = std::min(tensor.x.size() + 2 * kHalo, plan_.image.width);
  int most_rows = INT_MAX;
  for (const int image : images) {
    if (has_image(image)) most_rows = std::min(most_rows, images_[image].largest_piece(widest).height - 2 * kHalo);
  }
  for_each_piece(tensor, {tensor.x.size(), most_rows}, [&](Rect piece) {
    const Rect pixels = with_halo(piece.shifted(origin), plan_.image);
    std::array<BoundWindow, kCount> in;
    for (size_t i = 0; i < kCount; ++i)
      in[i] = has_image(images[i]) ? images_[images[i]].open_for_reading(pixels, sink) : in[0];
    read_piece(piece.y, in);
  });
}

// Writes a rectangle of a filtered image's output, or of its holding image, piece by piece. `dispatch_for` makes each
// piece's dispatch, of its place within the rectangle and its window.
void Dispatcher::write(int filtered, bool held, Rect rect, int most_rows, CommandSink& sink,
                       const auto& dispatch_for) const {
  const ImageAccess image = held ? holding(filtered) : images_[output_image(filtered)],
                    alpha = images_[kColorImage].alpha();
  const bool with_alpha = copies_alpha_ && filtered == 0 && !held;
  if (with_alpha) most_rows = std::min(most_rows, alpha.largest_piece(rect.x.size()).height);
  image.write_in_pieces(rect, most_rows, sink, [&](Rect piece) {
    sink.add(dispatch_for(piece.shifted({-rect.x.begin, -rect.y.begin}), image.bind(piece)));
    if (with_alpha) sink.add(move_pixels(piece.size(), alpha.bind(piece), image.alpha().bind(piece)));
  });
}

ImageAccess Dispatcher::holding(int filtered) const {
  return ImageAccess::in_working_buffer(holding_buffer(), plan_.holding_offset(filtered), plan_.holding,
                                        images_[output_image(filtered)].view().channels, reach());
}

void Dispatcher::record(const EncodeTask& task, CommandSink& sink) const {
  if (plan_.pyramid) return encode_pyramid(task, sink);
  constexpr std::array<int, 3> kInputs{kColorImage, kAlbedoImage, kNormalImage};
  read(kInputs, {{0, task.target.size.width}, task.rows}, task.origin, sink, [&](Range rows, const auto& in) {
    const EncodeParams params{
        rows_param(task.target, rows.begin),       task.origin, rows, task.counted, input_codings(coding()),
        {in[0].window, in[1].window, in[2].window}};
    sink.add(over({task.target.stored_width, rows.size()}, kPixelGroup,
                  make_dispatch(kEncodeShader, kEncodeStage, params,
                                {working(task.target.slot), working(summary_buffer()), in[0].buffer, in[0].texture,
                                 in[1].buffer, in[1].texture, in[2].buffer, in[2].texture, working(census_buffer())})));
  });
}

void Dispatcher::record(const StepTask& task, CommandSink& sink) {
  const StepKernel& kernel = shaders_.steps[task.step];
  const Step& step = shaders_.program.steps[task.step];
  const size_t sources = step.sources.size();
  StepParams params{task.size,
                    {task.first_tile_row, task.rows.end},
                    rows_param(task.target, task.rows.begin >> (step.pooled ? 1 : 0)),
                    step.unpooled ? rows_param(task.unpooled, task.rows.begin) : Rows{}};
  for (size_t i = 0; i < sources; ++i) {
    params.sources[i] = rows_param(task.sources[i], (task.first_tile_row - 1) >> (step.sources[i].upsampled ? 1 : 0));
  }

  const int element_bytes = shaders_.matrices ? kOctet * 2 : kQuad * plan_.tensors[task.step + 1].element_bytes;
  const auto take_clear = [&](const TensorRows& target, int row) {
    const auto is_row = [&, first = target.address(row)](const ClearTask& clear) {
      return clear.first.slot == first.slot && clear.first.offset == first.offset && clear.bytes == target.row_bytes;
    };
    const bool is_adjacent = row < 0 ? task.rows.begin == 0 : task.rows.end == task.size.height;
    return is_adjacent && std::erase_if(clears_, is_row) > 0
               ? static_cast<int>(target.address(row).offset / element_bytes)
               : -1;
  };
  params.cleared = {take_clear(task.target, -1), take_clear(task.target, task.target.size.height),
                    step.unpooled ? take_clear(task.unpooled, -1) : -1,
                    step.unpooled ? take_clear(task.unpooled, task.size.height) : -1};
  flush_clears(sink);

  Dispatch dispatch = make_dispatch(kFirstStepShader + task.step, kFirstStepStage + task.step, params,
                                    {{Binding::Kind::kWeights, task.step}, working(task.target.slot)});
  for (size_t i = 0; i < sources; ++i) dispatch.bindings[dispatch.binding_count++] = working(task.sources[i].slot);
  if (step.unpooled) dispatch.bindings[dispatch.binding_count++] = working(task.unpooled.slot);
  dispatch.groups = {kernel.channel_groups, divide_up(task.size.width, kernel.group_pixels.width),
                     divide_up(params.rows.size(), kernel.group_pixels.height)};
  sink.add(dispatch);
}

void Dispatcher::record(const ClearTask& task, CommandSink& /*sink*/) {
  // The pyramid's shaders never read its outer rows.
  const auto is_cleared = [&](const TensorPlan& tensor) { return tensor.stored && tensor.slot == task.first.slot; };
  if (std::ranges::any_of(std::span(plan_.tensors).subspan(shaders_.program.tensors.size()), is_cleared)) return;
  clears_.push_back(task);
}

void Dispatcher::flush_clears(CommandSink& sink) {
  for (const ClearTask& clear : clears_) sink.add(copy(std::nullopt, clear.first, clear.bytes));
  clears_.clear();
}

void Dispatcher::record(const CopyTask& task, CommandSink& sink) { sink.add(copy(task.from, task.to, task.bytes)); }

void Dispatcher::record(const DecodeTask& task, CommandSink& sink) const {
  write(0, task.held, task.rect.size().rect().shifted(task.destination), INT_MAX, sink,
        [&](Rect part, const BoundWindow& out) {
          const DecodeParams params{rows_param(task.source, task.rect.y.begin),
                                    part.size(),
                                    {task.rect.x.begin + part.x.begin, task.rect.y.begin + part.y.begin},
                                    coding(),
                                    out.window};
          return over(part.size(), kPixelGroup,
                      make_dispatch(kDecodeShader, kDecodeStage, params,
                                    {out.buffer, working(summary_buffer()), working(task.source.slot)}));
        });
}

void Dispatcher::record(const ReleaseTask& task, CommandSink& sink) const {
  const ImageAccess held = holding(task.image);
  write(task.image, false, task.rect.size().rect().shifted(task.destination),
        held.largest_piece(task.rect.x.size()).height, sink, [&](Rect part, const BoundWindow& out) {
          return move_pixels(part.size(), held.bind(part.shifted({task.rect.x.begin, task.rect.y.begin})), out);
        });
}

// ---- The pyramid ----

CodingParam Dispatcher::filtered_coding(int filtered) const {
  return pyramid_coding(frame_.kind, frame_.filtered_image(filtered).kind, given_exposure_);
}

void Dispatcher::encode_pyramid(const EncodeTask& task, CommandSink& sink) const {
  const int planes = planes_for(plan_.layers), width = task.values.size.width;
  const Rect pixels{{0, width}, {2 * task.rows.begin, 2 * task.rows.end}};
  read(
      std::array<int, 4>{kColorImage, kAlbedoImage, kNormalImage, kCoverageImage}, pixels, task.origin, sink,
      [&](Range rows, const auto& in) {
        const PyramidEncodeParams params{rows_param(task.target, rows.begin / 2),
                                         rows_param(task.values, rows.begin),
                                         task.origin,
                                         rows,
                                         task.counted,
                                         block_flags(frame_),
                                         input_codings(filtered_coding(0)),
                                         {in[0].window, in[1].window, in[2].window, in[3].window},
                                         planes,
                                         has_image(kCoverageImage)};
        sink.add(over({2 * task.target.stored_width, rows.size()}, kPixelGroup,
                      make_dispatch(kEncodeShader, kEncodeStage, params,
                                    {working(task.target.slot), working(summary_buffer()), in[0].buffer, in[0].texture,
                                     in[1].buffer, in[1].texture, in[2].buffer, in[2].texture, working(census_buffer()),
                                     in[3].buffer, in[3].texture, working(task.values.slot)})));
      });
  for (int filtered = 1; filtered <= plan_.layers; ++filtered) {
    read(std::array{input_image(filtered)}, pixels, task.origin, sink, [&](Range rows, const auto& in) {
      const LayerParams params{rows_param(task.values, rows.begin),
                               task.origin,
                               rows,
                               filtered_coding(filtered),
                               in[0].window,
                               planes,
                               1 + filtered};
      sink.add(over(
          {width, rows.size()}, kPixelGroup,
          make_dispatch(kLayerShader, kEncodeStage, params, {working(task.values.slot), in[0].buffer, in[0].texture})));
    });
  }
}

// For a dispatch over the level's rows from `first_row` on. Where `coarser` is empty, the values stand in.
LevelParam Dispatcher::level_param(int level, int first_row, const TensorRows& values, const TensorRows& features,
                                   const TensorRows& coarser) const {
  return {.values = rows_param(values, first_row - 1),
          .features = rows_param(features, level == 0 ? first_row / 2 : first_row),
          .coarser = rows_param(coarser.capacity > 0 ? coarser : values,
                                coarser.capacity > 0 ? (first_row - 1) >> 1 : first_row - 1),
          .feature_blocks = features.channels / plan_.traits.channel_block,
          .planes = planes_for(plan_.layers),
          .index = level};
}

// Pooling binds no `coarser`.
Dispatch Dispatcher::head_dispatch(int stage, const auto& params, Binding target, const TensorRows& features,
                                   const TensorRows& values, const TensorRows* coarser) const {
  const int index = static_cast<int>(shaders_.steps.size()) + stage;
  Dispatch dispatch =
      make_dispatch(kFirstStepShader + index, kDecodeStage, params,
                    {target, {Binding::Kind::kWeights, index}, working(features.slot), working(values.slot)});
  if (coarser != nullptr) dispatch.bindings[dispatch.binding_count++] = working(coarser->slot);
  return dispatch;
}

void Dispatcher::record(const PoolTask& task, CommandSink& sink) const {
  for (int level = 0; level + 1 < kPyramidLevels; ++level) {
    const TensorRows &values = task.values[level], &features = task.features[level], &target = task.values[level + 1];
    const Range rows{task.rows.begin >> (level + 1), task.rows.end >> (level + 1)};
    const LevelParams params{level_param(level, 2 * rows.begin, values, features, {}), rows_param(target, rows.begin),
                             rows};
    sink.add(over({target.size.width, rows.size()}, level_group(pool_stage(level)),
                  head_dispatch(pool_stage(level), params, working(target.slot), features, values, nullptr)));
  }
}

void Dispatcher::record(const BlendTask& task, CommandSink& sink) const {
  const LevelParams params{level_param(task.level, task.rows.begin, task.values, task.features, task.coarser),
                           rows_param(task.target, task.rows.begin), task.rows};
  const TensorRows* coarser = task.level + 1 < kPyramidLevels ? &task.coarser : &task.values;
  sink.add(over(
      {task.target.size.width, task.rows.size()}, level_group(blend_stage(task.level)),
      head_dispatch(blend_stage(task.level), params, working(task.target.slot), task.features, task.values, coarser)));
}

// A dispatch can bind only so many images, so each runs the head again.
void Dispatcher::record(const FilterTask& task, CommandSink& sink) const {
  const LevelParam level = level_param(0, task.rect.y.begin, task.values, task.features, task.coarser);
  for (int filtered = 0; filtered <= plan_.layers; ++filtered) {
    write(filtered, task.held, task.rect.size().rect().shifted(task.destination), INT_MAX, sink,
          [&](Rect part, const BoundWindow& out) {
            const FilterParams params{level,
                                      part.size(),
                                      {task.rect.x.begin + part.x.begin, task.rect.y.begin + part.y.begin},
                                      filtered_coding(filtered),
                                      out.window,
                                      1 + filtered,
                                      frame_.filtered_image(filtered).kind == LayerKind::kMatte};
            return over(part.size(), {kPixelGroup.width, kFilterRows * kPixelGroup.height},
                        head_dispatch(blend_stage(0), params, out.buffer, task.features, task.values, &task.coarser));
          });
  }
}

}  // namespace usp::shader
