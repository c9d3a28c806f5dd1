#include "backend/wgsl/dispatcher.h"

#include <climits>
#include <cstring>
#include <utility>

namespace usp::shader {
namespace {

constexpr Size kPixelGroup{64, 4};  // the workgroup of encode, decode and release
constexpr int kHalo = 1;            // sanitising an infinity reads its neighbours
constexpr int kRunWidth = kRunBins * kExposureBinSide;

// For a binding that the shader will not look at.
constexpr Binding kUnread{Binding::Kind::kWeights, 0};

Binding working(int buffer) { return {Binding::Kind::kWorking, buffer}; }

template <class Params>
Dispatch make_dispatch(int shader, int stage, const Params& params, std::initializer_list<Binding> bindings) {
  static_assert(sizeof params <= Dispatch::kMaxParamBytes);
  Dispatch dispatch{.shader = shader, .stage = stage, .binding_count = bindings.size()};
  std::ranges::copy(bindings, dispatch.bindings.begin());
  std::memcpy(dispatch.params.data(), &params, sizeof params);
  return dispatch;
}

Dispatch over(Size threads, Size group, Dispatch dispatch) {
  dispatch.groups[0] = divide_up(threads.width, group.width);
  dispatch.groups[1] = divide_up(threads.height, group.height);
  return dispatch;
}

// From nowhere, it clears.
Dispatch copy(std::optional<Address> from, Address to, uint64_t bytes) {
  constexpr int kGroup = 256, kMostGroups = 65535;
  const auto units = [](uint64_t count) { return static_cast<int>(count / 4); };
  const CopyParams params{from ? units(from->offset) : 0, units(to.offset), units(bytes), !from};
  const int groups = divide_up(params.count, kGroup);
  return over({std::min(groups, kMostGroups), groups}, {1, kMostGroups},
              make_dispatch(kCopyShader, kCopyStage, params, {working(to.slot), from ? working(from->slot) : kUnread}));
}

void for_each_piece(Rect rect, Size piece, const auto& visit) {
  piece = {std::min(piece.width, rect.x.size()), std::min(piece.height, rect.y.size())};
  for (int y = rect.y.begin; y < rect.y.end; y += piece.height) {
    for (int x = rect.x.begin; x < rect.x.end; x += piece.width) {
      visit(Rect{Range{x, x + piece.width}.within(rect.x), Range{y, y + piece.height}.within(rect.y)});
    }
  }
}

// Never empty, even for a rectangle in the padding, because an empty range cannot be bound.
Rect with_halo(Rect rect, Size image) {
  const auto widen = [](Range range, int side) {
    return Range{std::clamp(range.begin - kHalo, 0, side - 1), std::min(range.end + kHalo, side)};
  };
  return {widen(rect.x, image.width), widen(rect.y, image.height)};
}

BoundWindow open_for_reading(const ImageAccess& image, Rect rect, CommandSink& sink) {
  if (image.staged()) sink.add(image.transfer(Transfer::Direction::kToBuffer, rect));
  return image.bind(rect);
}

Dispatch move_pixels(Size size, const BoundWindow& from, const BoundWindow& to) {
  const ReleaseParams params{size, from.window, to.window};
  return make_dispatch(kReleaseShader, kCopyStage, params, {to.buffer, from.buffer, from.texture});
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
    if (views[role] && is_staged(*views[role], ImageRole(role)))
      needs.pixel_bytes[role] = staged_pixel_bytes(*views[role]);
  }
  // A runner needs a mappable twin to bring the output home.
  if (frame.output.memory == MemoryKind::kHost) needs.pixel_bytes[kImageRoles] = needs.pixel_bytes[kOutputImage];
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
  for (int i = 0; i < kImageRoles; ++i) {
    const auto role = ImageRole(i);
    images_[role] = {};
    if (views[role] == nullptr) continue;
    const Binding home = is_staged(*views[role], role)                      ? working(staging_buffer(role))
                         : views[role]->memory == MemoryKind::kWebGpuBuffer ? Binding{Binding::Kind::kImageBuffer, role}
                                                                            : kUnread;
    images_[role] = {*views[role], role, role == kNormalImage || (role != kAlbedoImage && coding.is_signed), home};
    (void)largest_piece(images_[role], plan_.image.width, kExposureBinSide + 2 * kHalo);
  }
  ImageView held = ImageView::packed(nullptr, plan_.holding, frame.output.channels);
  held.memory = MemoryKind::kWebGpuBuffer;
  holding_ = {held, kOutputImage, coding.is_signed, working(holding_buffer())};
}

void Dispatcher::reduce_image(CommandSink& sink) const {
  const int width = plan_.image.width;
  const ImageAccess& color = images_[kColorImage];
  const Size most = largest_piece(color, width, 1);
  const Size piece{most.width >= width ? reduction_.runs.width : (most.width - 2 * kHalo) / kRunWidth,
                   std::max((most.height - 2 * kHalo) / kExposureBinSide, 1)};

  for_each_piece(reduction_.runs.rect(), piece, [&, size = plan_.image](Rect runs) {
    const auto x_of = [&](int run) {
      return exposure_bin_start(std::min(run * kRunBins, reduction_.bins.width), size.width);
    };
    const auto y_of = [&](int run) { return exposure_bin_start(run, size.height); };
    const Rect pixels{{x_of(runs.x.begin), x_of(runs.x.end)}, {y_of(runs.y.begin), y_of(runs.y.end)}};
    const BoundWindow bound = open_for_reading(color, with_halo(pixels, size), sink);
    const ReduceImageParams params{{runs.x.begin, runs.y.begin}, reduction_.bins, bound.window};
    sink.add(over(runs.size(), {1, 1},
                  make_dispatch(kReduceImageShader, kExposureStage, params,
                                {working(first_extra_), bound.buffer, bound.texture})));
  });
  for (int stage = 1; stage < static_cast<int>(reduction_.counts.size()); ++stage) {
    const int parts = reduction_.counts[stage - 1];
    sink.add(over({parts, 1}, {kFanIn, 1},
                  make_dispatch(kReduceSummariesShader, kExposureStage, parts,
                                {working(first_extra_ + stage % 2), working(first_extra_ + 1 - stage % 2)})));
  }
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
    most_rows = std::min(
        most_rows, largest_piece(images_[i], std::min(width + 2 * kHalo, plan_.image.width), 1).height - 2 * kHalo);
  }
  for_each_piece({{0, width}, task.rows}, {width, most_rows}, [&](Rect piece) {
    const Rect pixels = with_halo({piece.x.shifted(task.origin.x), piece.y.shifted(task.origin.y)}, plan_.image);
    std::array<BoundWindow, 3> in;
    for (int i = 0; i < 3; ++i) in[i] = i < input_count_ ? open_for_reading(images_[i], pixels, sink) : in[0];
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

// Writes a rectangle of an image piece by piece, each with the dispatch that `dispatch_for` makes of its place within
// the rectangle and its window.
void Dispatcher::write_pieces(const ImageAccess& image, Rect rect, Size piece, CommandSink& sink,
                              const auto& dispatch_for) const {
  const bool with_alpha = copies_alpha_ && &image != &holding_;
  const ImageAccess alpha = images_[kColorImage].alpha();
  if (with_alpha) piece.height = std::min(piece.height, largest_piece(alpha, rect.x.size(), 1).height);
  for_each_piece(rect, piece, [&](Rect part) {
    // A texture's other channels make the round trip.
    if (image.in_texture()) sink.add(image.transfer(Transfer::Direction::kToBuffer, part));
    const Rect within{part.x.shifted(-rect.x.begin), part.y.shifted(-rect.y.begin)};
    sink.add(over(part.size(), kPixelGroup, dispatch_for(within, image.bind(part))));
    if (with_alpha)
      sink.add(over(part.size(), kPixelGroup, move_pixels(part.size(), alpha.bind(part), image.alpha().bind(part))));
    if (image.staged()) sink.add(image.transfer(Transfer::Direction::kToImage, part));
  });
}

void Dispatcher::emit(const DecodeTask& task, CommandSink& sink) const {
  const ImageAccess& image = task.held ? holding_ : images_[kOutputImage];
  const Rect destination = task.rect.size().rect().shifted(task.destination);
  write_pieces(image, destination, largest_piece(image, task.rect.x.size(), 1), sink,
               [&](Rect part, const BoundWindow& out) {
                 const DecodeParams params{rows_param(task.source, task.rect.y.begin),
                                           part.size(),
                                           {task.rect.x.begin + part.x.begin, task.rect.y.begin + part.y.begin},
                                           coding_,
                                           out.window};
                 return make_dispatch(kDecodeShader, kDecodeStage, params,
                                      {out.buffer, working(summary_buffer()), working(task.source.slot)});
               });
}

void Dispatcher::emit(const ReleaseTask& task, CommandSink& sink) const {
  const ImageAccess& output = images_[kOutputImage];
  Size piece = largest_piece(output, task.rect.x.size(), 1);
  piece.height = std::min(piece.height, largest_piece(holding_, task.rect.x.size(), 1).height);
  write_pieces(output, task.rect.size().rect().shifted(task.destination), piece, sink,
               [&](Rect part, const BoundWindow& out) {
                 const BoundWindow held = holding_.bind(part.shifted({task.rect.x.begin, task.rect.y.begin}));
                 return move_pixels(part.size(), held, out);
               });
}

// Of an image, that one dispatch can reach when it is at most `width` wide.
Size Dispatcher::largest_piece(const ImageAccess& image, int width, int at_least_rows) const {
  if (image.staged()) return plan_.staging;
  return {width, image.rows_that_bind(width, at_least_rows, shaders_.capabilities.largest_binding)};
}

}  // namespace usp::shader
