// Fills rows of the input tensor and of the pyramid's first two planes, and takes the images' census.
// A thread takes one pixel at full size, or a quarter of a margin, and a workgroup 64 x 2. It writes three of its
// block's twelve quads, in the order of kernel_input(), in codegen/pyramid.h.

const IMAGES = 3;

struct Params {
  result: Rows,
  values: Rows,
  origin: vec2i,   // of the tensor in the image
  rows: vec2i,     // at full size
  counted: vec4i,  // left, right, top and bottom, in the image
  flags: vec4f,    // no albedo, no normal, LDR, lightmap
  codings: array<Coding, 3>,
  windows: array<Window, 4>,
  planes: i32,
  has_coverage: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> result: array<Quad>;
@group(0) @binding(2) var<storage, read> summary: Summary;
@group(0) @binding(12) var<storage, read_write> values: array<vec4f>;

struct Pixel {
  color: vec3f,
  albedo: vec3f,
  normal: vec3f,
  state: f32,
}

fn state_of(pixel: vec2i, stored: vec3f, color: vec3f) -> f32 {
  let is_hole = any(is_missing(stored));
  if (params.has_coverage == 1) {
    let coverage = read_coverage(params.windows[3], pixel);
    if (params.flags.w == 1) {
      if (finite(coverage).x <= 0) { return OUTSIDE; }
    } else if (!is_hole && magnitude_bits(coverage).x == 0 && all(color == vec3f())) {
      return CLEAR;
    }
  }
  return select(PRESENT, HOLE, is_hole);
}

fn read_pixel(pixel: vec2i) -> Pixel {
  let is_counted = all(pixel >= params.counted.xz) && all(pixel < params.counted.yw);
  let stored = read_color(params.windows[0], pixel);
  var albedo = vec3f(${MISSING_ALBEDO});
  var normal = vec3f();
  if (params.flags.x == 0) { albedo = read_albedo(params.windows[1], pixel); }
  if (params.flags.y == 0) { normal = read_normal(params.windows[2], pixel); }
  if (is_counted) {
    count_pixel(0, params.codings[0], params.windows[0].channels, stored);
    if (params.flags.x == 0) { count_pixel(1, params.codings[1], params.windows[1].channels, albedo); }
    if (params.flags.y == 0) { count_pixel(2, params.codings[2], params.windows[2].channels, normal); }
  }
  let color = filtered_form(params.codings[0], params.windows[0], pixel, stored);
  return Pixel(color, saturate(finite(albedo)) + ${ALBEDO_FLOOR}, clamp(finite(normal), vec3f(-1), vec3f(1)),
               state_of(pixel, stored, color));
}

fn curve(x: vec4f) -> vec4f { return sign(x) * log(1 + abs(x) / ${CURVE_KNEE}) * ${CURVE_SLOPE} - ${CURVE_DROP}; }

fn features_of(pixel: Pixel) -> array<vec4f, 3> {
  var color = pixel.color;
  if (params.codings[0].hdr == 1) { color = within_limits(finite(color * exposure_of(params.codings[0], summary))); }
  let curved = curve(vec4f(color, dot(color / pixel.albedo, vec3f(${MISSING_ALBEDO} / 3))));
  let albedo = 3 * sqrt(pixel.albedo) - 1.5;
  return array(vec4f(curved.xyz, albedo.x), vec4f(albedo.yz, pixel.normal.xy), vec4f(pixel.normal.z, curved.w, 1, 0));
}

fn encode_pixel(at: vec2i, width: i32) {
  let in_block = u32(at.y & 1) * 2 + u32(at.x & 1);
  var quads = array<vec4f, 3>();
  if (at.x >= 0 && at.x < width) {
    var pixel = Pixel(vec3f(), vec3f(), vec3f(), OUTSIDE);
    if (all(at + params.origin < params.windows[0].size)) { pixel = read_pixel(at + params.origin); }
    let place = place_of(params.values, params.planes, at);
    values[place] = vec4f(pixel.albedo, pixel.state);
    values[place + params.values.stored_width] = vec4f(pixel.color, 0);
    if (pixel.state > 0) { quads = features_of(pixel); }
    quads[2].w = params.flags[in_block];
  }
  @unroll for (var quad = 0; quad < 3; quad++) {
    result[quad_index(params.result, 12 / BLOCK_QUADS, at >> vec2u(1), 4 * quad + in_block)] = stored_form(quads[quad]);
  }
}

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let at = vec2i(id.xy) + vec2i(-2, params.rows.x);
  let width = params.values.stored_width - 2;
  clear_counts(thread);
  if (at.x < width + 2 && at.y < params.rows.y) { encode_pixel(at, width); }
  publish_counts(thread);
}
