// The way up at full size, for one image: the head, the blend, the texture, and writing the pixel.
//
// A workgroup covers 64 x 2 ROWS pixels. A thread takes ROWS of them, in every other row, so that they have the same
// place in their blocks and each weight that it loads serves them all. Registers: 24 ROWS logits, and the taps of one
// pixel.

const ROWS = ${FILTER_ROWS};

struct Params {
  level: Level,
  size: vec2i,
  corner: vec2i,  // in the tensor; the window's origin is where it goes
  coding: Coding,
  window: Window,
  plane: i32,
  is_matte: u32,
}

alias Logits = array<vec4f, 6>;

// Moves a plane's blend towards one over the 3x3 alone, which has logits of its own.
fn sharpen(taps: Taps, logits: Logits, plane: i32, blended: vec3f) -> vec3f {
  var sum = vec3f();
  var total = 0.0;
  @unroll for (var i = 0; i < 9; i++) {
    const LOGIT = ${FIRST_GUIDE_LOGIT} + i;
    let weight = select(0, weight_of(logits[LOGIT / 4][LOGIT % 4]), taps.states[i] > 0);
    sum += weight * near_value(taps, plane, i % 3, i / 3).xyz;
    total += weight;
  }
  let degree = 1 / (1 + exp(min(-logits[${TEXTURE_LOGIT} / 4][${TEXTURE_LOGIT} % 4], 80)));
  return blended + select(0, degree, total > 0) * (mean_of(sum, total) - blended);
}

fn stored_light(light: vec3f) -> vec3f {
  let c = params.coding;
  let v = select(light, vec3f(dot(light, vec3f(1.0 / 3))), params.window.channels == 1);
  if (c.hdr == 1) { return v; }
  let unit = saturate(v);
  return finite(vec3f(encode_curve(c, unit.x), encode_curve(c, unit.y), encode_curve(c, unit.z)) / c.given_exposure);
}

fn filter_pixel(offset: vec2i, logits: Logits) {
  let taps = find_taps(params.corner + offset, mat4x4f(logits[0], logits[1], logits[2], logits[3]));
  // A matte is its own guide. Light gets back the texture that the albedo has lost.
  let guide = select(0, params.plane, params.is_matte == 1);
  let blended = blend(taps, guide);
  var value = sharpen(taps, logits, guide, blended);
  if (params.is_matte == 0) { value = stored_light(blend(taps, params.plane) * (value / (blended + 1e-20))); }
  write_pixel(params.window, params.window.origin + offset, select(value, vec3f(), taps.states[4] == OUTSIDE));
}

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let offset = vec2i(vec2u(id.x, id.y / 2 * 2 * ROWS + id.y % 2));
  if (any(offset >= params.size)) { return; }
  let pixel = params.corner + offset;
  let in_block = u32(pixel.y & 1) * 2 + u32(pixel.x & 1);

  var firsts: array<u32, ROWS>;
  var logits: array<Logits, ROWS>;
  @unroll for (var r = 0; r < ${FILTER_ROWS}; r++) {
    firsts[r] = first_feature((params.corner + min(offset + vec2i(0, 2 * r), params.size - 1)) / 2);
    @unroll for (var i = 0; i < 6; i++) { logits[r][i] = head[0][4 * i + in_block][0]; }
  }
  for (var quad = 0u; quad < feature_quads(); quad++) {
    var inputs: array<vec4f, ROWS>;
    @unroll for (var r = 0; r < ${FILTER_ROWS}; r++) { inputs[r] = feature(firsts[r], quad); }
    @unroll for (var i = 0; i < 6; i++) {
      let weights = head[1 + quad][4 * i + in_block];
      @unroll for (var r = 0; r < ${FILTER_ROWS}; r++) {
        logits[r][i] = add_products(logits[r][i], weights, inputs[r]);
      }
    }
  }

  // Not written out, since the rest is most of the shader's length. The logits move up, to stay in registers.
  for (var y = offset.y; y < min(offset.y + 2 * ROWS, params.size.y); y += 2) {
    filter_pixel(vec2i(offset.x, y), logits[0]);
    @unroll for (var r = 0; r < ${FILTER_ROWS}; r++) { logits[r] = logits[min(r + 1, ROWS - 1)]; }
  }
}
