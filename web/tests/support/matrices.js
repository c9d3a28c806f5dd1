// 16x16x16 subgroup matrices in plain WGSL, for GPUs that have none. Lavapipe's own are 8x8x8.
import { dawnDevice } from './dawn.js';

export const FEATURES = ['shader-f16', 'subgroups', 'chromium-experimental-subgroup-matrix'];

// An operand is only its place in memory. Of the sums, each of 32 lanes holds half a column.
const EMULATION = `
struct Operand { first: u32, stride: u32 }
var<private> lane: u32;

// As in Tint, a matrix that reaches past the end of its array is not the one that was asked for.
fn checked(first: u32, stride: u32, line: u32, length: u32) -> u32 {
  return select(0, first, first + 15 * stride + line <= length);
}
const SCRATCH_LENGTH = SCRATCH_SIZE;

fn load_left(first: u32, stride: u32) -> Operand {
  return Operand(checked(first, stride, 2, arrayLength(&weights)), stride);
}
fn load_right(first: u32, stride: u32) -> Operand {
  return Operand(checked(first, stride, 2, SCRATCH_LENGTH), stride);
}

fn store_result(first: u32, sums: mat2x4f, stride: u32) {
  let at = checked(first, stride, 4, SCRATCH_LENGTH) + lane / 2 * stride + lane % 2 * 2;
  scratch[at] = bitcast<vec4u>(sums[0]);
  scratch[at + 1] = bitcast<vec4u>(sums[1]);
}

fn dot_of_halves(a: vec2u, b: vec2u) -> f32 { return dot(vec4f(bitcast<vec4h>(a)), vec4f(bitcast<vec4h>(b))); }

fn multiply_accumulate(left: Operand, right: Operand, before: mat2x4f) -> mat2x4f {
  var sums = before;
  for (var i = 0u; i < 16; i++) {
    let a = weights[left.first + (lane % 2 * 8 + i / 2) * left.stride + i % 2];
    let b = scratch[right.first + lane / 2 * right.stride + i % 2];
    let product = dot_of_halves(a.xy, b.xy) + dot_of_halves(a.zw, b.zw);
    sums += mat2x4f(vec4f(vec4u(0, 1, 2, 3) == vec4u(i / 2)), vec4f(vec4u(4, 5, 6, 7) == vec4u(i / 2))) * product;
  }
  return sums;
}`;

// Any other use of the extension is left as it is, and fails to compile.
function emulate(code) {
  const [, scratchSize] = /scratch: array<vec4u, (.*)>;/.exec(code);
  const plain = code
    .replace(/enable chromium_experimental_subgroup_matrix;|diagnostic\(.*\);/g, '')
    .replace(/subgroup_matrix_(left|right)<f16, 16, 16>/g, 'Operand')
    .replace('subgroup_matrix_result<f32, 16, 16>', 'mat2x4f')
    .replaceAll('subgroupMatrixLoad<Weights, row_major>(&weights,', 'load_left(')
    .replaceAll('subgroupMatrixLoad<Pixels, col_major>(&scratch,', 'load_right(')
    .replaceAll('subgroupMatrixStore<col_major>(&scratch,', 'store_result(')
    .replaceAll('subgroupMatrixMultiplyAccumulate', 'multiply_accumulate')
    .replace('@builtin(subgroup_id) subgroup: u32) {', ') { let subgroup = thread / 32; lane = thread % 32;');
  // Unrolled, the loops would take lavapipe minutes to compile, so it is not told their lengths.
  return (plain + EMULATION.replace('SCRATCH_SIZE', scratchSize)).replace(
    /= 0u; \w+ < /g,
    '$&u32(sign(params.size.x)) * ',
  );
}

/**
 * A device that has such matrices, runs subgroups of 32 whatever largest size it claims, and hands out buffers
 * full of NaN. `originals` collects the modules that use matrices, as they were written.
 */
export async function emulatingDevice(subgroupMaxSize) {
  const device = await dawnDevice(FEATURES);
  const adapterInfo = { description: 'emulated', subgroupMinSize: 32, subgroupMaxSize };
  Object.defineProperty(device, 'adapterInfo', { value: adapterInfo });

  const originals = [];
  const [createShaderModule, createBuffer] = [device.createShaderModule.bind(device), device.createBuffer.bind(device)];
  device.createShaderModule = ({ code }) => {
    if (!code.includes('subgroup_matrix')) return createShaderModule({ code });
    // The probe passes at lavapipe's own shape.
    if (!code.includes('scratch')) return createShaderModule({ code: code.replaceAll('16, 16>', '8, 8>') });
    originals.push(createShaderModule({ code }));
    return createShaderModule({ code: emulate(code) });
  };
  device.createBuffer = (descriptor) => {
    const buffer = createBuffer(descriptor);
    if (!descriptor.mappedAtCreation) device.queue.writeBuffer(buffer, 0, new Uint8Array(buffer.size).fill(255));
    return buffer;
  };
  return { device, originals };
}
