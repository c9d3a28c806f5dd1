// Ends a direct step that does not pool. `own` is a thread's four rows of one block, from `offset` in its group on.
fn finish(block: u32, corner: vec2i, offset: vec2u, thread: u32, own: mat4x4f, bias: vec4f) {
  @unroll for (var r = 0; r < 4; r++) { store(block, corner + vec2i(offset) + vec2i(0, r * ROW_STEP), own[r] + bias); }
}
