// Adds one block of a direct step's source of bytes. A unit of weights is [dx][dy][block of output], and a word has the
// four input channels of one output.
//
// Tensors hold 0..255, so that zero is all clear bits as in the others. WGSL has no product of unsigned by signed, so
// each load takes 128 off, and scale_dots() puts that back.

@group(0) @binding(${BINDING}) var<storage, read> source_${I}: array<u32>;

fn add_block_${I}(rows: array<u32, ${READ_ROWS}>, offset: u32, unit: u32, channels: i32) {
  @unroll for (var dx = 0; dx < ${TAPS}; dx++) {
    var column: array<u32, ${READ_ROWS}>;
    @unroll for (var r = 0; r < ${READ_ROWS}; r++) { column[r] = source_${I}[rows[r] + offset + dx] ^ 0x80808080u; }
    @unroll for (var dy = 0; dy < ${TAPS}; dy++) {
      @unroll for (var b = 0; b < ${BLOCKS}; b++) {
        let w = ${STAGED}[unit][(dx * ${TAPS} + dy) * BLOCKS + b];
        @unroll for (var r = 0; r < 4; r++) {
          let x = column[((r * ROW_STEP) >> ${UPSAMPLED}) + dy];
          dots[r][b] += vec4i(dot4I8Packed(w.x, x), dot4I8Packed(w.y, x), dot4I8Packed(w.z, x), dot4I8Packed(w.w, x));
        }
      }
    }
  }
}
