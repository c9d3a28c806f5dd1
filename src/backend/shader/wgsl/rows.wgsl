// Where a tensor's rows are in its buffer: Rows, in params.h.
struct Rows {
  first_row: i32,
  capacity: i32,
  stored_width: i32,
  height: i32,
}

// The index of the row's left margin in block 0. Rows beyond the tensor are its rows of zeros.
fn row_start(rows: Rows, y: i32, blocks: i32) -> i32 {
  let row = clamp(y, -1, rows.height) - rows.first_row;
  return select(row, row - rows.capacity, row >= rows.capacity) * rows.stored_width * blocks;
}
