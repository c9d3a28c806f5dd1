// Reads one image, which is in a buffer or in a texture. The other binding is a dummy.

@group(0) @binding(${BINDING}) var<storage, read> ${NAME}_words: array<u32>;
@group(0) @binding(${BINDING} + 1) var ${NAME}_texture: texture_2d<f32>;

fn read_${NAME}_value(window: Window, pixel: vec2i, channel: i32) -> f32 {
  let address = byte_address(window, pixel, channel);
  let word = ${NAME}_words[address / 4] >> (address % 4 * 8);
  if (window.format == FLOAT) { return bitcast<f32>(word); }
  if (window.format == UINT8) { return f32(word & 0xff) / 255; }
  if ((word & 0x7c00) == 0x7c00) {  // Inf or NaN, which unpacking need not keep
    return bitcast<f32>(((word & 0x8000) << 16) | INFINITY_BITS | ((word & 0x3ff) << 13));
  }
  return unpack2x16float(word & 0xffff).x;
}

fn read_${NAME}(window: Window, pixel: vec2i) -> vec3f {
  let c = min(vec3i(0, 1, 2), vec3i(window.channels - 1));
  var v: vec3f;
  if (window.in_texture == 1) {
    let texel = textureLoad(${NAME}_texture, pixel, 0);
    v = vec3f(texel[window.offset], texel[c.y + window.offset], texel[c.z + window.offset]);
  } else {
    v = vec3f(read_${NAME}_value(window, pixel, 0), read_${NAME}_value(window, pixel, c.y),
              read_${NAME}_value(window, pixel, c.z));
  }
  if (window.encoding == UNIT) { return select(v, v * 2 - 1, is_finite(v)); }
  if (window.encoding == SRGB) { return select(v, from_srgb(v), is_finite(v)); }
  return v;
}
