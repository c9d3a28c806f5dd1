// One level of the way down. A thread averages one 2x2 square in every plane, and a workgroup takes 64 x 2 of them.

struct Params {
  level: Level,
  result: Rows,
  rows: vec2i,  // of the result
}

@group(0) @binding(1) var<storage, read_write> result: array<vec4f>;

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let level = params.level;
  let at = vec2i(id.xy) + vec2i(0, params.rows.x);
  if (at.x >= params.result.stored_width - 2 || at.y >= params.rows.y) { return; }

  // At full size the square's pixels share their features, and below that their weights.
  var places: vec4i;
  var firsts: vec4u;
  @unroll for (var i = 0; i < 4; i++) {
    let pixel = 2 * at + vec2i(i % 2, i / 2);
    places[i] = place_of(level.values, level.planes, pixel);
    firsts[i] = first_feature(select(pixel, at, level.index == 0));
  }
  var logits = head[0][0][0];
  for (var quad = 0u; quad < feature_quads(); quad++) {
    let weights = head[1 + quad][0];
    @unroll for (var i = 0; i < 4; i++) { logits[i] = add_products(logits, weights, feature(firsts[i], quad))[i]; }
  }

  var weights: vec4f;
  var total = 0.0;
  var state = OUTSIDE;
  @unroll for (var i = 0; i < 4; i++) {
    let own = values[places[i]].w;
    weights[i] = select(0, weight_of(logits[i]), own > 0);
    total += weights[i];
    if (own > 0 && state != PRESENT) { state = select(PRESENT, own, level.index == 0); }
  }
  let place = place_of(params.result, level.planes, at);
  for (var plane = 0; plane < level.planes; plane++) {
    var sum = vec3f();
    @unroll for (var i = 0; i < 4; i++) { sum += weights[i] * values[places[i] + plane * level.values.stored_width].xyz; }
    result[place + plane * params.result.stored_width] = vec4f(mean_of(sum, total), state);
  }
}
