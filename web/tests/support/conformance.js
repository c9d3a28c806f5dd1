// The cases of tests/conformance that the package's calls can express, for an engine that takes WebGL's textures.
// The reference is the CPU back end as WebAssembly, given the same request. Networks are narrow, to be quick.
import { createDenoiser } from 'unspeckle';
import { afterAll, expect, test } from 'vitest';
import * as kit from './kit.js';
import { nativeDenoise, psnr } from './native.js';
import { randomUnet } from './tza.js';

const SIZE = [37, 29];
const FLOAT_MAX = 3.4028234663852886e38;
const UNETS = [3, 6, 9].map((inputs) => randomUnet(inputs));
const unetFor = ({ albedo, normal }) => UNETS[normal ? 2 : albedo ? 1 : 0];

const mapValues = (image, change) => ({ ...image, data: image.data.map(change) });
const firstChannels = (image, count) => ({ ...image, data: image.data.filter((_, at) => at % 4 < count) });

function asRgba(values, { width, height }) {
  const channels = values.length / (width * height);
  return Float32Array.from({ length: 4 * width * height }, (_, at) =>
    channels === 4 ? values[at] : values[channels * (at >> 2) + Math.min(at % 4, channels - 1)],
  );
}

export function testConformance(host, precision, leastPsnr) {
  const references = new Map();
  afterAll(() => references.forEach((denoiser) => denoiser.dispose()));

  async function reference(images, { weights = unetFor(images), ...request }) {
    if (!references.has(weights))
      references.set(weights, await createDenoiser({ engine: 'wasm', threads: 1, weights }));
    return (await references.get(weights).denoise({ ...images, ...request })).data;
  }

  /** `over` names the input that is also the output. With `weights: null` the model is the small trained one. */
  const denoise = (images, { weights = unetFor(images), memory = 'array', over, options, ...request } = {}) =>
    host().run(
      async ({ kit, device, make }, { images, memory, over, options, request }) => {
        const denoiser = await make({ budgetMs: Infinity, ...options });
        const placed = kit.mapImages(images, (image) => kit.placed(device, image, memory));
        const output = await denoiser.denoise({ ...placed, output: placed[over], ...request });
        const { bytes } = denoiser.resources;
        denoiser.dispose();
        const data = await kit.read(device, output, images.color.data.constructor);
        return { data, bytes, ...denoiser.lastRun };
      },
      { images, memory, over, options: { weights, precision, ...options }, request },
    );

  async function expectRight(images, { memory, options, brightness, ...request } = {}) {
    const [{ data }, expected] = await Promise.all([
      denoise(images, { memory, options, ...request }),
      reference(images, request),
    ]);
    const hdr = ['hdr', 'lightmap', undefined].includes(request.kind);
    const decibels = psnr(asRgba(data, images.color), asRgba(expected, images.color), { hdr, brightness });
    expect(decibels, JSON.stringify({ ...request, weights: undefined })).toBeGreaterThanOrEqual(leastPsnr);
    return data;
  }

  const expectSame = (values, expected) => expect(values.findIndex((value, at) => value !== expected[at])).toBe(-1);

  test.for([
    ['rt_hdr_alb_nrm_small', 'fast', false],
    ['rt_hdr_alb_nrm', 'balanced', false],
    ['rt_hdr_calb_cnrm_large', 'high', true],
  ])('%s matches the native CPU', async ([name, quality, cleanGuides], { annotate }) => {
    const images = kit.scene(31, 29);
    const options = { quality, cleanGuides };
    const { data, model } = await denoise(images, { weights: null, memory: 'gl-texture', options });
    const decibels = psnr(
      data,
      await nativeDenoise(images, '--quality', quality, ...(cleanGuides ? ['--clean-guides'] : [])),
    );
    await annotate(`${decibels.toFixed(1)} dB`);
    expect(model).toBe(name);
    expect(decibels).toBeGreaterThanOrEqual(leastPsnr);
  });

  test('every kind matches, with any exposure and out of range', async () => {
    const { color, albedo, normal } = kit.scene(...SIZE);
    for (const kind of 'hdr ldr srgb albedo srgb-albedo normal lightmap directional-lightmap'.split(' ')) {
      const image = /normal|directional/.test(kind) ? normal : color;
      await expectRight({ color: image }, { kind });
      await expectRight({ color: mapValues(image, (value) => 3 * value) }, { kind, exposure: 0.5 });
    }
    await expectRight({ color, albedo });
  });

  test('bad values are mended', async () => {
    const images = kit.scene(...SIZE);
    const next = kit.random(1);
    const among = (values) => values[Math.floor(next() * values.length)];
    for (const { data } of Object.values(images))
      for (let i = 0; i < 130; i++)
        data[Math.floor(next() * data.length)] = among([NaN, Infinity, -Infinity, -5, 243, 1e-42]);
    // Some have no finite neighbour.
    for (let i = 0; i < 16; i++) images.color.data[4 * ((i >> 2) * SIZE[0] + (i % 4)) + 1] = Infinity;
    await expectRight(images, { memory: 'gl-texture' });
    await expectRight(images, { kind: 'ldr' });
  });

  test('the largest floats stay finite', async () => {
    const images = kit.scene(16, 16);
    images.color = mapValues(images.color, (value, at) => (at % 5 === 0 ? FLOAT_MAX : value));
    for (const exposure of [undefined, 1e30, 1e-38])
      expect((await denoise(images, { weights: null, exposure })).data.every(Number.isFinite)).toBe(true);
  });

  test.each(['array', 'gl-texture'])('half results saturate: %s', async (memory) => {
    const color = kit.toHalves(kit.scene(...SIZE).color);
    const { data } = await denoise({ color }, { weights: randomUnet(3, { level: 1.8 }), memory, exposure: 1 });
    expect(new Set(kit.fromHalves(kit.withoutAlpha({ data })).data)).toEqual(new Set([65504]));
  });

  test('one or two channels are broadcast', async () => {
    const { color, albedo, normal } = kit.scene(...SIZE);
    for (const count of [1, 2]) {
      const few = kit.mapImages({ color, albedo }, (image) => firstChannels(image, count));
      const images = { ...few, normal: firstChannels(normal, 3 - count) };
      const inArray = await expectRight(images);
      const inTexture = await denoise(images, { memory: 'gl-texture' });
      expectSame(firstChannels(inTexture, count).data, inArray);
      await expectRight({ color: images.normal }, { kind: 'normal' });
    }
  });

  test('any size works', async () => {
    for (const size of ['1x1', '1x17', '17x300', '300x17', '16x16'])
      await expectRight(kit.scene(...size.split('x').map(Number)));
  });

  test('brightness does not matter', async () => {
    for (const brightness of [1e-6, 1e6]) await expectRight(kit.scene(...SIZE, brightness), { brightness });
    const halfBlack = kit.scene(64, 64);
    halfBlack.color.data.fill(0, 0, 4 * 64 * 32);
    await expectRight(halfBlack);
  });

  test('signs are kept', async () => {
    const color = mapValues(kit.scene(32, 32).normal, (_, at) => [-1.02, 0, 0.3, 1][at % 4]);
    const { data } = await denoise({ color }, { weights: null, kind: 'normal' });
    const [x, , z] = data.subarray(4 * (16 * 32 + 16));
    expect(x).toBeLessThan(-0.9);
    expect(Math.abs(z - 0.3)).toBeLessThan(0.1);
  });

  test('normals alone get a grey albedo', async () => {
    const { color, normal } = kit.scene(...SIZE);
    await expectRight({ color, normal }, { memory: 'gl-texture' });
  });

  test('any format gives the values of floats, rounded once, and keeps alpha', async () => {
    const { color, normal } = kit.scene(19, 13);
    for (const [kind, image, role] of [
      ['srgb', color, 'color'],
      ['normal', normal, 'normal'],
    ]) {
      const inBytes = kit.toBytes(image, role);
      const floats = await denoise({ color: kit.fromBytes(inBytes, role) }, { kind });
      const { data } = await denoise({ color: inBytes }, { kind });
      const expected = floats.data.map((value) => 255 * (role === 'normal' ? (value + 1) / 2 : value));
      const slack = precision === 'fp32' ? 0.501 : 0.6;
      expect(Math.max(...expected.map((value, at) => Math.abs(value - data[at])))).toBeLessThan(slack);
      expectSame((await denoise({ color: inBytes }, { kind, memory: 'gl-texture' })).data, data);
      expectSame((await denoise({ color: kit.withoutAlpha(inBytes) }, { kind })).data, kit.withoutAlpha({ data }).data);

      const output = mapValues(inBytes, () => 7);
      const kept = await denoise({ color: kit.withoutAlpha(inBytes) }, { kind, output });
      expectSame(
        kept.data,
        data.map((value, at) => (at % 4 === 3 ? 7 : value)),
      );
    }
  });

  test('both topologies match at random widths', async () => {
    for (const seed of [1, 2, 3, 4]) {
      const weights = randomUnet(9, { narrowest: seed % 2 ? 1 : 5, widest: 21, large: seed > 2, seed });
      await expectRight(kit.scene(5 + 7 * seed, 75 - 13 * seed), { weights, options: { memoryLimitMB: seed % 2 } });
    }
  });

  test('band and slice heights change no bit', async () => {
    const images = kit.scene(20, 330);
    const whole = await expectRight(images);
    const [thinBands, thinSlices] = [{ memoryLimitMB: 0 }, { budgetMs: 0.001 }];
    expectSame((await denoise(images, { options: thinBands })).data, whole);
    const { data, slices } = await denoise(images, { options: thinSlices, memory: 'gl-texture', over: 'color' });
    expectSame(data, whole);
    expect(slices).toBeGreaterThan(5);
  });

  test('columns give the same picture, also in place, and a memory limit is met', async () => {
    const images = kit.scene(2000, 3);
    for (let x = 0; x < 2000; x += 16) images.color.data[4 * (2000 + x)] = Infinity; // mended across a column's edge
    const memory = 'gl-texture';
    const options = { memoryLimitMB: 0 };
    const columns = await expectRight(images, { options });
    const [inColor, inNormal] = [
      await denoise(images, { options, memory, over: 'color' }),
      await denoise(images, { options, memory, over: 'normal' }),
    ];
    expectSame(inColor.data, columns);
    expectSame(inNormal.data, columns);

    const limit = 1.2 * inColor.bytes;
    const limited = await denoise(images, { options: { memoryLimitMB: limit / 1e6 }, memory });
    expect(limited.bytes).toBeLessThanOrEqual(limit);
    expect((await denoise(images, { memory })).bytes).toBeGreaterThan(limit);
  });

  test('an output that runs ahead of its input is safe', async () => {
    const { color } = kit.scene(8, 200);
    const options = { weights: UNETS[0], precision, memoryLimitMB: 0, budgetMs: 0.001 };
    const shifted = await host().run(
      async ({ make }, { color, options }) => {
        const denoiser = await make(options);
        const memory = new Float32Array(1.5 * color.data.length);
        memory.set(color.data);
        const at = (start) => ({ ...color, data: memory.subarray(start, start + color.data.length) });
        const { data } = await denoiser.denoise({ color: at(0), output: at(color.data.length / 2) });
        denoiser.dispose();
        return data.slice();
      },
      { color, options },
    );
    expectSame(shifted, (await denoise({ color })).data);
  });

  test('a reused denoiser equals a fresh one, and a steady stream of frames allocates nothing', async () => {
    const sizes = [SIZE, [70, 45], SIZE, SIZE];
    const runs = await host().run(
      async ({ kit, device, make }, { sizes, options }) => {
        const denoiser = await make(options);
        const runs = [];
        for (const size of sizes) {
          const images = kit.mapImages(kit.scene(...size), (image) => kit.toGlTexture(device, image));
          const data = await kit.read(device, await denoiser.denoise(images));
          const { created } = denoiser.resources;
          await denoiser.denoise({ ...images, output: images.color });
          runs.push({ data, allocated: denoiser.resources.created - created });
        }
        denoiser.dispose();
        return runs;
      },
      { sizes, options: { weights: UNETS[2], precision } },
    );
    for (const [i, { data, allocated }] of runs.entries()) {
      expectSame(data, (await denoise(kit.scene(...sizes[i]))).data);
      expect(allocated).toBe(0);
    }
  });
}
