// A step by Winograd's F(2x2, 3x3): 16 products for a 2x2 tile, where a direct convolution takes 36.
//
// A workgroup covers 8 x 2 tiles and 4 DEPTH blocks of output. Eight threads share each of the 16 positions, and each
// of them sums a row of 8 tiles for every fourth block. For each pair of input blocks, the group loads its patch of
// pixels once, transforms it through workgroup memory, and multiplies. No two positions share a weight, so those skip
// that memory.
//
// Registers: 32 DEPTH sums, 16 DEPTH weights, and a few inputs. Workgroup memory: 13.5 KiB. Its arrays are nested so
// that the last index is a constant; a computed one costs a bounds check at every access.
//
// The method and its transforms are those of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (CVPR
// 2016).

const DEPTH = ${DEPTH};
const PATCH = vec2u(18, 6);

// [block][row][x % 2][x / 2]. The rows past the patch take what the spare threads load.
var<workgroup> pixels: array<array<array<array<vec4f, PATCH.x / 2>, 2>, PATCH.y + 2>, 2>;
// [block][position's row][position's column][row of tiles][tile]. The spare quad spreads the rows over the banks.
// It holds transformed inputs while multiplying, and sums at the end.
var<workgroup> exchange: array<array<array<array<array<vec4f, 9>, 2>, 4>, 4>, 2>;

var<private> sums: array<array<vec4f, DEPTH>, 8>;

struct Role {
  thread: u32,
  position: vec2u,
  tile_row: u32,
  first_block: u32,
}

// Each 32 threads have a row of positions. One row idles over an upsampled source, so the rows turn from group to
// group, which spreads the idle threads over the schedulers.
fn role_of(thread: u32, turn: u32) -> Role {
  return Role(thread, vec2u(thread / 8 % 4, (thread / 32 + turn) % 4), thread % 2, thread / 2 % 4);
}

// One thread makes one row of one tile's positions, from its pixel rows 0 - 2, 1 + 2, 2 - 1 or 1 - 3.
fn transform_patch(thread: u32) {
  let tile = vec2u(thread % 8, thread / 8 % 2);
  let row = thread / 16 % 4;
  let block = thread / 64 % 2;
  let first = &pixels[block][2 * tile.y + (0x1210u >> (4 * row)) % 4];
  let second = &pixels[block][2 * tile.y + (0x3122u >> (4 * row)) % 4];
  let sign = vec4f(select(-1.0, 1.0, row == 1));
  var d: array<vec4f, 4>;
  @unroll for (var x = 0; x < 4; x++) {
    d[x] = fma(sign, (*second)[x % 2][tile.x + x / 2], (*first)[x % 2][tile.x + x / 2]);
  }
  exchange[block][row][0][tile.y][tile.x] = d[0] - d[2];
  exchange[block][row][1][tile.y][tile.x] = d[1] + d[2];
  exchange[block][row][2][tile.y][tile.x] = d[2] - d[1];
  exchange[block][row][3][tile.y][tile.x] = d[1] - d[3];
}

// A block's weights are [block of output / 4][input channel][position][block of output % 4], so that loads coalesce.
const BLOCK_WEIGHTS = 256 * DEPTH;

fn load_weights(first: u32) -> array<mat4x4f, DEPTH> {
  var w: array<mat4x4f, DEPTH>;
  @unroll for (var b = 0; b < ${DEPTH}; b++) {
    @unroll for (var c = 0; c < 4; c++) { w[b][c] = weight(first + (4 * b + c) * 64); }
  }
  return w;
}

fn multiply(role: Role, block: u32, w: array<mat4x4f, DEPTH>) {
  @unroll for (var tile = 0; tile < 8; tile++) {
    let input = exchange[block][role.position.y][role.position.x][role.tile_row][tile];
    @unroll for (var c = 0; c < 4; c++) {
      @unroll for (var b = 0; b < ${DEPTH}; b++) { sums[tile][b] = fma(w[b][c], vec4f(input[c]), sums[tile][b]); }
    }
  }
}

// Turns the 16 sums at exchange[half][..][..][tile_row][slot] into a tile's four pixels.
fn transform_sums(half: u32, tile_row: u32, slot: u32) -> mat4x4f {
  var top: array<vec4f, 4>;
  var bottom: array<vec4f, 4>;
  @unroll for (var x = 0; x < 4; x++) {
    let m1 = exchange[half][1][x][tile_row][slot];
    let m2 = exchange[half][2][x][tile_row][slot];
    top[x] = exchange[half][0][x][tile_row][slot] + m1 + m2;
    bottom[x] = m1 - m2 - exchange[half][3][x][tile_row][slot];
  }
  return mat4x4f(top[0] + top[1] + top[2], top[1] - top[2] - top[3],
                 bottom[0] + bottom[1] + bottom[2], bottom[1] - bottom[2] - bottom[3]);
}

fn store_tile(block: u32, pixel: vec2i, values: mat4x4f, bias: vec4f) {
  if (${POOLED} == 1) {
    store_pooled(block, pixel / 2, max(max(values[0], values[1]), max(values[2], values[3])) + bias);
  }
  if (${WHOLE} == 1) {
    @unroll for (var i = 0; i < 4; i++) { store(block, pixel + vec2i(i % 2, i / 2), values[i] + bias); }
  }
}

${SOURCE_FUNCTIONS}

// Groups that read the same pixels are neighbours in x, so they run together and find those pixels in the cache.
@compute @workgroup_size(128)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
  clear_rows(group, thread);
  let role = role_of(thread, group.x + group.y + group.y / 4 + group.z);
  let corner = vec2i(16 * i32(group.y), params.rows.x + 4 * i32(group.z));

  // A group's weights are each source's in turn, and then its biases.
  var next_weight = group.x * ${GROUP_QUADS};
  ${SOURCE_CALLS}

  // A tile's 16 sums are in 16 threads. They meet in rounds, each for half the columns of tiles and four blocks. The
  // threads take turns in 32s to finish them, one block of one tile each.
  let turn = thread / 32;
  let slot = thread % 8;
  let half = thread / 16 % 2;
  let tile = vec2u(turn % 2 * 4 + half * 2 + slot % 2, thread / 8 % 2);
  var values: mat4x4f;
  @unroll for (var round = 0; round < ${ROUNDS}; round++) {
    workgroupBarrier();
    @unroll for (var i = 0; i < 4; i++) {
      let sum = sums[round % 2 * 4 + i][round / 2];
      exchange[i / 2][role.position.y][role.position.x][role.tile_row][2 * role.first_block + i % 2] = sum;
    }
    workgroupBarrier();
    if (turn == round % 4) { values = transform_sums(half, tile.y, slot); }
    if ((round % 4 == 3 || round == 2 * DEPTH - 1) && turn <= round % 4) {
      let block = round / 4 * 8 + turn / 2 * 4 + slot / 2;
      store_tile(4 * DEPTH * group.x + block, corner + 2 * vec2i(tile), values, weight(next_weight + block));
    }
  }
}
