#include "backend/glsl/draw_recorder.h"

#include <bit>

#include "base/error.h"

namespace usp::shader {
namespace {

// The input tensor and pooled ones have tiles of one pixel, since that is what a fragment makes of them.
TensorLayout layout_of(const FragmentProgram& shaders, const Plan& plan, int tensor, Size size) {
  constexpr unsigned kInputPlanes = 4;
  const TensorPlan& planned = plan.tensors[tensor];
  const int tile_bits = tensor > 0 && !shaders.program.steps[tensor - 1].pooled ? 1 : 0;
  return {.size = size,
          .tile_bits = tile_bits,
          .plane_bits = std::countr_zero(tensor > 0 ? shaders.steps[tensor - 1].planes : kInputPlanes),
          .first_row = -(planned.lag & tile_bits),
          .capacity = divide_up(planned.rows, 1 << tile_bits)};
}

TextureShape shape_of(const FragmentProgram& shaders, const Plan& plan, int tensor) {
  int width = 0;
  for (const Column& column : plan.columns) width = std::max(width, column.domain.x.size());
  const TensorLayout layout = layout_of(shaders, plan, tensor, {});
  const FragmentStep input{.planes = divide_up(shaders.program.tensors[0].channels, kQuad)};
  const FragmentStep& writer = tensor > 0 ? shaders.steps[tensor - 1] : input;
  return {.size = {divide_up(width >> plan.tensors[tensor].level, 1 << layout.tile_bits),
                   writer.groups * (1 + layout.capacity)},
          .layers = writer.planes << 2 * layout.tile_bits,
          .texel = shaders.half ? TextureShape::Texel::kHalf : TextureShape::Texel::kFloat};
}

// Calls visit(texels, first row of pixels) for the one or two stretches of a group's ring that hold these rows.
void for_each_stretch(const TensorLayout& tensor, int group, Range rows, const auto& visit) {
  const int side = 1 << tensor.tile_bits, end = divide_up(rows.end - tensor.first_row, side);
  for (int tile = (rows.begin - tensor.first_row) / side; tile < end;) {
    const int in_ring = tile % tensor.capacity, count = std::min(end - tile, tensor.capacity - in_ring);
    const int y = group * (1 + tensor.capacity) + 1 + in_ring;
    visit(Rect{{0, divide_up(tensor.size.width, side)}, {y, y + count}}, tile * side + tensor.first_row);
    tile += count;
  }
}

Point origin_of(Rect from, Point to) { return {from.x.begin - to.x, from.y.begin - to.y}; }

}  // namespace

Plan make_drawable_plan(const FragmentProgram& shaders, PlanRequest request) {
  const int largest = shaders.limits.largest_texture;
  if (std::max(request.image.width, request.image.height) > largest) {
    fail(Fault::kUnsupported, "the images are ", request.image.width, "x", request.image.height,
         ", and this WebGL2 context's textures have at most ", largest, " pixels a side");
  }
  const uint64_t memory_limit = request.memory_limit;
  for (Traits traits = shaders.traits();;) {
    Plan plan = make_plan(shaders.program, traits, request);
    int tallest = 0;
    uint64_t bytes = 0;
    for (const TextureShape& shape : DrawRecorder(shaders, plan).textures()) {
      tallest = std::max(tallest, shape.size.height);
      bytes += shape.bytes();
    }
    // Textures take a little more than the planner counts, in rows of zeros and in whole tiles.
    const uint64_t excess = bytes - std::min(bytes, memory_limit);
    if (tallest > largest) {
      if (plan.band_rows == plan.band_quantum)
        fail(Fault::kUnsupported, "the network needs a texture of ", tallest, " rows, and WebGL2 allows ", largest);
      traits.tallest_band = plan.band_height(plan.band_rows / 2);
    } else if (excess > 0 && plan.bytes() <= request.memory_limit) {
      request.memory_limit = plan.bytes() - std::min(plan.bytes(), excess);
    } else {
      return plan;
    }
  }
}

DrawRecorder::DrawRecorder(const FragmentProgram& shaders, const Plan& plan)
    : shaders_(shaders), plan_(plan), reduction_(plan.image) {}

std::vector<TextureShape> DrawRecorder::textures() const {
  const Size squares = census_squares();
  const auto [bins, runs] = summary_textures(reduction_);
  std::vector<TextureShape> shapes{
      {{kImageRoles, 1}}, {{squares.width, squares.height * input_count()}}, {plan_.holding}, bins, runs};
  for (int t = 0; t < static_cast<int>(plan_.tensors.size()); ++t) shapes.push_back(shape_of(shaders_, plan_, t));
  return shapes;
}

void DrawRecorder::begin(const Frame& frame, std::optional<float> exposure, Output output) {
  const Coding coding = coding_for(frame.kind);
  coding_ = coding_param(coding, exposure.value_or(0));
  output_ = output;
  images_ = {image_param(frame.color, coding.is_signed),
             frame.albedo ? image_param(*frame.albedo, kAlbedoGuideCoding.is_signed) : ImageParam{},
             frame.normal ? image_param(*frame.normal, kNormalGuideCoding.is_signed) : ImageParam{},
             image_param(frame.output, coding.is_signed)};
}

void DrawRecorder::measure(ImageRole role, Draws& draws) {
  draws.push_back(make_draw({kMeasureFragments, kCopyStage, kSizesTexture, {{role, role + 1}, {0, 1}}}, 0, {role}));
}

void DrawRecorder::reduce_image(Draws& draws) const { draw_reduction(reduction_, images_[kColorImage], draws); }

// The images' squares lie one below the other.
void DrawRecorder::count(Rect counted, Draws& draws) const {
  const Size squares = census_squares();
  const std::array codings{coding_, coding_param(kAlbedoGuideCoding, 1), coding_param(kNormalGuideCoding, 1)};
  for (int role = 0; role < input_count(); ++role) {
    const int first_row = role * squares.height;
    draws.push_back(make_draw({kCensusFragments, kEncodeStage, kCensusTexture, squares.rect().shifted({0, first_row})},
                              CensusUniforms{codings[role], images_[role], counted, first_row},
                              {images_[role].channels > 0 ? role : kNoTexture}));
  }
}

FrameCensus DrawRecorder::census(std::span<const uint32_t> words) const {
  const size_t image_words = words.size() / input_count();
  FrameCensus census;
  for (size_t at = 0; at < words.size(); at += kQuad) census[at / image_words] += unpack({words[at], words[at + 1]});
  return census;
}

// Rings need no copies, and the rows of zeros are always there.
void DrawRecorder::emit(const Task& task, Draws& draws) const {
  if (const auto* encode = std::get_if<EncodeTask>(&task)) emit(*encode, draws);
  if (const auto* step = std::get_if<StepTask>(&task)) emit(*step, draws);
  if (const auto* decode = std::get_if<DecodeTask>(&task)) emit(*decode, draws);
  if (const auto* release = std::get_if<ReleaseTask>(&task)) emit(*release, draws);
}

void DrawRecorder::emit(const EncodeTask& task, Draws& draws) const {
  const auto texture = [&](ImageRole role) { return images_[role].channels > 0 ? int{role} : int{kNoTexture}; };
  for_each_stretch(layout_of(shaders_, plan_, 0, task.target.size), 0, task.rows, [&](Rect texels, int row) {
    const EncodeUniforms uniforms{{task.origin.x, task.origin.y + row - texels.y.begin},
                                  {coding_, coding_param(kAlbedoGuideCoding, 1), coding_param(kNormalGuideCoding, 1)},
                                  {images_[kColorImage], images_[kAlbedoImage], images_[kNormalImage]}};
    draws.push_back(make_draw({kEncodeFragments, kEncodeStage, kFirstTensorTexture, texels}, uniforms,
                              {summary_texture(), kColorImage, texture(kAlbedoImage), texture(kNormalImage)}));
  });
}

void DrawRecorder::emit(const StepTask& task, Draws& draws) const {
  const Step& step = shaders_.program.steps[task.step];
  const FragmentStep& cut = shaders_.steps[task.step];
  const TensorLayout target = layout_of(shaders_, plan_, task.step + 1, task.target.size);
  const int scale = step.pooled ? 2 : 1;

  Draw draw{.shader = kFirstStepFragments + task.step,
            .stage = kFirstStepStage + task.step,
            .target = kFirstTensorTexture + task.step + 1,
            .texture_count = static_cast<int>(step.sources.size()),
            .page_count = static_cast<int>(cut.parts.size())};
  StepUniforms uniforms{};
  for (size_t i = 0; i < step.sources.size(); ++i) {
    draw.textures[i] = kFirstTensorTexture + step.sources[i].tensor;
    uniforms.sources[i] = layout_of(shaders_, plan_, step.sources[i].tensor, task.sources[i].size);
  }
  for (int group = 0; group < cut.groups; ++group) {
    const int first = group * cut.planes * kQuad;
    uniforms.biases = {};
    step.bias->read(first,
                    std::span(uniforms.biases).first(std::min(cut.planes * kQuad, step.output_channels - first)));
    for (size_t i = 0; i < cut.parts.size(); ++i) {
      const FragmentStep::Place& place = cut.places[group * cut.parts.size() + i];
      draw.pages[i] = place.page;
      uniforms.parts[i] = {cut.parts[i].quads, place.first_kernel};
    }
    for_each_stretch(target, group, {task.rows.begin / scale, task.rows.end / scale}, [&](Rect texels, int row) {
      draw.viewport = texels;
      uniforms.origin.y = row * scale - 2 * texels.y.begin;
      draws.push_back(make_draw(draw, uniforms, {}));
    });
  }
}

void DrawRecorder::emit(const DecodeTask& task, Draws& draws) const {
  const int last = static_cast<int>(plan_.tensors.size()) - 1;
  DecodeUniforms uniforms{origin_of(task.rect, task.destination), images_[kOutputImage],
                          layout_of(shaders_, plan_, last, task.source.size), coding_};
  if (task.held) uniforms.image.format = static_cast<int>(Format::kFloat);
  const Draw draw = make_draw({task.held || output_.words ? kDecodeWordsFragments : kDecodeFragments, kDecodeStage,
                               kHoldingTexture, task.rect.size().rect().shifted(task.destination)},
                              uniforms, {kNoTexture, summary_texture(), kFirstTensorTexture + last});
  draws.push_back(task.held ? draw : into_output(draw));
}

void DrawRecorder::emit(const ReleaseTask& task, Draws& draws) const {
  draws.push_back(into_output(make_draw({.shader = output_.words ? kReleaseWordsFragments : kReleaseFragments,
                                         .stage = kCopyStage,
                                         .viewport = task.rect.size().rect().shifted(task.destination)},
                                        ReleaseUniforms{origin_of(task.rect, task.destination), images_[kOutputImage]},
                                        {kNoTexture, kHoldingTexture})));
}

// For a shader whose first sampler is that of shaders/write_pixels.glsl.
Draw DrawRecorder::into_output(const Draw& bare) const {
  Draw draw = bare;
  draw.target = kOutputImage;
  if (!output_.copies_alpha) draw.channel_mask = channel_mask_of(images_[kOutputImage]);
  if (output_.copies_alpha) draw.textures[0] = kColorImage;
  return draw;
}

Size DrawRecorder::census_squares() const {
  return {divide_up(plan_.image.width, kCensusSide), divide_up(plan_.image.height, kCensusSide)};
}

}  // namespace usp::shader
