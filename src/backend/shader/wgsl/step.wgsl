// One step: concatenated sources -> conv 3x3 -> bias -> [ReLU] -> [max-pool], over a band of rows.
//
// A tensor's row is [block][pixel] of quads, where a quad is four channels. A workgroup covers 32 x 4 ROWS pixels and
// BLOCKS blocks of output. Its lanes run along x, so loads coalesce; each takes ROWS rows, so that every weight read
// from workgroup memory serves ROWS products and every input quad serves up to 12 BLOCKS.
//
// Registers: 4 ROWS BLOCKS sums, a column of about ROWS + 2 input quads, and one 4x4 matrix of weights.

alias Quad = vec4<${SCALAR}>;
alias Weights = mat4x4<${SCALAR}>;  // a column for each input channel

const LANES = 32;
const THREADS = LANES * 4;
const ROWS = ${ROWS};
const ROW_STEP = ${ROW_STEP};  // 2 with an upsampled source, so that all of a thread's rows share one folded kernel
const BLOCKS = ${BLOCKS};
const STAGED_BLOCKS = ${STAGED_BLOCKS};

struct Params {
  size: vec2i,
  rows: vec2i,
  result: Rows,
  sources: array<Rows, ${SOURCES}>,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> weights: array<Quad>;
@group(0) @binding(2) var<storage, read_write> result: array<Quad>;

// [block of input, then phase][tap][block of output][input channel]. The spare quad puts the phases in other banks.
var<workgroup> staged_plain: array<array<Quad, 9 * BLOCKS * 4>, STAGED_BLOCKS>;
var<workgroup> staged_folded: array<array<Quad, 4 * BLOCKS * 4 + 1>, STAGED_BLOCKS * 4>;

// Half precision loses too much over a long sum, so `sums` is emptied into `totals` after each stage.
const TWO_SUMS = ${HALF} == 1;
var<private> sums: array<array<Quad, BLOCKS>, ROWS>;
var<private> totals: array<array<vec4f, BLOCKS>, ROWS>;

// `channels` is a constant at every call, so the branches vanish.
fn multiply_add(w: Weights, input: Quad, channels: i32, sum: Quad) -> Quad {
  var s = fma(w[0], input.xxxx, sum);
  if (channels > 1) { s = fma(w[1], input.yyyy, s); }
  if (channels > 2) { s = fma(w[2], input.zzzz, s); }
  if (channels > 3) { s = fma(w[3], input.wwww, s); }
  return s;
}

fn end_stage() {
  if (!TWO_SUMS) { return; }
  @unroll for (var r = 0; r < ${ROWS}; r++) {
    @unroll for (var b = 0; b < ${BLOCKS}; b++) {
      totals[r][b] += vec4f(sums[r][b]);
      sums[r][b] = Quad();
    }
  }
}

fn store(block: i32, pixel: vec2i, value: Quad) {
  let width = params.size.x >> ${POOLED};
  let at = row_start(params.result, pixel.y, ${RESULT_BLOCKS}) + block * (width + 2) + pixel.x + 1;
  result[at] = value;
  if (pixel.x == 0) { result[at - 1] = Quad(); }
  if (pixel.x == width - 1) { result[at + 1] = Quad(); }
}

${SOURCE_FUNCTIONS}

// Groups that read the same pixels are neighbours in x, so they run together and find those pixels in the cache.
@compute @workgroup_size(LANES, 4)
fn main(@builtin(workgroup_id) group_id: vec3u, @builtin(local_invocation_id) local_id: vec3u) {
  let group = vec3i(group_id);
  let local = vec2i(local_id.xy);
  let thread = local.y * LANES + local.x;
  let corner = vec2i(group.y * LANES, params.rows.x + group.z * 4 * ROWS);
  let offset = vec2i(local.x, local.y / ROW_STEP * ROW_STEP * ROWS + local.y % ROW_STEP);
  let pixel = corner + offset;

  // A group's weights are each source's in turn, and then its biases.
  var next_weight = group.x * ${GROUP_QUADS};
  ${SOURCE_CALLS}

  @unroll for (var b = 0; b < ${BLOCKS}; b++) {
    let block = group.x * BLOCKS + b;
    if (block < ${RESULT_BLOCKS}) {
      let bias = vec4f(weights[next_weight + b]);
      @unroll for (var r = 0; r < ${ROWS}; r++) {
        var value = select(vec4f(sums[r][b]), totals[r][b], TWO_SUMS) + bias;
        if (${RELU} == 1) { value = max(value, vec4f()); }
        if (TWO_SUMS) { value = clamp(value, vec4f(-65504), vec4f(65504)); }
        finish_pixel(block, corner, offset + vec2i(0, r * ROW_STEP), Quad(value));
      }
      finish_block(block, corner, thread);
    }
  }
}
