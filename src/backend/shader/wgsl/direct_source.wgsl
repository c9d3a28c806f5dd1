// One source of a direct step. A plain one has 3x3 taps. An upsampled one is read at its own size with 2x2 taps, and
// has four such kernels: one for each phase, the place of a pixel within its 2x2 square.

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
            let w = ${STAGED}[unit][((dx * ${TAPS} + dy) * BLOCKS + b) * 4 + c];
            @unroll for (var r = 0; r < 4; r++) {
              sums[r][b] = fma(w, vec4f(column[((r * ROW_STEP) >> ${UPSAMPLED}) + dy][c]), sums[r][b]);
            }
          }
        }
      }
    }
  }
}

// Returns the index of the weights that follow its own.
fn add_source_${I}(first_weight: u32, pixel: vec2i, thread: u32) -> u32 {
  const PHASES = 1 << (2 * ${UPSAMPLED});
  const UNIT_QUADS = ${TAPS} * ${TAPS} * BLOCKS * 4;
  const SOURCE_BLOCKS = (${CHANNELS} + 3) / 4;
  const FULL_BLOCKS = ${CHANNELS} / 4;

  // Threads beyond the edge still help with the weights. They read inside the tensor, and store nothing.
  let place = params.sources[${I}];
  let stride = u32(place.stored_width);
  let first = (vec2i(min(pixel.x, params.size.x - 1), pixel.y) - 1) >> vec2u(${UPSAMPLED});
  let phase = u32(${UPSAMPLED} * ((pixel.y & 1) * 2 + (pixel.x & 1)));
  var rows: array<u32, ${READ_ROWS}>;
  @unroll for (var r = 0; r < ${READ_ROWS}; r++) {
    rows[r] = u32(row_start(place, first.y + r, SOURCE_BLOCKS) + first.x + 1);
  }

  for (var stage = 0u; stage < SOURCE_BLOCKS; stage += STAGED_BLOCKS) {
    let quads = min(STAGED_BLOCKS, SOURCE_BLOCKS - stage) * PHASES * UNIT_QUADS;
    workgroupBarrier();
    @unroll for (var round = 0; round < ${STAGING_ROUNDS}; round++) {
      let i = round * 128 + thread;
      let quad = weights[first_weight + stage * PHASES * UNIT_QUADS + min(i, quads - 1)];
      if (i < quads) { ${STAGED}[i / UNIT_QUADS][i % UNIT_QUADS] = quad; }
    }
    workgroupBarrier();

    @unroll for (var i = 0; i < ${STAGED_BLOCKS}; i++) {
      if (${CHANNELS} % (4 * STAGED_BLOCKS) == 0 || stage + i < FULL_BLOCKS) {
        add_block_${I}(rows, (stage + i) * stride, i * PHASES + phase, 4);
      }
    }
    if (FULL_BLOCKS < SOURCE_BLOCKS && stage + STAGED_BLOCKS > FULL_BLOCKS) {
      add_block_${I}(rows, FULL_BLOCKS * stride, FULL_BLOCKS % STAGED_BLOCKS * PHASES + phase, ${CHANNELS} % 4);
    }
  }
  return first_weight + SOURCE_BLOCKS * PHASES * UNIT_QUADS;
}
