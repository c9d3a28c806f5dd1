// Copies pixels from any image to any other: held output, alpha, and what is loaded into or stored from a scratch
// image.
// A thread takes one pixel, and a workgroup 64 x 2.

struct Params {
  size: vec2i,
  @align(16) source: Window,
  output: Window,
}

@group(0) @binding(0) var<uniform> params: Params;

@compute @workgroup_size(64, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
  let offset = vec2i(id.xy);
  if (any(offset >= params.size)) { return; }
  write_pixel(params.output, params.output.origin + offset, read_source(params.source, params.source.origin + offset));
}
