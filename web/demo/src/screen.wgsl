// Shows a buffer of linear RGBA floats on a canvas of the same size.

override WIDTH: u32;

@group(0) @binding(0) var<storage, read> pixels: array<vec4f>;

@vertex
fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(vec2f(vec2u(corner & 1, corner >> 1)) * 4 - 1, 0, 1);
}

@fragment
fn show(@builtin(position) at: vec4f) -> @location(0) vec4f {
  let linear = max(pixels[u32(at.y) * WIDTH + u32(at.x)].rgb, vec3f());
  // A shoulder for the highlights and a slight toe, then the display's gamma.
  let exposed = pow(1.25 * linear, vec3f(1.15));
  return vec4f(pow(1 - exp(-exposed), vec3f(1 / 2.2)), 1);
}
