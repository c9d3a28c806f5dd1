// Ends a direct step that pools. A square's four pixels are in different threads, so they meet in workgroup memory.
// There are as many squares as threads.

var<workgroup> squares: array<array<vec4f, 32>, 16>;

fn finish(block: u32, corner: vec2i, offset: vec2u, thread: u32, own: mat4x4f, bias: vec4f) {
  if (${WHOLE} == 1) {
    @unroll for (var r = 0; r < 4; r++) {
      store(block, corner + vec2i(offset) + vec2i(0, r * ROW_STEP), own[r] + bias);
    }
  }
  workgroupBarrier();
  @unroll for (var r = 0; r < 4; r++) { squares[offset.y + r * ROW_STEP][offset.x] = own[r]; }
  workgroupBarrier();
  let at = vec2u(thread % 16, thread / 16) * 2;
  let top = max(squares[at.y][at.x], squares[at.y][at.x + 1]);
  let bottom = max(squares[at.y + 1][at.x], squares[at.y + 1][at.x + 1]);
  store_pooled(block, (corner + vec2i(at)) / 2, max(top, bottom) + bias);
}
