// A tensor's row is [block][pixel][quad], where a quad is four channels.
const BLOCK_QUADS = ${BLOCK_QUADS};

// Where a tensor's rows are in its buffer: Rows, in params.h.
struct Rows {
  first_row: i32,
  capacity: i32,
  stored_width: i32,
  height: i32,
}

// The index, in blocks, of the row's left margin. Rows beyond the tensor are its rows of zeros. A tile may reach
// past the band, and then reads any row: WGSL allows a read past a binding to trap.
fn row_start(rows: Rows, y: i32, blocks: i32) -> i32 {
  let row = clamp(y, -1, rows.height) - rows.first_row;
  let wrapped = select(row, row - rows.capacity, row >= rows.capacity);
  return clamp(wrapped, 0, rows.capacity - 1) * rows.stored_width * blocks;
}

fn quad_index(rows: Rows, blocks: i32, pixel: vec2i, quad: u32) -> u32 {
  let block = row_start(rows, pixel.y, blocks) + i32(quad / BLOCK_QUADS) * rows.stored_width + pixel.x + 1;
  return u32(block) * BLOCK_QUADS + quad % BLOCK_QUADS;
}
