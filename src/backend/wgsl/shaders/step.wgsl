// What all kinds of step share. Params is StepParams, in params.h.

struct Params {
  size: vec2i,
  rows: vec2i,
  result: Rows,
  unpooled: Rows,
  cleared: vec4i,  // where the rows above and below `result` begin, and those of `unpooled`; or -1 to leave them
  sources: array<Rows, ${SOURCES}>,
}

@group(0) @binding(0) var<uniform> params: Params;

fn activate(sum: vec4f) -> vec4f { return clamp(sum, vec4f(select(-${LARGEST}, 0, ${RELU} == 1)), vec4f(${LARGEST})); }

// The rows of zeros above and below the results. A dispatch for each would take longer than all that they write.
fn clear_rows(group: vec3u, thread: u32) {
  if (group.x + group.z > 0 || all(params.cleared < vec4i())) { return; }
  const ELEMENTS = ${RESULT_BLOCKS} * ${BLOCK_ELEMENTS};
  let stride = 128 * ((params.size.x + ${GROUP_WIDTH} - 1) / ${GROUP_WIDTH});
  for (var row = 0; row < 2; row++) {
    let first = params.cleared[row];
    for (var i = i32(128 * group.y + thread); first >= 0 && i < params.result.stored_width * ELEMENTS; i += stride) {
      result[first + i] = ${RESULT}();
    }
    let whole = params.cleared[2 + row];
    for (var i = i32(128 * group.y + thread); whole >= 0 && i < params.unpooled.stored_width * ELEMENTS; i += stride) {
      ${WHOLE_TARGET}[whole + i] = ${RESULT}();
    }
  }
}
