// One source of a matrix step, with the taps and phases of direct_source.wgsl.
//
// A block's patch is [x][y][octet] in `scratch`, so a row of 16 pixels is a matrix wherever it starts. A spare octet in
// each column spreads a matrix over the banks. Where a subgroup takes every other pixel, even columns come before odd.

@group(0) @binding(${BINDING}) var<storage, read> source_${I}: array<Octet>;

// Its weights are [block][phase][dx][dy][output][input]. Returns the index of those that follow.
fn add_source_${I}(sums: ptr<function, AllSums>, first_weight: u32, corner: vec2i, subgroup: u32, thread: u32) -> u32 {
  const BLOCKS = ${SOURCE_BLOCKS};
  const TAP_OCTETS = TILES * 32;
  const PHASE_OCTETS = ${TAPS} * ${TAPS} * TAP_OCTETS;
  const BLOCK_OCTETS = PHASE_OCTETS << (2 * ${UPSAMPLED});
  const SOURCE_STEP = STEP >> ${UPSAMPLED};
  const PATCH = vec2(GROUP.x >> ${UPSAMPLED}, GROUP.y >> ${UPSAMPLED}) + 2;
  const STRIDE = 2 * PATCH.y + 1;
  const ROUND_ROWS = THREADS / PATCH.x;

  let origin = (corner - 1) >> vec2u(${UPSAMPLED});
  let pixel = corner + offset_of(subgroup);
  let first = vec2u(((pixel - 1) >> vec2u(${UPSAMPLED})) - origin);
  let phase = u32(${UPSAMPLED} * ((pixel.y & 1) * 2 + (pixel.x & 1)));

  // A thread fetches pixels of one column. Columns beyond a row's margin only reach sums that are not stored.
  let place = params.sources[${I}];
  let own = vec2u(thread % PATCH.x, thread / PATCH.x);
  let own_place = (own.x % SOURCE_STEP * (PATCH.x / 2) + own.x / SOURCE_STEP) * STRIDE + 2 * own.y;
  var reads: array<u32, ${ROUNDS}>;
  var fetched: array<array<Octet, 2>, ${ROUNDS}>;
  @unroll for (var round = 0; round < ${ROUNDS}; round++) {
    let at = origin + vec2i(vec2u(own.x, min(own.y + round * ROUND_ROWS, PATCH.y - 1)));
    reads[round] = 2 * u32(row_start(place, at.y, BLOCKS) + min(at.x + 1, place.stored_width - 1));
    fetched[round] = array(source_${I}[reads[round]], source_${I}[reads[round] + 1]);
  }

  for (var block = 0u; block < BLOCKS; block++) {
    workgroupBarrier();
    @unroll for (var round = 0; round < ${ROUNDS}; round++) {
      if (own.y < min(ROUND_ROWS, PATCH.y - round * ROUND_ROWS)) {
        @unroll for (var i = 0; i < 2; i++) { scratch[own_place + 2 * round * ROUND_ROWS + i] = fetched[round][i]; }
      }
    }
    // Ahead of the barrier, so that compilers leave these loads the whole block's time.
    @unroll for (var round = 0; round < ${ROUNDS}; round++) {
      let at = reads[round] + 2 * min(block + 1, BLOCKS - 1) * u32(place.stored_width);
      fetched[round] = array(source_${I}[at], source_${I}[at + 1]);
    }
    workgroupBarrier();

    if (ALL_MULTIPLY || subgroup < 4) {
      for (var dx = 0u; dx < ${TAPS}; dx++) {
        const LAST_TOP = (PATCH.x - 15) * STRIDE - 2 * ${READ_ROWS} - 1;
        let x = first.x + dx;
        let top = min((x % SOURCE_STEP * (PATCH.x / 2) + x / SOURCE_STEP) * STRIDE + 2 * first.y, LAST_TOP);
        var rows: array<Pixels, ${READ_ROWS}>;
        @unroll for (var r = 0; r < ${READ_ROWS}; r++) {
          rows[r] = subgroupMatrixLoad<Pixels, col_major>(&scratch, top + 2 * r, STRIDE);
        }
        let column_weights = first_weight + block * BLOCK_OCTETS + phase * PHASE_OCTETS + dx * ${TAPS} * TAP_OCTETS;
        @unroll for (var dy = 0; dy < ${TAPS}; dy++) {
          @unroll for (var tile = 0; tile < ${TILES}; tile++) {
            let w = subgroupMatrixLoad<Weights, row_major>(&weights, column_weights + dy * TAP_OCTETS + tile * 32, 2);
            @unroll for (var r = 0; r < ${ROWS}; r++) {
              sums[r][tile] = subgroupMatrixMultiplyAccumulate(w, rows[r * SOURCE_STEP + dy], sums[r][tile]);
            }
          }
        }
      }
    }
  }
  return first_weight + BLOCKS * BLOCK_OCTETS;
}
