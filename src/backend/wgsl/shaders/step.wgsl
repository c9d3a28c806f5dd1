// What all kinds of step share. Params is StepParams, in params.h.

struct Params {
  size: vec2i,
  rows: vec2i,
  result: Rows,
  unpooled: Rows,
  sources: array<Rows, ${SOURCES}>,
}

@group(0) @binding(0) var<uniform> params: Params;

fn activate(sum: vec4f) -> vec4f { return clamp(sum, vec4f(select(-${LARGEST}, 0, ${RELU} == 1)), vec4f(${LARGEST})); }
