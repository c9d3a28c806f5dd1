#include "backend/glsl/draw_recorder.h"

#include "backend/codegen/pyramid.h"
#include "base/error.h"

namespace usp::shader {

Plan make_drawable_plan(const FragmentProgram& shaders, PlanRequest request) {
  const int largest = shaders.limits.largest_texture;
  if (std::max(request.image.width, request.image.height) > largest) {
    fail(Fault::kUnsupported, "the images are ", request.image.width, "x", request.image.height,
         ", and this WebGL2 context's textures have at most ", largest, " pixels a side");
  }
  const uint64_t memory_limit = request.memory_limit;
  for (Traits traits = shaders.traits();;) {
    Plan plan = make_plan(shaders.program, traits, request);
    int longest = 0;
    uint64_t bytes = 0;
    for (const TextureShape& shape : DrawRecorder(shaders, plan).textures()) {
      longest = std::max({longest, shape.size.width, shape.size.height});
      bytes += shape.bytes();
    }
    // Textures take a little more than the planner counts, in rows of zeros and in whole tiles.
    const uint64_t excess = bytes - std::min(bytes, memory_limit);
    if (longest > largest) {
      if (plan.band_rows == plan.band_quantum)
        fail(Fault::kUnsupported, "the network needs a texture of ", longest, " texels a side, and WebGL2 allows ",
             largest);
      traits.tallest_band = plan.band_height(plan.band_rows / 2);
    } else if (excess > 0 && plan.bytes() <= request.memory_limit) {
      request.memory_limit = plan.bytes() - std::min(plan.bytes(), excess);
    } else {
      return plan;
    }
  }
}

DrawRecorder::DrawRecorder(const FragmentProgram& shaders, const Plan& plan)
    : shaders_(shaders),
      plan_(plan),
      tensors_(shaders, plan),
      reduction_(plan.image),
      images_(image_count(plan.layers)),
      kinds_(1 + plan.layers) {}

// The holding images are narrow, so they lie side by side.
std::vector<TextureShape> DrawRecorder::textures() const {
  const Size squares = census_squares(), holding{plan_.holding.width * (1 + plan_.layers), plan_.holding.height};
  const auto [bins, runs] = summary_textures(reduction_);
  std::vector<TextureShape> shapes{
      kSizesShape, {{squares.width, squares.height * input_count()}}, {holding}, bins, runs};
  for (int tensor = 0; tensor < std::ssize(plan_.tensors); ++tensor) shapes.push_back(tensors_.shape(tensor));
  return shapes;
}

void DrawRecorder::begin(const Frame& frame, std::optional<float> exposure, const Output& output) {
  if (image_count(plan_.layers) > kFirstOwnTexture)
    fail(Fault::kUnsupported, "WebGL2 takes at most ", (kFirstOwnTexture - image_count(0)) / 2, " layers in one run");
  const Coding coding = coding_for(frame.kind);
  coding_ = coding_param(coding, exposure.value_or(0));
  output_ = output;
  std::ranges::fill(images_, ImageParam{});
  images_[kAlbedoImage].everywhere = kMissingAlbedo;
  for_each_numbered_image(frame, [&](int image, const ImageView& view) {
    images_[image] = image_param(view, image == kNormalImage || (image != kAlbedoImage && coding.is_signed));
  });
  for (int i = 0; i < frame.filtered_images(); ++i) kinds_[i] = frame.filtered_image(i).kind;
  kind_ = frame.kind;
  flags_ = block_flags(frame);
}

void DrawRecorder::measure(ImageRole role, Draws& draws) {
  draws.push_back(make_draw({kMeasureFragments, kCopyStage, kSizesTexture, {{role, role + 1}, {0, 1}}}, 0, {role}));
}

void DrawRecorder::reduce_image(Draws& draws) const { draw_reduction(reduction_, images_[kColorImage], draws); }

// The images' squares lie one below the other.
void DrawRecorder::count(Rect counted, Draws& draws) const {
  const Size squares = census_squares();
  const std::array codings = input_codings(coding_);
  for (int role = 0; role < input_count(); ++role) {
    const int first_row = role * squares.height;
    draws.push_back(make_draw({kCensusFragments, kEncodeStage, kCensusTexture, squares.rect().shifted({0, first_row})},
                              CensusUniforms{codings[role], images_[role], counted, first_row},
                              {texture_if_any(role)}));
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
  if (const auto* pool = std::get_if<PoolTask>(&task)) emit(*pool, draws);
  if (const auto* blend = std::get_if<BlendTask>(&task)) emit(*blend, draws);
  if (const auto* filter = std::get_if<FilterTask>(&task)) emit(*filter, draws);
  if (const auto* decode = std::get_if<DecodeTask>(&task)) emit(*decode, draws);
  if (const auto* release = std::get_if<ReleaseTask>(&task)) emit(*release, draws);
}

void DrawRecorder::emit(const EncodeTask& task, Draws& draws) const {
  if (plan_.pyramid) return encode_pyramid(task, draws);
  tensors_.for_each_stretch(0, task.target.size, 0, task.rows, [&](Rect texels, Point origin) {
    const EncodeUniforms uniforms{{task.origin.x, task.origin.y + origin.y},
                                  input_codings(coding_),
                                  {images_[kColorImage], images_[kAlbedoImage], images_[kNormalImage]}};
    draws.push_back(
        make_draw({kEncodeFragments, kEncodeStage, texture_of(0), texels}, uniforms,
                  {summary_texture(), kColorImage, texture_if_any(kAlbedoImage), texture_if_any(kNormalImage)}));
  });
}

void DrawRecorder::emit(const StepTask& task, Draws& draws) const {
  const Step& step = shaders_.program.steps[task.step];
  const FragmentStep& cut = shaders_.steps[task.step];
  const int target = step.unpooled.value_or(task.step + 1), scale = step.pooled && !step.unpooled ? 2 : 1;
  const Size size{task.size.width / scale, task.size.height / scale};

  Draw draw{.shader = kFirstStepFragments + task.step,
            .stage = kFirstStepStage + task.step,
            .target = texture_of(target),
            .texture_count = static_cast<int>(step.sources.size()),
            .page_count = static_cast<int>(cut.parts.size())};
  StepUniforms uniforms{};
  for (size_t i = 0; i < step.sources.size(); ++i) {
    draw.textures[i] = texture_of(step.sources[i].tensor);
    uniforms.sources[i] = tensors_.layout(step.sources[i].tensor, task.sources[i].size);
  }
  for (int group = 0; group < cut.groups; ++group) {
    const int first = group * cut.planes * kQuad;
    uniforms.biases = {};
    step.bias->read(first,
                    std::span(uniforms.biases).first(std::min(cut.planes * kQuad, step.output_channels - first)));
    for (size_t i = 0; i < cut.parts.size(); ++i) {
      const FragmentStep::Place& place = cut.places[group * cut.parts.size() + i];
      draw.pages[i] = cut.first_page + place.page;
      uniforms.parts[i] = {cut.parts[i].quads, place.first_kernel};
    }
    tensors_.for_each_stretch(target, size, group, {task.rows.begin / scale, task.rows.end / scale},
                              [&](Rect texels, Point origin) {
                                draw.viewport = texels;
                                uniforms.origin.y = origin.y * scale;
                                draws.push_back(make_draw(draw, uniforms, {}));
                              });
  }
  if (step.unpooled) max_pool(task, draws);
}

void DrawRecorder::max_pool(const StepTask& task, Draws& draws) const {
  const int source = *shaders_.program.steps[task.step].unpooled, target = task.step + 1;
  for (int group = 0; group < shaders_.steps[task.step].groups; ++group) {
    tensors_.for_each_stretch(
        target, task.target.size, group, {task.rows.begin / 2, task.rows.end / 2}, [&](Rect texels, Point origin) {
          draws.push_back(make_draw(
              {shaders_.shader_of(PyramidFragments::kMaxPool), kFirstStepStage + task.step, texture_of(target), texels},
              MaxPoolUniforms{origin, group, tensors_.layout(source, task.size)}, {texture_of(source)}));
        });
  }
}

void DrawRecorder::emit(const DecodeTask& task, Draws& draws) const {
  const int last = static_cast<int>(plan_.tensors.size()) - 1;
  const Draw draw =
      output_draw(kDecodeFragments, kDecodeStage, 0, task.held, task.rect.size().rect().shifted(task.destination));
  const DecodeUniforms uniforms{origin_of(task.rect, draw.viewport), output_param(0, task.held),
                                tensors_.layout(last, task.source.size), coding_};
  draws.push_back(make_draw(draw, uniforms, {summary_texture(), texture_of(last)}));
}

void DrawRecorder::emit(const ReleaseTask& task, Draws& draws) const {
  const Draw draw =
      output_draw(kReleaseFragments, kCopyStage, task.image, false, task.rect.size().rect().shifted(task.destination));
  const Rect held = task.rect.shifted({task.image * plan_.holding.width, 0});
  draws.push_back(make_draw(draw, ReleaseUniforms{origin_of(held, draw.viewport), output_param(task.image, false)},
                            {kHoldingTexture}));
}

Draw DrawRecorder::output_draw(int shader, int stage, int filtered, bool held, Rect rect) const {
  Draw draw{.shader = shader + 1,
            .stage = stage,
            .target = kHoldingTexture,
            .viewport = rect,
            .texture_count = 1,
            .textures = {kNoTexture}};
  if (held) {
    draw.viewport = rect.shifted({filtered * plan_.holding.width, 0});
    return draw;
  }
  const bool words = filtered == 0 || output_.layer_words.empty() ? output_.words : output_.layer_words[filtered - 1];
  draw.shader = words ? shader + 1 : shader;
  draw.target = output_image(filtered);
  if (output_.copies_alpha && filtered == 0) {
    draw.textures[0] = kColorImage;
  } else {
    draw.channel_mask = channel_mask_of(images_[draw.target]);
  }
  return draw;
}

ImageParam DrawRecorder::output_param(int filtered, bool held) const {
  ImageParam image = images_[output_image(filtered)];
  if (held) image.format = static_cast<int>(Format::kFloat);
  return image;
}

Size DrawRecorder::census_squares() const {
  return {divide_up(plan_.image.width, kCensusSide), divide_up(plan_.image.height, kCensusSide)};
}

}  // namespace usp::shader
