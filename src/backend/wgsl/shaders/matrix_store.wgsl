// The end of a matrix step. Matrices are opaque, so sums pass through `scratch`, two rows of one block at a time, as
// [subgroup][pixel][row][quad]. Each of 128 threads then finishes one octet of one column of pixels.

@group(0) @binding(2) var<storage, read_write> result: array<Octet>;
@group(0) @binding(3 + ${SOURCES}) var<storage, read_write> unpooled: array<Octet>;  // if the step has it

const SUMS_STRIDE = 9;  // the spare quad spreads pixels over the banks

fn quad_of_sums(at: u32) -> vec4f { return bitcast<vec4f>(scratch[at]); }

// Pools, adds the bias and activates. Takes and returns four halves.
fn finish_quad(at: u32, bias: vec2u, pools: bool) -> vec2u {
  var sum = quad_of_sums(at);
  if (pools) {
    let next = at + SUMS_STRIDE;
    sum = max(max(sum, quad_of_sums(at + 4)), max(quad_of_sums(next), quad_of_sums(next + 4)));
  }
  return bitcast<vec2u>(stored_form(activate(sum + vec4f(bitcast<vec4h>(bias)))));
}

fn finish_octet(at: u32, bias: Octet, pools: bool) -> Octet {
  return Octet(finish_quad(at, bias.xy, pools), finish_quad(at + 1, bias.zw, pools));
}

fn store_unpooled(pixel: vec2i, block: u32, octet: u32, value: Octet) {
  if (pixel.x >= params.size.x || pixel.y < 0 || pixel.y >= params.rows.y) { return; }
  let at = quad_index(params.unpooled, ${RESULT_BLOCKS}, pixel, 4 * block) / 2 + octet;
  ${WHOLE_TARGET}[at] = value;
  if (pixel.x == 0) { ${WHOLE_TARGET}[at - 2] = Octet(); }
  if (pixel.x == params.size.x - 1) { ${WHOLE_TARGET}[at + 2] = Octet(); }
}

fn store_sums(sums: ptr<function, AllSums>, first_bias: u32, first_block: u32, corner: vec2i, subgroup: u32,
              thread: u32) {
  let octet = thread % 2;
  let x = thread / 2 % GROUP.x;
  let owner = thread % 128 / (2 * GROUP.x) * STEP + x % STEP;
  let own_sums = (16 * owner + x / STEP) * SUMS_STRIDE + 2 * octet;
  let pixel = corner + vec2i(i32(x), offset_of(owner).y);
  let block_stride = 2 * u32(params.result.stored_width);

  // A pooled square is stored as its first pixel.
  var wanted: array<bool, ROWS>;
  var places: array<u32, ROWS>;
  @unroll for (var r = 0; r < ${ROWS}; r++) {
    let y = pixel.y + r * STEP;
    wanted[r] = thread < 128 && pixel.x < params.size.x && ((x | r) & ${POOLED}) == 0 && y >= 0 && y < params.rows.y;
    let in_block_0 = row_start(params.result, y >> ${POOLED}, ${RESULT_BLOCKS}) + (pixel.x >> ${POOLED}) + 1;
    places[r] = 2 * u32(in_block_0) + first_block * block_stride + octet;
  }

  @unroll for (var tile = 0; tile < ${TILES}; tile++) {
    let bias = weights[first_bias + 2 * tile + octet];
    @unroll for (var pair = 0; pair < ${ROW_PAIRS}; pair++) {
      workgroupBarrier();
      if (ALL_MULTIPLY || subgroup < 4) {
        let first = min(16 * subgroup * SUMS_STRIDE, 48 * SUMS_STRIDE);
        @unroll for (var r = 0; r < 2; r++) {
          subgroupMatrixStore<col_major>(&scratch, first + 4 * r, sums[2 * pair + r][tile], SUMS_STRIDE);
        }
      }
      workgroupBarrier();
      @unroll for (var r = 0; r < 2; r++) {
        if (wanted[2 * pair + r]) {
          let at = own_sums + 4 * r;
          result[places[2 * pair + r] + tile * block_stride] = finish_octet(at, bias, ${POOLED} == 1);
        }
        if (${POOLED} == 1 && ${WHOLE} == 1 && thread < 128) {
          let own = pixel + vec2i(0, (2 * pair + r) * STEP);
          store_unpooled(own, first_block + tile, octet, finish_octet(own_sums + 4 * r, bias, false));
        }
      }
    }
  }

  let beside_margin = vec2(pixel.x == 0, pixel.x == params.size.x - 1 - ${POOLED});
  for (var tile = 0u; any(beside_margin) && tile < TILES; tile++) {
    @unroll for (var r = 0; r < ${ROWS}; r++) {
      if (wanted[r] && beside_margin.x) { result[places[r] + tile * block_stride - 2] = Octet(); }
      if (wanted[r] && beside_margin.y) { result[places[r] + tile * block_stride + 2] = Octet(); }
    }
  }
}
