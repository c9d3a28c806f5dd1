// Ends a direct step that pools. A square's four pixels are in different threads, so they meet in workgroup memory.
// There are as many squares as threads.

var<workgroup> unpooled: array<array<vec4f, 32>, 16>;

fn finish(block: u32, corner: vec2i, offset: vec2u, thread: u32, own: mat4x4f, bias: vec4f) {
  workgroupBarrier();
  @unroll for (var r = 0; r < 4; r++) { unpooled[offset.y + r * ROW_STEP][offset.x] = own[r]; }
  workgroupBarrier();
  let at = vec2u(thread % 16, thread / 16) * 2;
  let top = max(unpooled[at.y][at.x], unpooled[at.y][at.x + 1]);
  let bottom = max(unpooled[at.y + 1][at.x], unpooled[at.y + 1][at.x + 1]);
  store(block, (corner + vec2i(at)) / 2, max(top, bottom) + bias);
}
