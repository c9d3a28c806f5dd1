// One source of a direct step. A plain one has 3x3 taps. An upsampled one is read at its own size with 2x2 taps, and
// has four such kernels: one for each phase, the place of a pixel within its 2x2 square.
// The weights of one block and phase are a unit. float_block.wgsl or int8_block.wgsl multiplies by it.

// Returns the index of the weights that follow its own.
fn add_source_${I}(first_weight: u32, pixel: vec2i, thread: u32) -> u32 {
  const PHASES = 1 << (2 * ${UPSAMPLED});
  const UNIT_QUADS = ${UNIT_QUADS};
  const SOURCE_BLOCKS = (${CHANNELS} + 3) / 4;
  const FULL_BLOCKS = ${CHANNELS} / 4;

  // Threads beyond the edge still help with the weights. They read inside the tensor, and store nothing.
  let place = params.sources[${I}];
  let stride = u32(place.stored_width);
  let first = (vec2i(min(pixel.x, params.size.x - 1), pixel.y) - 1) >> vec2u(${UPSAMPLED});
  let phase = ${UPSAMPLED} * phase_of(pixel);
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
