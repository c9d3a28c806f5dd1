// Where a plan's tensors lie in their textures. TensorLayout has the picture.
#pragma once

#include "backend/glsl/fragment_program.h"

namespace usp::shader {

class TensorTextures {
 public:
  // Both outlive it.
  TensorTextures(const FragmentProgram& shaders, const Plan& plan) : shaders_(shaders), plan_(plan) {}

  [[nodiscard]] TextureShape shape(int tensor) const;
  // For a tensor of this size, which is its column's.
  [[nodiscard]] TensorLayout layout(int tensor, Size size) const;

  // Calls visit(texels, origin) for the one or two stretches of a group's ring that hold these rows. `origin` is the
  // pixel that texel (0, 0) would begin with.
  void for_each_stretch(int tensor, Size size, int group, Range rows, const auto& visit) const {
    const TensorLayout ring = layout(tensor, size);
    const int side = 1 << ring.tile_bits, end = divide_up(rows.end - ring.first_row, side);
    for (int tile = (rows.begin - ring.first_row) / side; tile < end;) {
      const int in_ring = tile % ring.capacity, count = std::min(end - tile, ring.capacity - in_ring);
      const int y = group * (1 + ring.capacity) + 1 + in_ring;
      visit(Rect{{0, divide_up(size.width, side)}, {y, y + count}}, Point{0, (tile - y) * side + ring.first_row});
      tile += count;
    }
  }

 private:
  // How whoever writes a tensor cuts it into draws.
  struct Cut {
    int tile_bits = 0, planes = 1, groups = 1;
  };

  [[nodiscard]] Cut cut(int tensor) const;

  const FragmentProgram& shaders_;
  const Plan& plan_;
};

inline int texture_of(int tensor) { return kFirstTensorTexture + tensor; }

// The pixel of `pixels` that texel (0, 0) would stand for, when they are drawn to a viewport.
inline Point origin_of(Rect pixels, Rect viewport) {
  return {pixels.x.begin - viewport.x.begin, pixels.y.begin - viewport.y.begin};
}

}  // namespace usp::shader
