// The part of DrawRecorder that only a pyramid needs.
#include "backend/codegen/pyramid.h"
#include "backend/glsl/draw_recorder.h"

namespace usp::shader {

void DrawRecorder::encode_pyramid(const EncodeTask& task, Draws& draws) const {
  const int values = plan_.pyramid->values[0];
  for (int plane = 0; plane < planes_for(plan_.layers); ++plane) {
    const int filtered = std::max(plane - 1, 0), image = input_image(filtered);
    tensors_.for_each_stretch(
        values, task.values.size, plane, {2 * task.rows.begin, 2 * task.rows.end}, [&](Rect texels, Point origin) {
          const PlaneUniforms uniforms{{task.origin.x, task.origin.y + origin.y},
                                       plane,
                                       kind_ == Kind::kLightmap,
                                       pyramid_coding(kind_, kinds_[filtered], coding_.given_exposure),
                                       images_[image],
                                       images_[kAlbedoImage],
                                       images_[kCoverageImage]};
          draws.push_back(
              make_draw({shaders_.shader_of(PyramidFragments::kPlane), kEncodeStage, texture_of(values), texels},
                        uniforms, {image, texture_if_any(kAlbedoImage), texture_if_any(kCoverageImage)}));
        });
  }
  for (int group = 0; group < kPackedChannels / (4 * kQuad); ++group) {
    tensors_.for_each_stretch(0, task.target.size, group, task.rows, [&](Rect texels, Point origin) {
      const PyramidEncodeUniforms uniforms{origin,  task.origin,           flags_,
                                           coding_, images_[kNormalImage], tensors_.layout(values, task.values.size),
                                           group};
      draws.push_back(make_draw({kEncodeFragments, kEncodeStage, texture_of(0), texels}, uniforms,
                                {summary_texture(), texture_of(values), texture_if_any(kNormalImage)}));
    });
  }
}

// `size` is the level's.
LevelUniforms DrawRecorder::level_uniforms(int level, Size size) const {
  const Head& head = shaders_.program.heads[level];
  const Size half{size.width / 2, size.height / 2};
  const int values = plan_.pyramid->values[level];
  return {.level = level,
          .values = tensors_.layout(values, size),
          .features = tensors_.layout(head.tensor, level == 0 ? half : size),
          .coarser = level + 1 < kPyramidLevels ? tensors_.layout(plan_.pyramid->blended[level + 1], half)
                                                : tensors_.layout(values, {1, 0}),
          .feature_quads = divide_up(head.input_channels, kQuad)};
}

void DrawRecorder::draw_planes(const Draw& bare, LevelUniforms uniforms, int tensor, Size size, Range rows,
                               Draws& draws) const {
  for (uniforms.plane = 0; uniforms.plane < planes_for(plan_.layers); ++uniforms.plane) {
    tensors_.for_each_stretch(tensor, size, uniforms.plane, rows, [&](Rect texels, Point origin) {
      uniforms.origin = origin;
      Draw& draw = draws.emplace_back(make_draw(bare, uniforms, {}));
      draw.target = texture_of(tensor);
      draw.viewport = texels;
    });
  }
}

void DrawRecorder::emit(const PoolTask& task, Draws& draws) const {
  const PyramidTensors::Levels& values = plan_.pyramid->values;
  for (int level = 0; level + 1 < kPyramidLevels; ++level) {
    const Draw draw{.shader = shaders_.shader_of(PyramidFragments::kPool),
                    .stage = kDecodeStage,
                    .texture_count = 2,
                    .page_count = 1,
                    .textures = {texture_of(values[level]), texture_of(shaders_.program.heads[level].tensor)},
                    .pages = {shaders_.first_head_page() + pool_page(level)}};
    draw_planes(draw, level_uniforms(level, task.values[level].size), values[level + 1], task.values[level + 1].size,
                {task.rows.begin >> (level + 1), task.rows.end >> (level + 1)}, draws);
  }
}

void DrawRecorder::emit(const BlendTask& task, Draws& draws) const {
  const int level = task.level, values = plan_.pyramid->values[level];
  const int coarser = level + 1 < kPyramidLevels ? plan_.pyramid->blended[level + 1] : values;
  const Draw draw{
      .shader = shaders_.shader_of(PyramidFragments::kBlend),
      .stage = kDecodeStage,
      .texture_count = 3,
      .page_count = 1,
      .textures = {texture_of(values), texture_of(shaders_.program.heads[level].tensor), texture_of(coarser)},
      .pages = {shaders_.first_head_page() + blend_page(level)}};
  draw_planes(draw, level_uniforms(level, task.values.size), plan_.pyramid->blended[level], task.target.size, task.rows,
              draws);
}

// The images are textures of their own, of any formats, so each takes a draw, and runs the head again.
void DrawRecorder::emit(const FilterTask& task, Draws& draws) const {
  LevelUniforms uniforms = level_uniforms(0, task.values.size);
  for (int filtered = 0; filtered <= plan_.layers; ++filtered) {
    Draw draw = output_draw(kDecodeFragments, kDecodeStage, filtered, task.held,
                            task.rect.size().rect().shifted(task.destination));
    for (; draw.page_count < kFilterPages; ++draw.page_count)
      draw.pages[draw.page_count] = shaders_.first_head_page() + draw.page_count;
    uniforms.origin = origin_of(task.rect, draw.viewport);
    uniforms.plane = 1 + filtered;
    uniforms.is_matte = kinds_[filtered] == LayerKind::kMatte;
    uniforms.coding = pyramid_coding(kind_, kinds_[filtered], coding_.given_exposure);
    uniforms.image = output_param(filtered, task.held);
    draws.push_back(make_draw(draw, uniforms,
                              {texture_of(plan_.pyramid->values[0]), texture_of(shaders_.program.heads[0].tensor),
                               texture_of(plan_.pyramid->blended[1])}));
  }
}

}  // namespace usp::shader
