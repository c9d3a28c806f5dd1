// A step with few inputs or few outputs, such as the first and the last, as a direct convolution. It has one plain
// source and no pool.
//
// A workgroup covers 32 x 16 pixels and BLOCKS blocks of output, whose weights it keeps in workgroup memory. Lanes run
// along x, so loads coalesce, and each takes 4 rows, which share their inputs and weights.
// Registers: 16 BLOCKS sums, a column of 24 inputs, and 16 weights.

const BLOCKS = ${BLOCKS};
const SOURCE_BLOCKS = (${CHANNELS} + 3) / 4;
const BLOCK_QUADS = 9 * BLOCKS * 4;

@group(0) @binding(3) var<storage, read> source: array<Quad>;

// [block of input][dx][dy][block of output][input channel]. In `weights`, a group's biases follow.
var<workgroup> staged: array<array<vec4f, BLOCK_QUADS>, SOURCE_BLOCKS>;
var<private> sums: array<array<vec4f, BLOCKS>, 4>;

// `channels` is a constant at every call, so its branches vanish.
fn add_block(rows: array<i32, 6>, block: i32, channels: i32) {
  @unroll for (var dx = 0; dx < 3; dx++) {
    var column: array<vec4f, 6>;
    @unroll for (var r = 0; r < 6; r++) {
      column[r] = vec4f(source[rows[r] + block * params.sources[0].stored_width + dx]);
    }
    @unroll for (var c = 0; c < 4; c++) {
      if (c < channels) {
        @unroll for (var dy = 0; dy < 3; dy++) {
          @unroll for (var b = 0; b < ${BLOCKS}; b++) {
            let w = staged[block][((dx * 3 + dy) * BLOCKS + b) * 4 + c];
            @unroll for (var r = 0; r < 4; r++) { sums[r][b] = fma(w, vec4f(column[r + dy][c]), sums[r][b]); }
          }
        }
      }
    }
  }
}

@compute @workgroup_size(32, 4)
fn main(@builtin(workgroup_id) group_id: vec3u, @builtin(local_invocation_index) thread: u32) {
  const QUADS = SOURCE_BLOCKS * BLOCK_QUADS;
  let group = vec3i(group_id);
  let first_weight = group.x * (QUADS + BLOCKS);
  for (var i = i32(thread); i < QUADS; i += 128) { staged[i / BLOCK_QUADS][i % BLOCK_QUADS] = weights[first_weight + i]; }
  workgroupBarrier();

  let pixel = vec2i(group.y * 32 + i32(thread % 32), params.rows.x + group.z * 16 + i32(thread / 32) * 4);
  if (pixel.x >= params.size.x || pixel.y >= params.rows.y) { return; }
  var rows: array<i32, 6>;
  @unroll for (var r = 0; r < 6; r++) { rows[r] = row_start(params.sources[0], pixel.y - 1 + r, SOURCE_BLOCKS) + pixel.x; }

  for (var block = 0; block < ${CHANNELS} / 4; block++) { add_block(rows, block, 4); }
  if (${CHANNELS} % 4 > 0) { add_block(rows, SOURCE_BLOCKS - 1, ${CHANNELS} % 4); }

  @unroll for (var b = 0; b < ${BLOCKS}; b++) {
    let bias = weights[first_weight + QUADS + b];
    @unroll for (var r = 0; r < 4; r++) { store(group.x * BLOCKS + b, pixel + vec2i(0, r), sums[r][b] + bias); }
  }
}
