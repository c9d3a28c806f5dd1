// One level of the way up, below full size. A workgroup blends a row of WIDTH pixels, and its threads share them as in
// pyramid_pool.wgsl.

struct Params {
  level: Level,
  result: Rows,
  rows: vec2i,
}

@group(0) @binding(1) var<storage, read_write> result: array<vec4f>;

var<workgroup> partial_logits: array<array<array<vec4f, WIDTH>, 4>, SHARES>;

@compute @workgroup_size(WIDTH, SHARES)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
  let x = i32(WIDTH * group.x + thread.x);
  let at = vec2i(min(x, params.result.stored_width - 3), params.rows.x + i32(group.y));

  let first = first_feature(at);
  var partial = mat4x4f();
  for (var quad = thread.y; quad < feature_quads(); quad += SHARES) {
    let input = feature(first, quad);
    @unroll for (var i = 0; i < 4; i++) { partial[i] = add_products(partial[i], head[1 + quad][i], input); }
  }
  @unroll for (var i = 0; i < 4; i++) { partial_logits[thread.y][i][thread.x] = partial[i]; }
  var logits = mat4x4f(head[0][0][0], head[0][1][0], head[0][2][0], head[0][3][0]);
  workgroupBarrier();
  if (x != at.x || i32(thread.y) >= params.level.planes) { return; }
  @unroll for (var share = 0; share < ${SHARES}; share++) {
    @unroll for (var i = 0; i < 4; i++) { logits[i] += partial_logits[share][i][thread.x]; }
  }

  let taps = find_taps(at, logits);
  let place = place_of(params.result, params.level.planes, at);
  let state = select(OUTSIDE, PRESENT, taps.total > 0);
  for (var plane = i32(thread.y); plane < params.level.planes; plane += SHARES) {
    result[place + plane * params.result.stored_width] = vec4f(blend(taps, plane), state);
  }
}
