// Activates and stores a pixel of a result, with the margin beside it, unless it is outside the tensor or the band.
fn ${NAME}(block: u32, pixel: vec2i, sum: vec4f) {
  let width = params.${TARGET}.stored_width - 2;
  let end = vec2i(width, params.rows.y >> ${HALVED});
  if (block >= ${RESULT_BLOCKS} || pixel.y < 0 || any(pixel >= end)) { return; }
  let at = quad_index(params.${TARGET}, ${RESULT_BLOCKS}, pixel, block);
  ${TARGET}[at] = ${PACK}(activate(sum));
  if (pixel.x == 0) { ${TARGET}[at - 1] = ${RESULT}(); }
  if (pixel.x == width - 1) { ${TARGET}[at + 1] = ${RESULT}(); }
}
