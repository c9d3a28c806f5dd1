// Moves finished pixels from the holding image to the output, or alpha from the colour image.
// A thread takes one pixel, and a workgroup 64 x 4.

struct Params {
  size: vec2i,
  @align(16) holding: Window,
  output: Window,
}

@group(0) @binding(0) var<uniform> params: Params;

@compute @workgroup_size(64, 4)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let offset = vec2i(id.xy);
  if (any(offset >= params.size)) { return; }
  let value = read_holding(params.holding, params.holding.origin + offset);
  write_pixel(params.output, params.output.origin + offset, value);
}
