// The end of a step that does not pool.

fn finish_pixel(block: i32, corner: vec2i, offset: vec2i, value: Quad) {
  let pixel = corner + offset;
  if (pixel.x < params.size.x && pixel.y < params.rows.y) { store(block, pixel, value); }
}

fn finish_block(block: i32, corner: vec2i, thread: i32) {}
