// One source of a step. A plain one has 3x3 taps. An upsampled one is read at its own size with 2x2 taps, and has four
// such kernels: one for each phase, the place of a pixel within its 2x2 square.

@group(0) @binding(${BINDING}) var<storage, read> source_${I}: array<Quad>;

fn add_block_${I}(rows: array<i32, ${READ_ROWS}>, offset: i32, unit: i32, channels: i32) {
  @unroll for (var dx = 0; dx < ${TAPS}; dx++) {
    var column: array<Quad, ${READ_ROWS}>;
    @unroll for (var r = 0; r < ${READ_ROWS}; r++) { column[r] = source_${I}[rows[r] + offset + dx]; }
    @unroll for (var dy = 0; dy < ${TAPS}; dy++) {
      @unroll for (var b = 0; b < ${BLOCKS}; b++) {
        const AT = ((dx * ${TAPS} + dy) * BLOCKS + b) * 4;
        let w = Weights(${STAGED}[unit][AT], ${STAGED}[unit][AT + 1], ${STAGED}[unit][AT + 2], ${STAGED}[unit][AT + 3]);
        @unroll for (var r = 0; r < ${ROWS}; r++) {
          sums[r][b] = multiply_add(w, column[(r * ROW_STEP >> ${UPSAMPLED}) + dy], channels, sums[r][b]);
        }
      }
    }
  }
}

// Returns the index of the weights that follow its own.
fn add_source_${I}(first_weight: i32, pixel: vec2i, thread: i32) -> i32 {
  const PHASES = 1 << (2 * ${UPSAMPLED});
  const UNIT_QUADS = ${TAPS} * ${TAPS} * BLOCKS * 4;
  const SOURCE_BLOCKS = (${CHANNELS} + 3) / 4;
  const FULL_BLOCKS = ${CHANNELS} / 4;

  // Threads beyond the edge still help with the weights. They read inside the tensor, and store nothing.
  let place = params.sources[${I}];
  let stride = (params.size.x >> ${UPSAMPLED}) + 2;
  let first = (vec2i(min(pixel.x, params.size.x - 1), pixel.y) - 1) >> vec2u(${UPSAMPLED});
  let phase = ${UPSAMPLED} * ((pixel.y & 1) * 2 + (pixel.x & 1));
  var rows: array<i32, ${READ_ROWS}>;
  @unroll for (var r = 0; r < ${READ_ROWS}; r++) {
    rows[r] = row_start(place, first.y + r, SOURCE_BLOCKS) + first.x + 1;
  }

  for (var stage = 0; stage < SOURCE_BLOCKS; stage += STAGED_BLOCKS) {
    let quads = min(STAGED_BLOCKS, SOURCE_BLOCKS - stage) * PHASES * UNIT_QUADS;
    workgroupBarrier();
    @unroll for (var round = 0; round < ${STAGING_ROUNDS}; round++) {
      let i = round * THREADS + thread;
      if (i < quads) { ${STAGED}[i / UNIT_QUADS][i % UNIT_QUADS] = weights[first_weight + stage * PHASES * UNIT_QUADS + i]; }
    }
    workgroupBarrier();

    if (pixel.y < params.rows.y) {
      let full = min(STAGED_BLOCKS, FULL_BLOCKS - stage);
      for (var i = 0; i < full; i++) { add_block_${I}(rows, (stage + i) * stride, i * PHASES + phase, 4); }
      if (FULL_BLOCKS < SOURCE_BLOCKS && full < STAGED_BLOCKS) {
        add_block_${I}(rows, FULL_BLOCKS * stride, full * PHASES + phase, ${CHANNELS} % 4);
      }
      end_stage();
    }
  }
  return first_weight + SOURCE_BLOCKS * PHASES * UNIT_QUADS;
}
