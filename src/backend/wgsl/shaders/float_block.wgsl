// Adds one block of a direct step's source of floats. A unit of weights is [dx][dy][block of output][input channel].

@group(0) @binding(${BINDING}) var<storage, read> source_${I}: array<Quad>;

// `channels` is a constant at every call, so its branches vanish.
fn add_block_${I}(rows: array<u32, ${READ_ROWS}>, offset: u32, unit: u32, channels: i32) {
  @unroll for (var dx = 0; dx < ${TAPS}; dx++) {
    var column: array<vec4f, ${READ_ROWS}>;
    @unroll for (var r = 0; r < ${READ_ROWS}; r++) { column[r] = vec4f(source_${I}[rows[r] + offset + dx]); }
    @unroll for (var dy = 0; dy < ${TAPS}; dy++) {
      @unroll for (var c = 0; c < 4; c++) {
        if (c < channels) {
          @unroll for (var b = 0; b < ${BLOCKS}; b++) {
            let w = bitcast<vec4f>(${STAGED}[unit][((dx * ${TAPS} + dy) * BLOCKS + b) * 4 + c]);
            @unroll for (var r = 0; r < 4; r++) {
              sums[r][b] = fma(w, vec4f(column[((r * ROW_STEP) >> ${UPSAMPLED}) + dy][c]), sums[r][b]);
            }
          }
        }
      }
    }
  }
}
