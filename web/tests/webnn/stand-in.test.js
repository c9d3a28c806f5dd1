// The other tests mean little unless the stand-in computes and refuses as the specification says.
import { beforeEach, expect, test } from 'vitest';
import '../oidn-web/fixtures.js';
import { install, MLGraphBuilder } from './stand-in.js';

let context, builder;
beforeEach(async () => {
  install();
  context = await navigator.ml.createContext();
  builder = new MLGraphBuilder(context);
});

const floats = (...shape) => ({ dataType: 'float32', shape });
const constant = (shape, values) =>
  builder.constant(floats(...shape), Float32Array.from(values ?? Array(shape.reduce((a, b) => a * b)).keys()));

async function valuesOf(result, Type = Float32Array) {
  const tensor = await context.createTensor({ dataType: result.dataType, shape: result.shape, readable: true });
  context.dispatch(await builder.build({ result }), {}, { result: tensor });
  return [...new Type(await context.readTensor(tensor))];
}

// prettier-ignore
test.each([
  ['conv2d, padded at the top and the right', () => builder.conv2d(constant([1, 1, 2, 2]), constant([1, 1, 2, 2], [1, 10, 100, 1000]), { padding: [1, 0, 0, 1], bias: constant([1], [0.5]) }), [1000.5, 100.5, 3210.5, 301.5]],
  ['conv2d in nhwc and hwio', () => builder.conv2d(constant([1, 1, 2, 2]), constant([1, 1, 2, 2], [1, 10, 100, 1000]), { inputLayout: 'nhwc', filterLayout: 'hwio' }), [100, 1000, 302, 3020]],
  ['maxPool2d, whose stride is 1 by default', () => builder.maxPool2d(constant([1, 1, 2, 3]), { windowDimensions: [2, 2] }), [4, 5]],
  ['resample2d', () => builder.resample2d(constant([1, 1, 1, 3]), { scales: [1, 2] }), [0, 0, 1, 1, 2, 2]],
  ['concat', () => builder.concat([constant([2, 1], [8, 9]), constant([2, 2])], 1), [8, 0, 1, 9, 2, 3]],
  ['transpose', () => builder.transpose(constant([2, 1, 3]), { permutation: [2, 0, 1] }), [0, 3, 1, 4, 2, 5]],
  ['slice and pad', () => builder.pad(builder.slice(constant([2, 3]), [1, 1], [1, 2]), [0, 1], [0, 2]), [0, 4, 5, 0, 0]],
])('computes %s', async (_, operand, expected) => {
  expect(await valuesOf(operand())).toEqual(expected);
});

test('rounds halves to even, and overflows', async () => {
  const halves = (shape, ...bits) => builder.constant({ dataType: 'float16', shape }, Uint16Array.from(bits));
  const [one, largest] = [0x3c00, 0x7bff];
  const input = halves([1, 1, 1, 4], 0x6800, 0x6801, largest, 1); // 2048, 2050, 65504 and the smallest
  const sums = builder.conv2d(input, halves([2, 1, 1, 1], one, 0x4000), { bias: halves([2], one, 0) });
  expect(await valuesOf(sums, Uint16Array)).toEqual([0x6800, 0x6802, largest, one, 0x6c00, 0x6c01, 0x7c00, 2]);
});

test('refuses graphs that the specification does', async () => {
  const input = builder.input('x', floats(1, 2, 4, 4));
  const foreign = new MLGraphBuilder(context).input('x', floats(1));
  for (const wrong of [
    () => builder.input('x', floats(1)),
    () => builder.input('y', floats(0)),
    () => builder.constant(floats(2), new Float32Array(1)),
    () => builder.constant(floats(1), new Int32Array(1)),
    () => builder.relu(foreign),
    () => builder.conv2d(input, constant([1, 3, 3, 3])),
    () => builder.conv2d(input, constant([1, 2, 3, 3]), { padding: [1, 1] }),
    () => builder.conv2d(input, constant([1, 2, 3, 3]), { activation: 'relu' }),
    () => builder.concat([input, constant([1, 2, 4, 3])], 1),
    () => builder.slice(input, [0, 1, 0, 0], [1, 2, 4, 4]),
    () => builder.transpose(input, { permutation: [0, 1, 1, 2] }),
    () => builder.reshape(input, [31]),
  ])
    expect(wrong, String(wrong)).toThrow(TypeError);
  await expect(builder.build({ input })).rejects.toThrow(TypeError);
  await builder.build({ y: builder.relu(input) });
  expect(() => builder.relu(input)).toThrow(/cannot build/);
});

test('refuses tensors that the specification does', async () => {
  const graph = await builder.build({ y: builder.relu(builder.input('x', floats(2))) });
  const [x, y, other] = await Promise.all([2, 2, 3].map((size) => context.createTensor(floats(size))));
  expect(() => context.dispatch(graph, { x }, { y: x })).toThrow(/twice/);
  expect(() => context.dispatch(graph, { x }, { y: other })).toThrow(/outputs must be/);
  expect(() => context.writeTensor(x, new Float32Array(2))).toThrow(/not writable/);
  expect(() => context.exportToGPU(x)).toThrow(/not exportable/);
  await expect(context.readTensor(y)).rejects.toThrow(/not readable/);
  x.destroy();
  expect(() => context.dispatch(graph, { x }, { y })).toThrow(/tensor was destroyed/);
  const late = context.createTensor(floats(1));
  context.destroy();
  await expect(late).rejects.toMatchObject({ name: 'InvalidStateError' });
  expect(() => context.dispatch(graph, { x }, { y })).toThrow(/graph was destroyed/);
});
