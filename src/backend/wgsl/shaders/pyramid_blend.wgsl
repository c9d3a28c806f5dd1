// One level of the way up, below full size. A thread blends one pixel in every plane, and a workgroup takes 64 x 2.

struct Params {
  level: Level,
  result: Rows,
  rows: vec2i,
}

@group(0) @binding(1) var<storage, read_write> result: array<vec4f>;

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let at = vec2i(id.xy) + vec2i(0, params.rows.x);
  if (at.x >= params.result.stored_width - 2 || at.y >= params.rows.y) { return; }

  let first = first_feature(at);
  var logits = mat4x4f(head[0][0][0], head[0][1][0], head[0][2][0], head[0][3][0]);
  for (var quad = 0u; quad < feature_quads(); quad++) {
    let input = feature(first, quad);
    @unroll for (var i = 0; i < 4; i++) { logits[i] = add_products(logits[i], head[1 + quad][i], input); }
  }

  let taps = find_taps(at, logits);
  let place = place_of(params.result, params.level.planes, at);
  for (var plane = 0; plane < params.level.planes; plane++) {
    result[place + plane * params.result.stored_width] = vec4f(blend(taps, plane), select(OUTSIDE, PRESENT, taps.total > 0));
  }
}
