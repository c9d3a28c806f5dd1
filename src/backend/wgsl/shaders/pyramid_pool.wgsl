// One level of the way down. A workgroup averages a row of WIDTH squares of 2x2 pixels.
//
// SHARES threads share a square: first the quads of its features, and then its planes. The coarse levels have so few
// pixels that their time is that of one thread's loads, one after the other.

struct Params {
  level: Level,
  result: Rows,
  rows: vec2i,  // of the result
}

@group(0) @binding(1) var<storage, read_write> result: array<vec4f>;

var<workgroup> partial_logits: array<array<vec4f, WIDTH>, SHARES>;

@compute @workgroup_size(WIDTH, SHARES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
  let level = params.level;
  let x = i32(WIDTH * group.x + thread.x);
  let at = vec2i(min(x, params.result.stored_width - 3), params.rows.x + i32(group.y));

  // At full size the square's pixels share their features, and below that their weights.
  var places: vec4i;
  var firsts: vec4u;
  @unroll for (var i = 0; i < 4; i++) {
    let pixel = 2 * at + vec2i(i % 2, i / 2);
    places[i] = place_of(level.values, level.planes, pixel);
    firsts[i] = first_feature(select(pixel, at, level.index == 0));
  }
  var partial = vec4f();
  for (var quad = thread.y; quad < feature_quads(); quad += SHARES) {
    let weights = head[1 + quad][0];
    @unroll for (var i = 0; i < 4; i++) { partial[i] = add_products(partial, weights, feature(firsts[i], quad))[i]; }
  }
  partial_logits[thread.y][thread.x] = partial;
  var logits = head[0][0][0];
  workgroupBarrier();
  if (x != at.x || i32(thread.y) >= level.planes) { return; }
  @unroll for (var share = 0; share < ${SHARES}; share++) { logits += partial_logits[share][thread.x]; }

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
  for (var plane = i32(thread.y); plane < level.planes; plane += SHARES) {
    var sum = vec3f();
    @unroll for (var i = 0; i < 4; i++) {
      sum += weights[i] * values[places[i] + plane * level.values.stored_width].xyz;
    }
    result[place + plane * params.result.stored_width] = vec4f(mean_of(sum, total), state);
  }
}
