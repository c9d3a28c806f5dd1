// What the direct and Winograd steps share. A block is one quad. Tensors may be stored in half precision, but floats
// are multiplied in full. For a result of bytes, the weights are scaled so that the largest byte is 1.

@group(0) @binding(1) var<storage, read> weights: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> result: array<${RESULT}>;

// Weights are bound as integers, because some hold bytes, and a float need not keep the bits of a NaN.
fn weight(index: u32) -> vec4f { return bitcast<vec4f>(weights[index]); }

// Activates and stores a pixel of the result, with the margin beside it, unless it is outside the tensor or the band.
fn store(block: u32, pixel: vec2i, sum: vec4f) {
  let width = params.result.stored_width - 2;
  let end = vec2i(width, params.rows.y >> ${POOLED});
  if (block >= ${RESULT_BLOCKS} || pixel.y < 0 || any(pixel >= end)) { return; }
  let at = quad_index(params.result, ${RESULT_BLOCKS}, pixel, block);
  result[at] = ${PACK}(activate(sum));
  if (pixel.x == 0) { result[at - 1] = ${RESULT}(); }
  if (pixel.x == width - 1) { result[at + 1] = ${RESULT}(); }
}
