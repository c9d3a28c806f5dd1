// Writes an image in a buffer. Halves and bytes share words with alpha, padding and other threads' pixels, so they
// change only their own bits.

@group(0) @binding(1) var<storage, read_write> output_words: array<atomic<u32>>;

// Rounds to nearest even and saturates, as float_to_half does. pack2x16float may round either way.
fn half_bits(value: f32) -> u32 {
  let magnitude = min(abs(value), ${LARGEST_HALF});
  let bits = bitcast<u32>(magnitude);
  let normal = (bits - 0x38000000 + 0xfff + ((bits >> 13) & 1)) >> 13;
  return select(normal, u32(round(magnitude * 0x1p24f)), magnitude < 0x1p-14f) | ((bitcast<u32>(value) >> 16) & 0x8000);
}

fn write_value(window: Window, address: u32, value: f32) {
  if (window.format == FLOAT) {
    atomicStore(&output_words[address / 4], bitcast<u32>(value));
    return;
  }
  let byte = select(value * 255 + 0.5, value * 127.5 + 128, window.encoding == UNIT);
  let bits = select(u32(clamp(byte, 0, 255)), half_bits(value), window.format == HALF);
  let shift = address % 4 * 8;
  atomicAnd(&output_words[address / 4], ~(select(0xffu, 0xffffu, window.format == HALF) << shift));
  atomicOr(&output_words[address / 4], bits << shift);
}

fn write_pixel(window: Window, pixel: vec2i, value: vec3f) {
  write_value(window, byte_address(window, pixel, 0), value.x);
  if (window.channels > 1) { write_value(window, byte_address(window, pixel, 1), value.y); }
  if (window.channels > 2) { write_value(window, byte_address(window, pixel, 2), value.z); }
}
