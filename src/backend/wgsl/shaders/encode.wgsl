// Fills rows of the input tensor, margins included, from the colour and its guides, and takes their census.
// A thread takes one stored pixel, and a workgroup 64 x 2. Each image gives three channels; rows.wgsl has the layout.

const IMAGES = ${IMAGES};
const BLOCKS = (3 * IMAGES - 1) / (4 * BLOCK_QUADS) + 1;

struct Params {
  result: Rows,
  origin: vec2i,  // of the tensor in the image
  rows: vec2i,
  counted: vec4i,  // left, right, top and bottom, in the image
  codings: array<Coding, 3>,
  windows: array<Window, 3>,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> result: array<Quad>;
@group(0) @binding(2) var<storage, read> summary: Summary;

fn encode_pixel(at: vec2i, width: i32) {
  var color = vec3f();
  var albedo = vec3f();
  var normal = vec3f();
  let pixel = at + params.origin;
  if (at.x >= 0 && at.x < width && all(pixel < params.windows[0].size)) {
    color = read_color(params.windows[0], pixel);
    if (IMAGES > 1) { albedo = read_albedo(params.windows[1], pixel); }
    if (IMAGES > 2) { normal = read_normal(params.windows[2], pixel); }
    if (all(pixel >= params.counted.xz) && all(pixel < params.counted.yw)) {
      count_pixel(0, params.codings[0], params.windows[0].channels, color);
      if (IMAGES > 1) { count_pixel(1, params.codings[1], params.windows[1].channels, albedo); }
      if (IMAGES > 2) { count_pixel(2, params.codings[2], params.windows[2].channels, normal); }
    }
    if (params.codings[0].hdr == 1) { color = sanitise_infinities(params.windows[0], pixel, color); }
    color = encode(params.codings[0], exposure_of(params.codings[0], summary), color);
    if (IMAGES > 1) { albedo = encode(params.codings[1], 1, albedo); }
    if (IMAGES > 2) { normal = encode(params.codings[2], 1, normal); }
  }

  let quads = array(vec4f(color, albedo.x), vec4f(albedo.yz, normal.xy), vec4f(normal.z, 0, 0, 0), vec4f());
  @unroll for (var quad = 0; quad < 4; quad++) {
    if (quad < BLOCKS * BLOCK_QUADS) { result[quad_index(params.result, BLOCKS, at, quad)] = stored_form(quads[quad]); }
  }
}

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
  let at = vec2i(id.xy) + vec2i(-1, params.rows.x);
  let width = params.result.stored_width - 2;
  clear_counts(thread);
  if (at.x <= width && at.y < params.rows.y) { encode_pixel(at, width); }
  publish_counts(thread);
}
