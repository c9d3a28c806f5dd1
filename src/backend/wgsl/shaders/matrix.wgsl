// A step on 16x16x16 subgroup matrices: halves in, sums in full precision, and any upsampling folded into the weights.
//
// A block is 16 channels, stored as two octets of halves. Each of four subgroups sums ROWS rows of 16 pixels for TILES
// blocks of output. They lie one below the other, or with an upsampled source they interleave: each takes one phase, so
// that all its pixels share a folded kernel.
//
// Pixels pass through workgroup memory, and weights come straight from the cache. Weights are the left operand because
// NVIDIA's driver loads a right one from a buffer one half at a time.
//
// Registers, on 32 lanes: 8 ROWS TILES sums, 24 to 36 pixels, and up to 32 for the next block's.
// Workgroup memory: under 12 KiB. On Vulkan, NVIDIA has 48 KiB for all the groups on a multiprocessor.
//
// The patch is multiplied where it lies, tap by tap: the implicit GEMM of Chetlur et al., "cuDNN: Efficient Primitives
// for Deep Learning" (2014).

enable subgroups;
enable chromium_experimental_subgroup_matrix;
diagnostic(off, chromium.subgroup_matrix_uniformity);

const ROWS = ${ROWS};
const TILES = ${TILES};
const STEP = ${ROW_STEP};  // between a subgroup's pixels, both ways
const GROUP = vec2(16 * STEP, 4 / STEP * ROWS);
// Four of the device's largest subgroups. If it runs smaller ones, those left over do not multiply.
const THREADS = ${THREADS};
const ALL_MULTIPLY = ${FIXED_SUBGROUPS} == 1;

alias Octet = vec4u;
alias Weights = subgroup_matrix_left<f16, 16, 16>;   // output x input
alias Pixels = subgroup_matrix_right<f16, 16, 16>;   // input x pixel
alias Sums = subgroup_matrix_result<f32, 16, 16>;    // output x pixel
alias AllSums = array<array<Sums, TILES>, ROWS>;

@group(0) @binding(1) var<storage, read> weights: array<Octet>;

// A patch of pixels while multiplying, and sums at the end. Offsets of matrices in it are clamped to what they never
// exceed anyway: a bounds check that compilers cannot fold hides the stride, and then each element is loaded by itself.
const SPARE_STRIDE = 40;  // for a check that counts a whole stride after a matrix's last line
var<workgroup> scratch: array<vec4u, max((GROUP.x + 2) * (2 * GROUP.y + 5), 64 * SUMS_STRIDE) + SPARE_STRIDE>;

// Of a subgroup's first pixel, within the workgroup.
fn offset_of(subgroup: u32) -> vec2i {
  return vec2i(select(vec2u(0, subgroup * ROWS), vec2u(subgroup % 2, subgroup / 2), STEP == 2));
}

${SOURCE_FUNCTIONS}

// Groups that read the same pixels are neighbours in x, so they run together and find those pixels in the cache.
@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32,
        @builtin(subgroup_id) subgroup: u32) {
  clear_rows(group, thread);
  let corner = vec2i(group.yz * GROUP) + vec2i(0, params.rows.x);

  // A group's weights are each source's in turn, and then its biases.
  var sums: AllSums;
  var next_weight = group.x * ${GROUP_OCTETS};
  ${SOURCE_CALLS}

  store_sums(&sums, next_weight, group.x * TILES, corner, subgroup, thread);
}
