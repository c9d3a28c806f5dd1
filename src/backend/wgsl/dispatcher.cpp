#include "backend/wgsl/dispatcher.h"

#include <climits>
#include <utility>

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

std::array<const ImageView*, kImageRoles> views_of(const Frame& frame) {
  return {&frame.color, frame.albedo ? &*frame.albedo : nullptr, frame.normal ? &*frame.normal : nullptr,
          &frame.output};
}

}  // namespace

StagingNeeds staging_needs(const Frame& frame) {
  StagingNeeds needs{.narrowest = kRunWidth};
  const auto views = views_of(frame);
  for (int role = 0; role < kImageRoles; ++role) {
    if (views[role] && is_staged(*views[role], role == kOutputImage))
      needs.pixel_bytes[role] = staged_pixel_bytes(*views[role]);
  }
  if (frame.output.memory == MemoryKind::kHost) needs.pixel_bytes[kMappableStaging] = needs.pixel_bytes[kOutputImage];
  return needs;
}

Dispatcher::Dispatcher(const ShaderProgram& shaders, const Plan& plan)
    : shaders_(shaders),
      plan_(plan),
      reduction_(plan.image),
      first_extra_(static_cast<int>(plan.slots.size())),
      buffers_(plan.slots) {
  buffers_.insert(buffers_.end(), {reduction_.buffer_bytes(0), reduction_.buffer_bytes(1), plan.holding_bytes()});
  buffers_.insert(buffers_.end(), plan.staging_bytes.begin(), plan.staging_bytes.begin() + kImageRoles);
  buffers_.push_back(sizeof(FrameCensus));
}

void Dispatcher::begin(const Frame& frame, std::optional<float> exposure, bool copies_alpha) {
  copies_alpha_ = copies_alpha;
  census_is_stale_ = true;
  const Coding coding = coding_for(frame.kind);
  coding_ = coding_param(coding, exposure.value_or(0));
  input_count_ = shaders_.program.tensors[0].channels / 3;

  const auto views = views_of(frame);
  for (int role = 0; role < kImageRoles; ++role) {
    images_[role] = {};
    if (views[role] == nullptr) continue;
    const bool is_signed = role == kNormalImage || (role != kAlbedoImage && coding.is_signed);
    images_[role] = {*views[role], {role, role == kOutputImage, is_signed, staging_buffer(role), kUnread}, reach()};
    (void)images_[role].largest_piece(plan_.image.width, kReducedPiece.height);
  }
}

void Dispatcher::reduce_image(CommandSink& sink) const {
  emit_reduction(reduction_, images_[kColorImage], first_extra_, sink);
}

void Dispatcher::emit(const Task& task, CommandSink& sink) {
  if (std::exchange(census_is_stale_, false)) sink.add(copy(std::nullopt, {census_buffer()}, sizeof(FrameCensus)));
  std::visit(
      [&](const auto& specific) {
        if constexpr (requires { std::as_const(*this).emit(specific, sink); })
          std::as_const(*this).emit(specific, sink);
      },
      task);
}

void Dispatcher::emit(const EncodeTask& task, CommandSink& sink) const {
  const int width = task.target.size.width;
  int most_rows = INT_MAX;
  for (int i = 0; i < input_count_; ++i) {
    most_rows = std::min(most_rows,
                         images_[i].largest_piece(std::min(width + 2 * kHalo, plan_.image.width)).height - 2 * kHalo);
  }
  for_each_piece({{0, width}, task.rows}, {width, most_rows}, [&](Rect piece) {
    const Rect pixels = with_halo({piece.x.shifted(task.origin.x), piece.y.shifted(task.origin.y)}, plan_.image);
    std::array<BoundWindow, 3> in;
    for (int i = 0; i < 3; ++i) in[i] = i < input_count_ ? images_[i].open_for_reading(pixels, sink) : in[0];
    const EncodeParams params{rows_param(task.target, piece.y.begin),
                              task.origin,
                              piece.y,
                              task.counted,
                              {coding_, coding_param(kAlbedoGuideCoding, 1), coding_param(kNormalGuideCoding, 1)},
                              {in[0].window, in[1].window, in[2].window}};
    sink.add(over({task.target.stored_width, piece.y.size()}, kPixelGroup,
                  make_dispatch(kEncodeShader, kEncodeStage, params,
                                {working(task.target.slot), working(summary_buffer()), in[0].buffer, in[0].texture,
                                 in[1].buffer, in[1].texture, in[2].buffer, in[2].texture, working(census_buffer())})));
  });
}

void Dispatcher::emit(const StepTask& task, CommandSink& sink) const {
  const StepKernel& kernel = shaders_.steps[task.step];
  const Step& step = shaders_.program.steps[task.step];
  const size_t sources = step.sources.size();
  StepParams params{task.size,
                    {task.first_tile_row, task.rows.end},
                    rows_param(task.target, task.rows.begin >> (step.pooled ? 1 : 0))};
  for (size_t i = 0; i < sources; ++i) {
    params.sources[i] = rows_param(task.sources[i], (task.first_tile_row - 1) >> (step.sources[i].upsampled ? 1 : 0));
  }

  Dispatch dispatch = make_dispatch(kFirstStepShader + task.step, kFirstStepStage + task.step, params,
                                    {{Binding::Kind::kWeights, task.step}, working(task.target.slot)});
  for (size_t i = 0; i < sources; ++i) dispatch.bindings[dispatch.binding_count++] = working(task.sources[i].slot);
  dispatch.groups = {kernel.channel_groups, divide_up(task.size.width, kernel.group_pixels.width),
                     divide_up(params.rows.size(), kernel.group_pixels.height)};
  sink.add(dispatch);
}

void Dispatcher::emit(const ClearTask& task, CommandSink& sink) {
  sink.add(copy(std::nullopt, task.first, task.bytes));
}

void Dispatcher::emit(const CopyTask& task, CommandSink& sink) { sink.add(copy(task.from, task.to, task.bytes)); }

ImageAccess Dispatcher::holding() const {
  return ImageAccess::in_working_buffer(holding_buffer(), 0, plan_.holding, images_[kOutputImage].view().channels,
                                        reach());
}

// Writes a rectangle of the output or of the holding image piece by piece. `dispatch_for` makes each piece's dispatch,
// of its place within the rectangle and its window.
void Dispatcher::write(bool held, Rect rect, int most_rows, CommandSink& sink, const auto& dispatch_for) const {
  const ImageAccess image = held ? holding() : images_[kOutputImage], alpha = images_[kColorImage].alpha();
  const bool with_alpha = copies_alpha_ && !held;
  if (with_alpha) most_rows = std::min(most_rows, alpha.largest_piece(rect.x.size()).height);
  image.write_in_pieces(rect, most_rows, sink, [&](Rect piece) {
    sink.add(dispatch_for(piece.shifted({-rect.x.begin, -rect.y.begin}), image.bind(piece)));
    if (with_alpha) sink.add(move_pixels(piece.size(), alpha.bind(piece), image.alpha().bind(piece)));
  });
}

void Dispatcher::emit(const DecodeTask& task, CommandSink& sink) const {
  write(task.held, task.rect.size().rect().shifted(task.destination), INT_MAX, sink,
        [&](Rect part, const BoundWindow& out) {
          const DecodeParams params{rows_param(task.source, task.rect.y.begin),
                                    part.size(),
                                    {task.rect.x.begin + part.x.begin, task.rect.y.begin + part.y.begin},
                                    coding_,
                                    out.window};
          return over(part.size(), kPixelGroup,
                      make_dispatch(kDecodeShader, kDecodeStage, params,
                                    {out.buffer, working(summary_buffer()), working(task.source.slot)}));
        });
}

void Dispatcher::emit(const ReleaseTask& task, CommandSink& sink) const {
  const ImageAccess held = holding();
  write(false, task.rect.size().rect().shifted(task.destination), held.largest_piece(task.rect.x.size()).height, sink,
        [&](Rect part, const BoundWindow& out) {
          return move_pixels(part.size(), held.bind(part.shifted({task.rect.x.begin, task.rect.y.begin})), out);
        });
}

}  // namespace usp::shader
