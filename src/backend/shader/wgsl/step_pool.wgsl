// The end of a step that pools. Neighbouring pixels belong to other threads, so they meet in workgroup memory.

var<workgroup> unpooled: array<array<Quad, LANES>, 4 * ROWS>;

fn finish_pixel(block: i32, corner: vec2i, offset: vec2i, value: Quad) {
  unpooled[offset.y][offset.x] = value;
}

fn finish_block(block: i32, corner: vec2i, thread: i32) {
  workgroupBarrier();
  let at = 2 * vec2i(thread % (LANES / 2), thread / (LANES / 2));
  let pixel = corner + at;
  if (at.y < 4 * ROWS && pixel.x < params.size.x && pixel.y < params.rows.y) {
    let top = max(unpooled[at.y][at.x], unpooled[at.y][at.x + 1]);
    store(block, pixel / 2, max(top, max(unpooled[at.y + 1][at.x], unpooled[at.y + 1][at.x + 1])));
  }
  workgroupBarrier();
}
