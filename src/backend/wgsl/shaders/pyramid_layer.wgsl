// Fills rows of a layer's plane at full size.
// A thread takes one pixel, and a workgroup 64 x 2.

struct Params {
  values: Rows,
  origin: vec2i,  // of the tensor in the image
  rows: vec2i,
  coding: Coding,
  window: Window,
  planes: i32,
  plane: i32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> values: array<vec4f>;

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let at = vec2i(id.xy) + vec2i(0, params.rows.x);
  let pixel = at + params.origin;
  if (at.x >= params.values.stored_width - 2 || at.y >= params.rows.y) { return; }
  var value = vec3f();
  if (all(pixel < params.window.size)) {
    value = filtered_form(params.coding, params.window, pixel, read_color(params.window, pixel));
  }
  values[place_of(params.values, params.planes, at) + params.plane * params.values.stored_width] = vec4f(value, 0);
}
