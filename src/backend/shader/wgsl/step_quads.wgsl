// What the direct and Winograd steps share. A block is one quad. Tensors may be stored in half precision, but all
// arithmetic is in full.

alias Quad = vec4<${SCALAR}>;

@group(0) @binding(1) var<storage, read> weights: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> result: array<Quad>;

// Activates and stores a pixel of the result, with the margin beside it, unless it is outside the tensor or the band.
fn store(block: u32, pixel: vec2i, sum: vec4f) {
  let width = params.result.stored_width - 2;
  let end = vec2i(width, params.rows.y >> ${POOLED});
  if (block >= ${RESULT_BLOCKS} || pixel.y < 0 || any(pixel >= end)) { return; }
  let at = quad_index(params.result, ${RESULT_BLOCKS}, pixel, block);
  result[at] = Quad(activate(sum));
  if (pixel.x == 0) { result[at - 1] = Quad(); }
  if (pixel.x == width - 1) { result[at + 1] = Quad(); }
}
