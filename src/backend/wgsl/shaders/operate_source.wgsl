// Reads one source of operate.wgsl, which is packed RGB floats.

@group(0) @binding(2 + 2 * ${I}) var<storage, read> near_${NAME}: array<u32>;
@group(0) @binding(3 + 2 * ${I}) var<storage, read> far_${NAME}: array<u32>;

fn read_${NAME}(pixel: vec2i) -> vec3f {
  let rows = params.sources[${I}].near_rows;
  if (pixel.y >= rows.x && pixel.y < rows.y) {
    let at = byte_address(params.sources[${I}].near, pixel, 0) / 4;
    return bitcast<vec3f>(vec3u(near_${NAME}[at], near_${NAME}[at + 1], near_${NAME}[at + 2]));
  }
  let at = byte_address(params.sources[${I}].far, pixel, 0) / 4;
  return bitcast<vec3f>(vec3u(far_${NAME}[at], far_${NAME}[at + 1], far_${NAME}[at + 2]));
}
