// What both kinds of step share. A tensor's row is [block][pixel] of quads, where a quad is four channels.
// Tensors may be stored in half precision, but all arithmetic is in full.

alias Quad = vec4<${SCALAR}>;

struct Params {
  size: vec2i,
  rows: vec2i,
  result: Rows,
  sources: array<Rows, ${SOURCES}>,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> weights: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> result: array<Quad>;

// Activates and stores a pixel of the result, with the margin beside it, unless it is outside the tensor or the band.
fn store(block: i32, pixel: vec2i, sum: vec4f) {
  let width = params.result.stored_width - 2;
  let end = vec2i(width, params.rows.y >> ${POOLED});
  if (block >= ${RESULT_BLOCKS} || pixel.y < 0 || any(pixel >= end)) { return; }
  let at = row_start(params.result, pixel.y, ${RESULT_BLOCKS}) + block * params.result.stored_width + pixel.x + 1;
  result[at] = Quad(clamp(sum, vec4f(select(-${LARGEST}, 0, ${RELU} == 1)), vec4f(${LARGEST})));
  if (pixel.x == 0) { result[at - 1] = Quad(); }
  if (pixel.x == width - 1) { result[at + 1] = Quad(); }
}
