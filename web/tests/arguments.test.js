import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createDenoiser, DenoiseError } from 'unspeckle';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { WEB } from './support/browser.js';
import { random, scene } from './support/kit.js';

const SMALL = { network: 'oidn', quality: 'fast', threads: 1 };
const WEIGHTS = await readFile(join(WEB, 'assets/weights/rt_hdr_small.tza'));
const denoiser = await createDenoiser(SMALL);
afterAll(() => denoiser.dispose());

const { color, albedo } = scene(4, 4);

test.each([
  [{ engine: 'cuda' }, /engine is 'cuda'; the choices are auto, webgpu, webgl2, wasm/],
  [{ network: 'ours' }, /network is 'ours'; the choices are auto, unspeckle, oidn/],
  [{ quality: 'best' }, /quality is 'best'/],
  [{ precision: 'fp16' }, /fp32 only/],
  [{ engine: 'webgpu' }, /WebGPU is not available/],
  [{ device: {} }, /device is not a GPUDevice/],
  [{ engine: 'webgl2' }, /WebGL2 is not available/],
  [{ context: {} }, /context is not a WebGL2RenderingContext/],
  [{ budgetMs: NaN }, /budgetMs/],
  [{ qualty: 'fast' }, /'qualty' is not a key of the options; the keys are .*quality/],
  [{ threads: 1025 }, /threads is 1025; it must be a whole number from 0 to 1024/],
  [{ weights: new TextEncoder().encode('<!DOCTYPE html><html>') }, /HTML/],
  [{ weights: WEIGHTS.subarray(0, 1000) }, /cut|trunc|short/],
  [{ weights: 5 }, /weights must be a URL or bytes/],
])('refuses the options %#', async (options, message) => {
  await expect(createDenoiser(options)).rejects.toThrow(message);
});

test.each([
  [{}, /color image must be/],
  [{ color: color.data }, /color image must be/],
  [{ color, albedo: scene(4, 5).albedo }, /albedo image is 4x5, but the color image is 4x4/],
  [{ color, output: scene(2, 8).color }, /output image is 2x8/],
  [{ color: { ...color, width: 5 } }, /64 values are not 1, 2, 3 or 4 a pixel/],
  [{ color: { ...color, width: 3.2, height: 5 } }, /not whole numbers/],
  [{ color: { ...color, data: [...color.data] } }, /of type Array/],
  [{ color: { ...color, data: new Uint16Array(64) } }, /say format: 'float16'/],
  [{ color: { data: new Uint8Array(70000), width: 70000, height: 1 } }, /limits are 65536/],
  [{ color, albedo, kind: 'lightmap' }, /only color takes guides/],
  [{ color, kind: 'HDR!' }, /kind is 'HDR!'/],
  [{ color, albdo: albedo }, /'albdo' is not a key of a request; the keys are color, albedo/],
  [{ color, albedo, albedoEncoding: 'encoded' }, /albedoEncoding is 'encoded'; the choices are linear, srgb/],
  [{ color, exposure: 0 }, /exposure.* must be/],
  [{ color: { ...color, data: new Float32Array(48) }, alpha: 'denoise' }, /need 4 channels/],
  [{ color, strength: NaN }, /strength is NaN; it must be 0 to 1/],
  [{ color, wrap: true }, /wrap is 'true'; the choices are none, x, y, xy/],
  [{ color, kind: 'ldr', fireflies: true }, /only HDR images and lightmaps can have fireflies/],
  [{ color, region: [0, 0, 2, 2] }, /the region needs x, y, width and height/],
  [{ color, region: { x: 2, y: 0, width: 2 ** 40, height: 1 } }, /region reaches outside the image/],
  [{ color, passes: { input: color } }, /passes must be an array/],
  [{ color, passes: [color] }, /'data' is not a key of pass 0; the keys are input, output/],
  [{ color, passes: [{ input: albedo }] }, /the pass 0 output image must be/],
  [{ color, passes: [{ input: scene(4, 5).color, output: albedo }] }, /input of pass 0 is 4x5/],
  [{ color, passes: [{ input: albedo, output: albedo, sum: -1 }] }, /a pass has the sum -1/],
  [
    { color, output: color, passes: [{ input: albedo, output: { ...color, data: color.data.subarray() } }] },
    /pass 0 shares memory with the output image/,
  ],
  [{ color, passes: Array(1025) }, /1025 passes; the limit is 1024/],
])('refuses the request %#', async (request, message) => {
  const error = await denoiser.denoise(request).catch((error) => error);
  expect(error).toBeInstanceOf(DenoiseError);
  expect(error).toMatchObject({ code: 'invalid-argument', message: expect.stringMatching(message) });
});

test('refuses an unknown key in what it is to prepare for', async () => {
  await expect(denoiser.prepare({ normals: true })).rejects.toThrow(/'normals' is not a key/);
});

test('warns once of each finding, unless the caller takes them', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const request = {
    color: { ...color, data: color.data.with(0, NaN) },
    output: { ...color, data: new Float32Array(48) },
  };
  const taken = [];
  for (const options of [{}, { onFinding: ({ kind }) => taken.push(kind) }]) {
    const own = await createDenoiser({ ...SMALL, ...options });
    for (let frame = 0; frame < 2; frame++) await own.denoise(request);
    own.dispose();
  }
  expect(warn.mock.calls.flat()).toEqual([
    'unspeckle: the color image has 1 NaN value, which was mended',
    'unspeckle: the color image has alpha, which the output cannot hold',
  ]);
  expect(taken).toEqual(['mended-values', 'dropped-alpha', 'mended-values', 'dropped-alpha']);
});

test("takes Node's Buffer, and an array that starts inside its memory", async () => {
  const bytes = Uint8Array.from(color.data, (value) => 100 * value).subarray(0, 27);
  const expected = await denoiser.denoise({ color: { data: bytes.slice(), width: 3, height: 3 } });
  const data = Buffer.from([9, ...bytes, 9]).subarray(1, -1);
  expect(await denoiser.denoise({ color: { data, width: 3, height: 3 } })).toEqual(expected);
});

test('takes paths as they are typed, and tries a failed model again', async () => {
  const folder = await mkdtemp(join(tmpdir(), 'modèles #1 '));
  onTestFinished(() => rm(folder, { recursive: true }));
  const file = join(folder, 'rt_hdr_small.tza');
  const expected = await denoiser.denoise({ color });
  for (const weights of [folder, file]) {
    const own = await createDenoiser({ ...SMALL, weights });
    await writeFile(file, 'version https://git-lfs.github.com/spec/v1\n');
    await expect(own.denoise({ color })).rejects.toThrow(/rt_hdr_small.tza: .*Git LFS/);
    await writeFile(file, WEIGHTS);
    expect(await own.denoise({ color })).toEqual(expected);
    own.dispose();
  }
});

test('takes null for no weights, and a blob URL for one file', async () => {
  const expected = await denoiser.denoise({ color });
  for (const [weights, model] of [
    [null, 'rt_hdr_small'],
    [URL.createObjectURL(new Blob([WEIGHTS])), 'custom'],
  ]) {
    const own = await createDenoiser({ ...SMALL, weights });
    expect(await own.denoise({ color })).toEqual(expected);
    expect(own.lastRun.model).toBe(model);
    own.dispose();
  }
});

test('survives damage to the table of a weights file', async () => {
  const next = random(1);
  const table = WEIGHTS.readUInt32LE(4);
  let refused = 0;
  for (let round = 0; round < 100; round++) {
    const weights = new Uint8Array(WEIGHTS);
    weights[table + Math.floor(next() * (weights.length - table))] = next() * 256;
    const outcome = await createDenoiser({ ...SMALL, weights }).catch((error) => error);
    if (outcome instanceof Error) expect(outcome.code).toBe('bad-model');
    refused += outcome instanceof Error;
  }
  expect(refused).toBeGreaterThan(50);
});
