// engine: 'webnn' on the stand-in, with Dawn for the rest.
import { createDenoiser } from 'unspeckle';
import * as oidn from 'unspeckle/oidn-web';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';

import { byteScene, execute, TINY_SPEC, tinyWeights, trained, unitScene } from '../oidn-web/fixtures.js';
import { testEngine } from '../support/conformance.js';
import { dawnDevice } from '../support/dawn.js';
import * as kit from '../support/kit.js';
import { nativeDenoise, psnr, reference } from '../support/native.js';
import { install } from './stand-in.js';

let device, platform;
const uncaught = [];
beforeAll(async () => {
  device = await dawnDevice();
  device.addEventListener('uncapturederror', ({ error }) => uncaught.push(error.message));
});
beforeEach(() => {
  platform = install();
  return () => expect(uncaught.splice(0)).toEqual([]);
});
afterAll(() => device.destroy());

const open = (options) => createDenoiser({ engine: 'webnn', device, quality: 'fast', ...options });

function disposing(owner) {
  onTestFinished(() => owner.dispose());
  return owner;
}

const make = async (options) => disposing(await open(options));
const countOf = (call) => platform.calls.filter((name) => name === call).length;
const graphSizes = () =>
  platform.all('ml-graph').map(({ outputs: { result } }) => `${result.shape[1] / 4 - 2}x${result.shape[0]}`);

// Calls `act` when the nth object of that kind has been made, and delivers it only after that.
function whenMade(kind, nth, act) {
  platform.onMade = async (made) => {
    if (made !== kind || --nth !== 0) return;
    act();
    await new Promise(setImmediate);
  };
}

async function expectAllReleased(counts) {
  await vi.waitFor(() => expect(platform.live()).toEqual([]));
  const { live, created, destroyed, byKind } = counts();
  expect({ live, destroyed }).toEqual({ live: 0, destroyed: created });
  for (const kind of ['ml-context', 'ml-graph', 'ml-tensor'])
    expect(byKind[kind]?.created ?? 0, kind).toBe(platform.all(kind).length);
}

describe('pixels', () => {
  let shared;
  beforeAll(async () => {
    install();
    shared = await open();
    return () => shared.dispose();
  });
  const context = { kit, make: open };
  const host = () => ({ run: (steps, argument) => steps(Object.assign(context, { device, shared }), argument) });
  testEngine(host, ['array', 'texture'], { takes: (run) => !run.options.network });

  test("has only OIDN's networks", async () => {
    await expect(open({ network: 'unspeckle' })).rejects.toThrow(/only the network 'oidn'/);
    const own = await open({ weights: new URL('../../assets/weights/fast.tza', import.meta.url) });
    await expect(own.prepare()).rejects.toThrow(/only networks of OIDN's family/);
    own.dispose();
  });
});

describe('the engine', () => {
  const small = kit.scene(13, 9);
  let expected;
  beforeAll(async () => (expected = await reference(small)));

  test.for([
    ['shared tensors', {}, 'tensors shared with WebGPU', 'exportToGPU'],
    ['a browser without the methods', { hasInterop: false, layout: 'nhwc' }, 'plain tensors', 'readTensor'],
    ['one that refuses to share', { largestShared: 0 }, 'plain tensors', 'readTensor'],
    ['one that shares only small tensors', { largestShared: 100 }, 'tensors shared with WebGPU', 'readTensor'],
  ])('computes with %s', async ([, settings, description, lastCall], { annotate }) => {
    for (const [precision, least] of Object.entries({ fp32: 100, fp16: 65 })) {
      platform = install(settings);
      const denoiser = await make({ precision });
      const decibels = psnr((await denoiser.denoise({ ...small, profile: true })).data, expected);
      await annotate(`${precision}: ${decibels.toFixed(1)} dB`);
      expect(decibels).toBeGreaterThanOrEqual(least);
      expect(denoiser.info).toMatchObject({ engine: 'webnn', precision, description, device });
      expect(denoiser.lastRun).toMatchObject({ slices: 1, layers: undefined });
      expect(platform.calls.at(-1)).toBe(lastCall);
      denoiser.dispose();
      await expectAllReleased(() => denoiser.resources);
    }
  });

  test('runs the large topology, on a device of its own', async () => {
    const denoiser = await make({ device: undefined, quality: 'high', cleanGuides: true });
    const { data } = await denoiser.denoise(small);
    expect(denoiser.lastRun.model).toBe('rt_hdr_calb_cnrm_large');
    expect(psnr(data, await nativeDenoise(small, '--clean-guides'))).toBeGreaterThanOrEqual(100);
    denoiser.dispose();
    expect((await denoiser.info.device.lost).reason).toBe('destroyed');
  });

  test('takes six channels, which leave half a block empty', async () => {
    const images = { color: small.color, albedo: small.albedo };
    const { data } = await (await make()).denoise(images);
    expect(psnr(data, await reference(images))).toBeGreaterThanOrEqual(100);
  });

  test('covers an image with windows of one graph, in place, and reports finished rows', async () => {
    const images = kit.scene(5, 300);
    const wanted = await reference(images);
    const denoiser = await make({ memoryLimitMB: 0 });
    const reports = [];
    const onProgress = ({ fraction, rows, output }) =>
      reports.push({ fraction, rows, finished: output.data.slice(0, 4 * 5 * rows) });
    const { data } = await denoiser.denoise({ ...images, output: images.color, onProgress });
    expect(psnr(data, wanted)).toBeGreaterThanOrEqual(100);
    expect(graphSizes()).toEqual(['16x240']);
    expect(reports).toMatchObject([{ rows: 160 }, { rows: 300, fraction: 1 }]);
    expect(reports[0].finished).toEqual(data.slice(0, 4 * 5 * 160));
  });

  test('keeps the two latest graphs', async () => {
    const denoiser = await make();
    for (const width of [3, 16, 17, 5, 33, 9, 17]) await denoiser.denoise({ color: kit.scene(width, 1).color });
    expect(graphSizes()).toEqual(['16x16', '32x16', '48x16', '32x16']);
    expect(denoiser.resources.byKind).toMatchObject({
      'ml-context': { live: 1 },
      'ml-graph': { live: 2, peakLive: 2 },
      'ml-tensor': { live: 4, peakLive: 4 },
    });
  });

  test.for([
    ['memoryLimitMB', {}, 300e6 / 4 / 100],
    ["WebNN's limit on a tensor", { maxTensorByteLength: 30e6 }, 30e6 / 4 / 32],
  ])('takes windows within %s for a large image', async ([, settings, mostPixels]) => {
    platform = install(settings);
    const denoiser = await make();
    const call = new AbortController();
    whenMade('ml-graph', 1, () => call.abort());
    const color = { data: new Uint8Array(8000 * 4000), width: 8000, height: 4000 };
    await expect(denoiser.denoise({ color, output: color, signal: call.signal })).rejects.toThrow(/abort/);
    const [width, height] = graphSizes()[0].split('x');
    expect(width * height).toBeLessThan(mostPixels);
    expect(Math.min(width, height)).toBeGreaterThan(320);
  });

  test.for([true, false])('keeps its graph through an abort in mid-window, with interop %s', async (hasInterop) => {
    platform = install({ hasInterop });
    const denoiser = await make();
    const call = new AbortController();
    platform.onDispatch = () => call.abort(new RangeError('enough'));
    const onProgress = vi.fn();
    await expect(denoiser.denoise({ ...small, signal: call.signal, onProgress })).rejects.toThrow('enough');
    expect(psnr((await denoiser.denoise(small)).data, expected)).toBeGreaterThanOrEqual(100);
    expect(onProgress).not.toHaveBeenCalled();
    expect(graphSizes()).toHaveLength(1);
  });

  test.for(['ml-graph', 'ml-tensor', 'dispatch'])('holds nothing after dispose() at a late %s', async (moment) => {
    for (const hasInterop of [true, false]) {
      platform = install({ hasInterop });
      const denoiser = await open();
      whenMade(moment, 1, () => denoiser.dispose());
      platform.onDispatch = () => denoiser.dispose();
      await expect(denoiser.denoise(small)).rejects.toMatchObject({ code: 'disposed' });
      await expectAllReleased(() => denoiser.resources);
      expect(countOf('dispatch')).toBe(moment === 'dispatch' ? 1 : 0);
    }
  });

  test.for([true, false])('names the loss of the context, with interop %s', async (hasInterop) => {
    platform = install({ hasInterop });
    const denoiser = await make();
    platform.onDispatch = () => platform.all('ml-context')[0].lose('the driver was updated');
    for (const request of [small, small, { color: small.color }]) {
      const message = 'the WebNN context was lost: the driver was updated';
      expect(await kit.failure(denoiser.denoise(request))).toMatchObject({ code: 'device', message });
    }
  });

  test.for([true, false])('names the loss of the device, with interop %s', async (hasInterop) => {
    platform = install({ hasInterop });
    const denoiser = await make({ device: undefined });
    platform.onDispatch = () => denoiser.info.device.destroy();
    await expect(denoiser.denoise(small)).rejects.toThrow(/WebGPU device was lost/);
  });

  test('reports a graph that does not compile, and tries again', async () => {
    const denoiser = await make();
    platform.failsToBuild = true;
    const message = 'WebNN reports: the graph could not be compiled';
    expect(await kit.failure(denoiser.denoise(small))).toMatchObject({ code: 'device', message });
    platform.failsToBuild = false;
    expect(psnr((await denoiser.denoise(small)).data, expected)).toBeGreaterThanOrEqual(100);
    expect(platform.live().sort()).toEqual(['ml-context', 'ml-graph', 'ml-tensor', 'ml-tensor']);
  });

  test('names the operators that lack halves, which auto does without', async () => {
    platform = install({ withoutHalves: ['pad', 'resample2d'] });
    const message = 'WebNN has no float16 here for pad, resample2d';
    expect(await kit.failure(open({ precision: 'fp16' }))).toMatchObject({ code: 'unsupported', message });
    expect(platform.live()).toEqual([]);

    const hardware = await dawnDevice();
    Object.defineProperty(hardware, 'adapterInfo', { value: { isFallbackAdapter: false } });
    expect((await make({ device: hardware })).info.precision).toBe('fp32');
    install();
    expect((await make({ device: hardware })).info.precision).toBe('fp16');
  });

  test('takes an operator that has no limits for a missing one', async () => {
    platform = install({ missing: ['pad'] });
    await expect(open()).rejects.toThrow('WebNN has no float32 here for pad');
  });

  test('is never chosen by auto', async () => {
    expect((await make({ engine: 'auto' })).info.engine).toBe('webgpu');
    expect(platform.made).toEqual([]);
  });
});

describe('the oidn-web layer', () => {
  const model = (channels) => oidn.validateUNetModel(oidn.parseTZA(tinyWeights(channels)), TINY_SPEC);
  const executor = (channels, options) => disposing(new oidn.WebNNUNetExecutor(device, model(channels), options));
  const tiny = async (options, on = device) =>
    disposing(
      await oidn.initUNetFromBuffer(tinyWeights(9), { device: on }, { modelSpec: TINY_SPEC, aux: true, ...options }),
    );
  const FIXED_TILES = { maxTileSize: 16, dynamicTile: false };
  const onGpu = (images) => kit.mapImages(images, (image) => kit.toBuffer(device, image));
  const largestError = (values, wanted) =>
    values.length === wanted.length ? Math.max(...wanted.map((value, at) => Math.abs(value - values[at]))) : NaN;

  test('builds graphs for two tile sizes at the start, and says what it runs on', async () => {
    const options = { engine: 'webnn', aux: true, hdr: true, kernel: 'spatial' };
    const unet = disposing(await oidn.initUNetFromBuffer(trained('rt_hdr_alb_nrm_small'), { device }, options));
    expect(graphSizes()).toEqual(['416x416', '544x544']);
    expect(unet.profileNextExecution()).toBe(false);
    expect(unet.getRuntimeInfo()).toMatchObject({
      configuredEngine: 'webnn',
      gpuEngine: 'webnn',
      precision: 'fp16',
      kernel: undefined,
      webnn: { available: true, fp16Conv: true, gpuInterop: true },
      resources: { pending: 0, byKind: { 'ml-context': { live: 1 }, 'ml-graph': { live: 2 } } },
    });
  });

  test('gives the tiles and the pictures of WGSL, from windows in both directions', async () => {
    const [ours, wgsl] = [
      await tiny({ engine: 'webnn', ...FIXED_TILES }),
      await tiny({ precision: 'fp32', ...FIXED_TILES }),
    ];
    const results = async (unet) => {
      const tiles = [];
      const bytes = await execute(unet, { ...byteScene(70, 51), progress: (_, __, tile) => tiles.push(tile) });
      // Denoising alpha works in place.
      const alpha = await execute(unet, { ...onGpu(unitScene(70, 99)), denoiseAlpha: true });
      return { tiles, bytes: bytes.data, alpha: await kit.read(device, alpha) };
    };
    const [got, wanted] = [await results(ours), await results(wgsl)];
    expect(got.tiles).toEqual(wanted.tiles);
    expect(largestError(got.bytes, Array.from(wanted.bytes))).toBeLessThanOrEqual(1);
    expect(largestError(got.alpha, wanted.alpha)).toBeLessThan(2e-3);
    expect(new Set(got.alpha).size).toBeGreaterThan(500);
    expect(graphSizes()).toEqual(['48x48']);
    expect(countOf('dispatch')).toBe(3 * 2 + 3 * 5);
  });

  test.for([true, false])('executes as the native executor does, with interop %s', async (hasInterop) => {
    platform = install({ hasInterop });
    const native = disposing(new oidn.NativeUNetExecutor(device, model(9), { precision: 'fp32' }));
    const webnn = executor(9);
    await webnn.prepare();
    expect(webnn).toMatchObject({ precision: 'fp16', support: { available: true, gpuInterop: hasInterop } });

    const inputs = [1, 2].map((seed) => Float32Array.from({ length: 21 * 18 * 9 }, kit.random(seed)));
    const results = await Promise.all(inputs.map((values) => webnn.executeCPU(values, 21, 18)));
    for (const [i, values] of inputs.entries())
      expect(largestError(results[i], await native.executeCPU(values, 21, 18))).toBeLessThan(2e-3);

    const buffers = Object.values(onGpu(unitScene(32, 16))).map(({ data }) => data);
    const read = async (executor) =>
      kit.read(device, { data: await executor.execute(buffers, 32, 16), width: 32, height: 16 });
    expect(largestError(await read(webnn), await read(native))).toBeLessThan(2e-3);
  });

  test.for([1, 3])('keeps %i graphs, prewarmed or not', async (shapeCacheSize) => {
    const webnn = executor(3, { shapeCacheSize });
    await webnn.prewarm([16, 32, 48, 64, 64].map((width) => ({ width, height: 16 })));
    await webnn.executeCPU(new Float32Array(3 * 64 * 16), 64, 16);
    const counts = { created: 4, live: shapeCacheSize, peakLive: shapeCacheSize };
    expect(webnn.getResourceInfo().byKind['ml-graph']).toMatchObject(counts);
  });

  test.for([
    ['ml-context', 1],
    ['ml-tensor', 1],
    ['ml-graph', 1],
    ['ml-tensor', 3],
  ])('releases %s number %i when it arrives after dispose()', async ([kind, nth]) => {
    const webnn = executor(3);
    let pending;
    whenMade(kind, nth, () => {
      webnn.dispose();
      pending = webnn.getResourceInfo().pending;
    });
    await expect(webnn.prewarm([{ width: 16, height: 16 }])).rejects.toMatchObject({ code: 'disposed' });
    await expectAllReleased(() => webnn.getResourceInfo());
    expect(pending).toBeGreaterThan(0);
    await vi.waitFor(() => expect(webnn.getResourceInfo().pending).toBe(0));
  });

  test('refuses what it cannot do, and says why', async () => {
    await expect(tiny({ engine: 'webnn', precision: 'fp32' })).rejects.toThrow(/fp16 only/);
    await expect(tiny({ engine: 'webnn', precision: 'half' })).rejects.toThrow(/'half'/);
    await expect(tiny({ engine: 'webnn' }, await dawnDevice([]))).rejects.toThrow(/shader-f16/);

    const webnn = executor(6);
    await expect(webnn.execute([], 16, 16)).rejects.toThrow(/takes 2 buffers/);
    await expect(webnn.executeCPU(new Float32Array(5), 16, 16)).rejects.toThrow(/takes 1536 values/);
    await expect(webnn.prewarm([{ width: 0.5, height: 16 }])).rejects.toThrow(/whole numbers/);
    await expect(webnn.prewarm([{ width: 1e6, height: 16 }])).rejects.toThrow(/65536/);

    platform = install({ withoutHalves: ['conv2d'] });
    const refused = executor(3);
    const reason = 'WebNN has no float16 here for conv2d';
    await expect(refused.prepare()).rejects.toThrow(reason);
    expect(refused.support).toEqual({ available: false, reason, fp16Conv: false, gpuInterop: false });
    expect(platform.live()).toEqual([]);
  });
});
