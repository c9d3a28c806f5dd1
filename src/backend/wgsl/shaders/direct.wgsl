// A step as a direct convolution, with any upsampling folded into the weights.
//
// A workgroup covers 32 x 16 pixels and BLOCKS blocks of output. Its lanes run along x, so loads coalesce; each takes
// 4 rows, so that a weight read from workgroup memory serves 4 products.
// Registers: 16 BLOCKS sums, a column of 20 to 36 inputs, and a few weights. Workgroup memory: at most 6.4 KiB for
// floats, 1.7 KiB for bytes, and 8 KiB to pool.

const BLOCKS = ${BLOCKS};
const STAGED_BLOCKS = ${STAGED_BLOCKS};
const ROW_STEP = ${ROW_STEP};  // 2 with an upsampled source, so that all of a thread's rows share one folded kernel

// [block of input, then phase][quad of a unit]. The spare quad puts phases in other banks.
var<workgroup> staged_plain: array<array<vec4u, 9 * BLOCKS * 4>, STAGED_BLOCKS>;
var<workgroup> staged_folded: array<array<vec4u, 4 * BLOCKS * 4 + 1>, STAGED_BLOCKS * 4>;

var<private> sums: array<array<vec4f, BLOCKS>, 4>;

fn phase_of(pixel: vec2i) -> u32 { return u32((pixel.y & 1) * 2 + (pixel.x & 1)); }

${SOURCE_FUNCTIONS}

// Groups that read the same pixels are neighbours in x, so they run together and find those pixels in the cache.
@compute @workgroup_size(128)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  clear_rows(group, thread);
  let strip = thread / 32;
  let offset = vec2u(thread % 32, strip / ROW_STEP * ROW_STEP * 4 + strip % ROW_STEP);
  let corner = vec2i(group.yz * vec2u(32, 16)) + vec2i(0, params.rows.x);
  let pixel = corner + vec2i(offset);

  // A group's weights are each source's in turn, and then its biases.
  var next_weight = group.x * ${GROUP_QUADS};
  ${SOURCE_CALLS}

  @unroll for (var b = 0; b < ${BLOCKS}; b++) {
    let own = mat4x4f(sums[0][b], sums[1][b], sums[2][b], sums[3][b]);
    finish(group.x * BLOCKS + b, corner, offset, thread, own, weight(next_weight + b));
  }
}
