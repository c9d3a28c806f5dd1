// The part of an image that is bound: Window, in params.h.

const FLOAT = 0;
const HALF = 1;
const UINT8 = 2;

const SRGB = 2;
const UNIT = 3;

struct Window {
  strides: vec3i,  // of channel, pixel and row, in bytes
  offset: i32,     // of pixel `origin` in the binding; in a texture, the first channel to read
  origin: vec2i,
  size: vec2i,     // of the whole image
  channels: i32,
  format: i32,
  encoding: i32,
  in_texture: u32,
}

fn byte_address(window: Window, pixel: vec2i, channel: i32) -> u32 {
  return u32(window.offset + dot(window.strides, vec3i(channel, pixel - window.origin)));
}
