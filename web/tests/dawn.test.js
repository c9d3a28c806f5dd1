import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { testCalls, testDeviceLoss } from './support/calls.js';
import { testEngine } from './support/conformance.js';
import { dawnDevice, gpu } from './support/dawn.js';
import { nodeHost } from './support/hosts.js';
import * as kit from './support/kit.js';
import { psnr, reference } from './support/native.js';

let host, device, make, shared;
beforeAll(async () => {
  host = await nodeHost('webgpu');
  ({ device, make, shared } = host.run((context) => context));
});
afterAll(() => host.close());

const inBuffers = (images) => kit.mapImages(images, (image) => kit.toBuffer(device, image));

testEngine(() => host, ['array', 'buffer', 'texture']);
describe('in fp16', () => testEngine(() => host, ['buffer'], { precision: 'fp16', takes: (run) => run.effect }));

test('matches the native CPU at 419x227, in fp32 and in fp16', async () => {
  const images = kit.scene(419, 227);
  const expected = await reference(images);
  for (const [precision, decibels] of [
    ['fp32', 100],
    ['fp16', 65],
  ]) {
    const denoiser = await make({ precision });
    const result = await kit.read(device, await denoiser.denoise(inBuffers(images)));
    denoiser.dispose();
    expect(denoiser.info.precision).toBe(precision);
    expect(psnr(result, expected)).toBeGreaterThanOrEqual(decibels);
  }
});

test('gives the same fp16 on a device that converts towards zero, as Direct3D does', async () => {
  const truncating = await dawnDevice();
  onTestFinished(() => truncating.destroy());
  const compile = truncating.createShaderModule.bind(truncating);
  const TRUNCATE =
    'fn truncated(v: vec4f) -> vec4h { return vec4h(bitcast<vec4f>(bitcast<vec4u>(v) & vec4u(0xffffe000))); }';
  let changed = 0;
  truncating.createShaderModule = ({ code }) =>
    compile({
      code: code.includes('enable f16')
        ? code.replace(/\b(Quad|vec4h)\((?!\))/g, () => (changed++, 'truncated(')) + TRUNCATE
        : code,
    });

  const images = kit.scene(37, 21);
  const results = [];
  for (const each of [device, truncating]) {
    const denoiser = await make({ device: each, precision: 'fp16' });
    results.push((await denoiser.denoise(images)).data);
    denoiser.dispose();
  }
  expect(changed).toBeGreaterThan(5);
  expect(psnr(results[1], await reference(images))).toBeGreaterThanOrEqual(70);
  expect(psnr(...results)).toBeGreaterThanOrEqual(75);
});

test('splits a wide texture under a tight memory limit, in place', async () => {
  const images = kit.scene(1700, 3);
  const textures = kit.mapImages(images, (image) => kit.toTexture(device, image));
  const denoiser = await make({ memoryLimitMB: 0 });
  const result = await kit.read(device, await denoiser.denoise({ ...textures, output: textures.color }));
  denoiser.dispose();
  expect(psnr(result, await reference(images))).toBeGreaterThanOrEqual(100);
  expect(kit.channel(result, 3)).toEqual(kit.channel(images.color.data, 3));
});

test("writes into the caller's padded buffer, from any mix of memories, and nowhere else", async () => {
  const { color, albedo, normal } = kit.scene(9, 5);
  const [first, stride] = [6, 40];
  const data = kit.toBuffer(device, { data: new Float32Array(first + 5 * stride).fill(-7) }).data;
  const output = { data, width: 9, height: 5, offset: 4 * first, bytesPerRow: 4 * stride };
  await shared.denoise({ color: kit.toTexture(device, color), albedo, normal: kit.toBuffer(device, normal), output });

  const values = await kit.read(device, output);
  const isPixel = (_, at) => at >= first && (at - first) % stride < 4 * 9;
  expect(psnr(values.filter(isPixel), await reference({ color, albedo, normal }))).toBeGreaterThanOrEqual(100);
  expect(kit.channel(values.filter(isPixel), 3)).toEqual(kit.channel(color.data, 3));
  expect(new Set(values.filter((value, at) => !isPixel(value, at)))).toEqual(new Set([-7]));
});

test("writes elsewhere in the colour's buffer, with its alpha", async () => {
  const images = kit.scene(9, 5);
  const { length } = images.color.data;
  const inOne = () => {
    const values = Float32Array.from({ length: 2 * length }, (_, at) => images.color.data[at] ?? -7);
    return kit.toBuffer(device, { ...images.color, data: values });
  };
  for (const [first, alpha] of [
    [length, 'keep'],
    [length, 'denoise'],
    [4 * 9 + 1, 'keep'],
    [1, 'denoise'],
  ]) {
    const color = inOne();
    await shared.denoise({ ...images, color, alpha, output: { ...color, offset: 4 * first } });
    const { data } = await shared.denoise({ ...images, alpha });
    expect((await kit.read(device, color)).subarray(first, first + length)).toEqual(data);
  }
});

test('denoises alpha into an output that stands beside a guide', async () => {
  const images = kit.scene(9, 5);
  const values = new Float32Array(5 * 72).map((_, at) => (at % 72 < 36 ? images.albedo.data[(at + (at % 72)) / 2] : 0));
  const albedo = { ...kit.toBuffer(device, { ...images.albedo, data: values }), bytesPerRow: 4 * 72 };
  await shared.denoise({ ...images, albedo, alpha: 'denoise', output: { ...albedo, offset: 4 * 36 } });
  const { data } = await shared.denoise({ ...images, alpha: 'denoise' });
  expect((await kit.read(device, albedo)).filter((_, at) => at % 72 >= 36)).toEqual(data);
});

test("takes arrays that are larger than the device's buffers", async () => {
  const limits = { maxBufferSize: 2 ** 20 + 4, maxStorageBufferBindingSize: 2 ** 20 };
  const spy = vi.spyOn(device, 'limits', 'get').mockReturnValue(limits);
  onTestFinished(() => spy.mockRestore());
  const images = kit.scene(63, 1101);
  const denoiser = await make();
  const { data } = await denoiser.denoise(images);
  denoiser.dispose();
  expect(data.byteLength).toBeGreaterThan(limits.maxBufferSize);
  expect(psnr(data, await reference(images))).toBeGreaterThanOrEqual(100);
  expect(String(kit.channel(data, 3))).toBe(String(kit.channel(images.color.data, 3)));
  expect(denoiser.resources.live).toBe(0);
});

test('reads an -srgb texture as linear floats', async () => {
  const { color, ...guides } = kit.scene(9, 5);
  const bytes = kit.toBytes(color);
  const toLinear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  const data = kit.fromBytes(bytes).data.map((value, at) => (at % 4 < 3 ? toLinear(value) : value));
  const texture = await shared.denoise({ color: kit.toTexture(device, bytes, 'rgba8unorm-srgb'), ...guides });
  expect(texture.format).toBe('rgba16float');
  const result = kit.fromHalves({ data: await kit.read(device, texture, Uint16Array) }).data;
  // A sampler's sRGB curve is only approximate.
  expect(psnr(result, await reference({ color: { ...color, data }, ...guides }))).toBeGreaterThanOrEqual(55);
  expect(
    Math.max(
      ...kit.channel(
        result.map((value, at) => Math.abs(value - data[at])),
        3,
      ),
    ),
  ).toBeLessThan(2 ** -11);
});

test('reads and writes BGRA textures', async () => {
  const { color, ...guides } = kit.mapImages(kit.scene(9, 5), kit.toBytes);
  const swapped = (data) => data.map((_, at) => data[at % 2 === 0 ? at ^ 2 : at]);
  const texture = kit.toTexture(device, { ...color, data: swapped(color.data) }, 'bgra8unorm');
  for (const alpha of ['keep', 'denoise']) {
    const result = await kit.read(
      device,
      await shared.denoise({ color: texture, ...guides, alpha }),
      Uint8ClampedArray,
    );
    expect(swapped(result)).toEqual((await shared.denoise({ color, ...guides, alpha })).data);
  }
});

test('keeps GPU images on the GPU, and creates nothing for a frame like the last', async () => {
  const images = inBuffers(kit.scene(20, 20));
  const request = { ...images, output: kit.toBuffer(device, kit.scene(20, 20).color) };
  const denoiser = await make({ budgetMs: Infinity });
  await denoiser.denoise(request);
  const { created } = denoiser.resources;
  const spies = ['createBuffer', 'createBindGroup', 'createComputePipeline'].map((name) => vi.spyOn(device, name));
  const mapped = vi.spyOn(Object.getPrototypeOf(images.color.data), 'mapAsync');
  await denoiser.denoise(request);
  expect(spies.map((spy) => spy.mock.calls.length)).toEqual([0, 0, 0]);
  // Only the 18 counts of the census come home.
  expect(mapped.mock.contexts.map((buffer) => buffer.size)).toEqual([72]);
  vi.restoreAllMocks();
  expect(denoiser.resources.created).toBe(created);
  expect(denoiser.lastRun.slices).toBe(1);
  denoiser.dispose();
});

test('says what is wrong with a GPU image, and then still works', async () => {
  const images = inBuffers(kit.scene(8, 8));
  const texture = (format, usage) => device.createTexture({ size: [8, 8], format, usage });
  const destroyed = inBuffers(kit.scene(8, 8)).albedo;
  destroyed.data.destroy();
  for (const [change, message] of [
    [{ color: images.color.data }, /color image is a bare GPUBuffer/],
    [{ color: { ...images.color, height: 9 } }, /needs 1152 bytes, but its buffer has 1024/],
    [{ color: { ...images.color, bytesPerRow: 64 } }, /values overlap/],
    [{ color: { ...images.color, offset: 2 } }, /multiples of 4/],
    [{ normal: { ...images.normal, data: device.createBuffer({ size: 1024, usage: 8 }) } }, /normal.*usage STORAGE/],
    [{ color: texture('rgba32uint', 4) }, /rgba32uint texture; use/],
    [{ color: texture('rgba32float', 2) }, /usage TEXTURE_BINDING/],
    [{ output: texture('rgba32float', 4) }, /usage COPY_SRC and COPY_DST/],
    [{ albedo: destroyed }, /destroyed/],
  ]) {
    await expect(shared.denoise({ ...images, ...change })).rejects.toThrow(message);
  }
  const result = await kit.read(device, await shared.denoise(images));
  expect(psnr(result, await reference(kit.scene(8, 8)))).toBeGreaterThanOrEqual(100);

  const onCpu = await make({ engine: 'wasm', threads: 1 });
  await expect(onCpu.denoise({ ...kit.scene(8, 8), albedo: images.albedo })).rejects.toThrow(
    /albedo image is on a GPU/,
  );
  onCpu.dispose();
});

test('makes a device of its own, but by default only on hardware', async () => {
  onTestFinished(() => vi.unstubAllGlobals());
  const engineOn = async (isFallbackAdapter, engine) => {
    const adapter = Object.defineProperty(await gpu.requestAdapter(), 'info', { value: { isFallbackAdapter } });
    vi.stubGlobal('navigator', { gpu: { requestAdapter: async () => adapter } });
    const denoiser = await make({ engine, device: undefined });
    denoiser.dispose();
    return [denoiser.info.engine, (await denoiser.info.device?.lost)?.reason];
  };
  expect(await engineOn(false, 'auto')).toEqual(['webgpu', 'destroyed']);
  expect(await engineOn(true, 'auto')).toEqual(['wasm', undefined]);
  expect(await engineOn(true, 'webgpu')).toEqual(['webgpu', 'destroyed']);
});

testCalls(() => host);
testDeviceLoss(() => host);
