// Finds a tensor's values in its texture. TensorLayout, in fragment_params.h, has the picture.

struct Tensor {
  ivec2 size;
  int tile_bits;
  int plane_bits;
  int first_row;
  int capacity;
};

// A place is found one axis at a time, so that a kernel does most of it once for all its fetches.
struct Column {
  int texel;
  int layer;
  int inside;  // 0 or 1
};

Column column_of(Tensor tensor, int x) {
  int nearest = clamp(x, 0, tensor.size.x - 1);
  return Column(nearest >> tensor.tile_bits, nearest & tensor.tile_bits, int(x == nearest));
}

// This and the next give a row of texels and a layer, which add up.
ivec2 row_of(Tensor tensor, int y) {
  if (y < 0 || y >= tensor.size.y) return ivec2(0);
  int row = y - tensor.first_row;
  return ivec2(1 + (row >> tensor.tile_bits) % tensor.capacity, 2 * (row & tensor.tile_bits));
}

ivec2 quad_of(Tensor tensor, int quad) {
  int group = quad >> tensor.plane_bits;
  return ivec2(group * (tensor.capacity + 1), (quad - (group << tensor.plane_bits)) << (2 * tensor.tile_bits));
}

// Beyond the tensor, that is in the group's row of zeros.
ivec3 place_of(Column column, ivec2 row, ivec2 quad) {
  return ivec3(column.texel, row.x * column.inside + quad.x, column.layer + row.y + quad.y);
}

vec4 stored_form(vec4 value) { return ${HALF} == 1 ? nearest_half(value) : value; }
