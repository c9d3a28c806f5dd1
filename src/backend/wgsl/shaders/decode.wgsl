// Turns a rectangle of the last tensor into pixels.
// A thread takes one pixel, and a workgroup 64 x 2.

struct Params {
  source: Rows,
  size: vec2i,
  corner: vec2i,  // in the tensor; the window's origin is where it goes
  coding: Coding,
  window: Window,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(2) var<storage, read> summary: Summary;
@group(0) @binding(3) var<storage, read> source: array<vec4<${SCALAR}>>;

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let offset = vec2i(id.xy);
  if (any(offset >= params.size)) { return; }
  let at = params.corner + offset;
  let computed = vec3f(source[quad_index(params.source, 1, at, 0)].xyz);
  let value = decode(params.coding, exposure_of(params.coding, summary), params.window.channels == 1, computed);
  write_pixel(params.window, params.window.origin + offset, value);
}
