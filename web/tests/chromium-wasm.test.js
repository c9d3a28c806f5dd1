import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { testCalls, testHiddenTab } from './support/calls.js';
import { testEngine } from './support/conformance.js';
import { chromiumHost } from './support/hosts.js';
import * as kit from './support/kit.js';
import { COMMAND, psnr, reference } from './support/native.js';

let host;
beforeAll(async () => (host = await chromiumHost('wasm', 'page')));
afterAll(() => host.close());

test('turns to relaxed SIMD without WebGPU, and without isolation', async () => {
  const state = await host.run(async ({ kit, shared, make }) => ({
    ...shared.info,
    isolated: crossOriginIsolated,
    demanded: await kit.failure(make({ engine: 'webgpu' })),
  }));
  expect(state).toMatchObject({ engine: 'wasm', description: 'relaxed SIMD, 2 workers', isolated: false });
  expect(state.demanded.code).toBe('unsupported');
  // Its WebGL2 is emulated.
  expect(host.server.requests.filter((path) => /glsl|webgl\/engine/.test(path))).toEqual([]);
});

testEngine(() => host, ['array']);
testCalls(() => host);
testHiddenTab(() => host);

test('gives back an ImageData, a canvas or a bitmap for one', async () => {
  const results = await host.run(async ({ kit, shared }) => {
    const { color, ...guides } = kit.mapImages(kit.scene(19, 13), kit.toBytes);
    const pixels = new ImageData(
      color.data.map((value, at) => (at % 4 === 3 ? 255 : value)),
      19,
    );
    const canvases = [
      Object.assign(document.createElement('canvas'), { width: 19, height: 13 }),
      new OffscreenCanvas(19, 13),
    ];
    for (const canvas of canvases) canvas.getContext('2d').putImageData(pixels, 0, 0);

    const picture = Object.assign(new Image(), { src: canvases[0].toDataURL() });
    await picture.decode();

    const results = [];
    for (const image of [pixels, ...canvases, await createImageBitmap(pixels), picture]) {
      const result = await shared.denoise({ color: image, ...guides });
      const context = new OffscreenCanvas(19, 13).getContext('2d');
      context.drawImage(await createImageBitmap(result), 0, 0);
      results.push({ type: result.constructor.name, data: context.getImageData(0, 0, 19, 13).data });
    }
    return results;
  });
  expect(results.map(({ type }) => type)).toEqual([
    'ImageData',
    'HTMLCanvasElement',
    'OffscreenCanvas',
    'ImageBitmap',
    'ImageBitmap',
  ]);
  const images = kit.mapImages(kit.mapImages(kit.scene(19, 13), kit.toBytes), kit.fromBytes);
  const expected = (await reference(images, '--kind', 'srgb')).map((value, at) => (at % 4 === 3 ? 1 : value));
  for (const { data } of results)
    expect(Math.max(...expected.map((value, at) => Math.abs(255 * value - data[at])))).toBeLessThan(0.501);
});

test.each([
  [{}, []],
  [{ albedoEncoding: 'linear' }, ['--albedo-encoding', 'linear']],
])('reads three PNGs as the command does, with %o', async (request, words) => {
  const files = await host.run(({ kit }) =>
    kit.mapImages(kit.mapImages(kit.scene(19, 13), kit.toBytes), ({ data }) => {
      const canvas = Object.assign(document.createElement('canvas'), { width: 19, height: 13 });
      const opaque = data.map((value, at) => (at % 4 === 3 ? 255 : value));
      canvas.getContext('2d').putImageData(new ImageData(opaque, 19), 0, 0);
      return canvas.toDataURL().split(',')[1];
    }),
  );
  const cwd = mkdtempSync(join(tmpdir(), 'unspeckle-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [role, text] of Object.entries(files)) writeFileSync(join(cwd, `${role}.png`), text, 'base64');
  const line =
    'denoise color.png --albedo albedo.png --normal normal.png -o out.png --quality fast --device cpu --quiet';
  execFileSync(COMMAND, [...line.split(' '), '--network', 'oidn', ...words], { cwd });
  files.expected = readFileSync(join(cwd, 'out.png'), 'base64');

  const differences = await host.run(
    async ({ shared }, [files, request]) => {
      const pixelsOf = (image) => {
        const context = new OffscreenCanvas(19, 13).getContext('2d');
        context.drawImage(image, 0, 0);
        return context.getImageData(0, 0, 19, 13);
      };
      const pictures = Object.values(files).map((text) =>
        Object.assign(new Image(), { src: `data:image/png;base64,${text}` }),
      );
      await Promise.all(pictures.map((picture) => picture.decode()));
      const [color, albedo, normal, expected] = pictures;
      const differences = [];
      for (const form of [albedo, await createImageBitmap(albedo), pixelsOf(albedo)]) {
        const { data } = pixelsOf(await shared.denoise({ color, albedo: form, normal, ...request }));
        differences.push(pixelsOf(expected).data.reduce((sum, value, at) => sum + Math.abs(value - data[at]), 0));
      }
      return differences;
    },
    [files, request],
  );
  // In all, since a value may round the other way.
  for (const levels of differences) expect(levels).toBeLessThanOrEqual(2);
});

test('refuses an <img> whose pixels are still to come', async () => {
  const failure = await host.run(async ({ kit, shared }) => {
    const src = document.createElement('canvas').toDataURL();
    const color = Object.assign(new Image(), { src });
    await color.decode();
    color.src = '/demo/sample/albedo.png';
    return kit.failure(shared.denoise({ color }));
  });
  expect(failure).toMatchObject({ code: 'invalid-argument', message: expect.stringMatching(/not loaded yet/) });
});

test('gives back a Float16Array, or an ImageData of halves, for one', async () => {
  const { types, results } = await host.run(async ({ kit, shared }) => {
    const { color, ...guides } = kit.mapImages(kit.scene(9, 5), kit.toHalves);
    const data = new Float16Array(color.data.buffer);
    const images = [color, { data, width: 9, height: 5 }, new ImageData(data, 9, 5, { pixelFormat: 'rgba-float16' })];
    const results = await Promise.all(images.map((color) => shared.denoise({ color, ...guides })));
    return {
      types: results.map((result) => `${result.constructor.name} ${result.data.constructor.name}`),
      results: results.map(({ data }) => new Uint16Array(data.buffer)),
    };
  });
  expect(types).toEqual(['Object Uint16Array', 'Object Float16Array', 'ImageData Float16Array']);
  expect(results.slice(1)).toEqual([results[0], results[0]]);
});

test.each(['crashes', 'traps'])(
  'fails the call in which a worker %s, and starts a new one for the next',
  async (how) => {
    const { failure, data, workers } = await host.run(async ({ kit, make }, how) => {
      const denoiser = await make({ threads: 1 });
      await denoiser.prepare({ normal: true });
      Worker.prototype.postMessage = new Proxy(Worker.prototype.postMessage, {
        apply(real, worker, [question]) {
          Worker.prototype.postMessage = real;
          const crash = () => worker.dispatchEvent(new ErrorEvent('error', { message: 'it was killed' }));
          if (how === 'crashes') queueMicrotask(crash);
          else real.call(worker, { ...question, name: 'nextBand', parameters: [2 ** 31 - 64] });
        },
      });
      const failure = await kit.failure(denoiser.denoise(kit.scene(9, 9)));
      const { data } = await denoiser.denoise(kit.scene(9, 9));
      const workers = denoiser.resources.byKind.worker;
      denoiser.dispose();
      return { failure, data, workers };
    }, how);
    expect(failure).toMatchObject({
      code: 'device',
      message: expect.stringMatching(/a worker failed: .*(killed|bounds)/),
    });
    expect(psnr(data, await reference(kit.scene(9, 9)))).toBeGreaterThanOrEqual(100);
    expect(workers).toMatchObject({ created: 2, live: 1 });
  },
);

test('works in a worker', async () => {
  const inWorker = await chromiumHost('wasm', 'worker');
  onTestFinished(inWorker.close);
  const { data } = await inWorker.run(({ kit, shared }) => shared.denoise(kit.scene(9, 9)));
  expect(psnr(data, await reference(kit.scene(9, 9)))).toBeGreaterThanOrEqual(100);
});
