#include "backend/glsl/tensor_textures.h"

#include <bit>

#include "backend/codegen/pyramid.h"

namespace usp::shader {

// Only a step's fragment makes a tile of 2x2 pixels, and only if it does not pool them.
TensorTextures::Cut TensorTextures::cut(int tensor) const {
  const Program& program = shaders_.program;
  if (tensor >= std::ssize(program.tensors)) return {.groups = planes_for(plan_.layers)};
  if (tensor == 0) {
    const int quads = divide_up(program.tensors[0].channels, kQuad);
    return {.planes = std::min(quads, 4), .groups = divide_up(quads, 4)};
  }
  const int step = program.step_of(tensor);
  const bool is_pooled = program.steps[step].pooled && tensor == step + 1;
  return {is_pooled ? 0 : 1, shaders_.steps[step].planes, shaders_.steps[step].groups};
}

TensorLayout TensorTextures::layout(int tensor, Size size) const {
  const Cut written = cut(tensor);
  return {.size = size,
          .tile_bits = written.tile_bits,
          .plane_bits = static_cast<int>(std::bit_width(written.planes - 1U)),
          .first_row = -(plan_.tensors[tensor].lag & written.tile_bits),
          .capacity = divide_up(plan_.tensors[tensor].rows, 1 << written.tile_bits)};
}

TextureShape TensorTextures::shape(int tensor) const {
  using Texel = TextureShape::Texel;
  if (!plan_.tensors[tensor].stored) return {};
  int width = 0;
  for (const Column& column : plan_.columns) width = std::max(width, column.domain.x.size());
  const auto [tile_bits, planes, groups] = cut(tensor);
  return {.size = {divide_up(width >> plan_.tensors[tensor].level, 1 << tile_bits),
                   groups * (1 + layout(tensor, {}).capacity)},
          .layers = planes << 2 * tile_bits,
          .texel = tensor >= std::ssize(shaders_.program.tensors) ? Texel::kWord
                   : shaders_.half                                ? Texel::kHalf
                                                                  : Texel::kFloat};
}

}  // namespace usp::shader
