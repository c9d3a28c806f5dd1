import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { testCalls, testHiddenTab } from './support/calls.js';
import { testEngine, testKernels } from './support/conformance.js';
import { chromiumHost } from './support/hosts.js';
import * as kit from './support/kit.js';
import { nativeDenoise, psnr, reference } from './support/native.js';
import { randomUnet } from './support/tza.js';

// One context for nearly all, since SwiftShader takes seconds to compile for each.
let host;
beforeAll(async () => (host = await chromiumHost('webgl2', 'page')));
afterAll(() => host.close());

const weights = randomUnet(9);
// Each new context compiles anew, and these make the shortest shaders.
const narrowWeights = randomUnet(9, { narrowest: 4, widest: 4 });

testEngine(() => host, ['array', 'gl-texture']);

test('is chosen for a context, and has loaded nothing of the WebAssembly engine', async () => {
  expect(await host.run(({ shared }) => shared.info)).toMatchObject({ engine: 'webgl2', precision: 'fp32' });
  expect(host.server.requests).toContain('/assets/glsl.wasm');
  expect(host.server.requests.filter((path) => /\/wasm\/|cpu/.test(path))).toEqual([]);
});

testCalls(() => host);
testHiddenTab(() => host);
describe('with float textures', () => testKernels(() => host, 'fp32'));
describe('with half textures', () => testKernels(() => host, 'fp16'));

test('works in any state of the context, and leaves it so at every turn of the page', async () => {
  const { changed, turns, clean, results, error } = await host.run(
    async ({ kit, device: gl, make }, weights) => {
      const arrays = kit.scene(7, 150);
      const first = await make({ weights });
      const clean = (await first.denoise(arrays)).data;
      first.dispose();
      const textures = kit.mapImages(arrays, (image) => kit.toGlTexture(gl, image));

      const changed = new Set();
      let [turns, state] = [0];
      const turn = () => {
        if (state) for (const name of kit.differences(state, kit.stateOf(gl))) changed.add(name);
        kit.spoil(gl, turns++, textures.color.data);
        state = kit.stateOf(gl);
      };
      turn();
      const timer = setInterval(turn, 50);
      gl.bindBuffer(0, null); // an error of the caller's, which must be left for the caller
      const denoiser = await make({ weights, budgetMs: 0.001 });
      const outputs = [
        await denoiser.denoise({ ...arrays, onProgress: turn }),
        await denoiser.denoise({ ...textures, onProgress: turn }),
      ];
      denoiser.dispose();
      clearInterval(timer);
      turn();
      kit.unspoil(gl);
      const results = [outputs[0].data, kit.readGlTexture(gl, outputs[1])];
      return {
        changed: [...changed],
        turns,
        clean,
        results,
        error: [gl.getError() === gl.INVALID_ENUM, gl.getError()],
      };
    },
    weights,
    /bindBuffer: invalid target/,
  );
  expect(changed).toEqual([]);
  expect(error).toEqual([true, 0]);
  expect(turns).toBeGreaterThan(10);
  expect(results).toEqual([clean, clean]);
});

test('needs no more than the least that WebGL2 promises', async () => {
  const { data, most, refusals } = await host.run(
    async ({ kit, make }, wide) => {
      const limits = { MAX_DRAW_BUFFERS: 4, MAX_UNIFORM_BLOCK_SIZE: 16384, MAX_TEXTURE_SIZE: 512 };
      const context = kit.limit(kit.newContext(), limits);
      const most = { layers: 0, rows: 0 };
      const allocate = context.texStorage3D.bind(context);
      context.texStorage3D = (...given) => {
        Object.assign(most, { rows: Math.max(most.rows, given[4]), layers: Math.max(most.layers, given[5]) });
        allocate(...given);
      };
      const [denoiser, tooWide] = await Promise.all([
        make({ context, quality: 'balanced' }),
        make({ context, weights: wide }),
      ]);
      const { data } = await denoiser.denoise(kit.scene(5, 100));
      const refusals = await Promise.all(
        [denoiser.denoise(kit.scene(513, 1)), tooWide.denoise(kit.scene(1, 100))].map(kit.failure),
      );
      for (const made of [denoiser, tooWide]) made.dispose();
      return { data, most, refusals };
    },
    randomUnet(9, { narrowest: 130, widest: 130 }),
  );
  expect(psnr(data, await nativeDenoise(kit.scene(5, 100), '--quality', 'balanced'))).toBeGreaterThanOrEqual(100);
  expect(most.layers).toBe(4);
  expect(most.rows).toBeLessThanOrEqual(512);
  expect(refusals).toMatchObject([
    { code: 'unsupported', message: expect.stringMatching(/513x1.*at most 512 pixels/) },
    { code: 'unsupported', message: expect.stringMatching(/needs a texture of \d+ texels/) },
  ]);
});

test('asks nothing of a program that KHR_parallel_shader_compile says is not ready', async () => {
  const { polls, early } = await host.run(async ({ kit, make }, weights) => {
    const COMPLETION_STATUS_KHR = 0x91b1;
    const context = kit.newContext();
    const [enable, ask] = [context.getExtension, context.getProgramParameter].map((real) => real.bind(context));
    const polls = new Map();
    let early = 0;
    context.getExtension = (name) => (name.startsWith('KHR_parallel') ? { COMPLETION_STATUS_KHR } : enable(name));
    context.getProgramParameter = (program, name) => {
      if (name === COMPLETION_STATUS_KHR) return polls.set(program, (polls.get(program) ?? 0) + 1).get(program) >= 3;
      early += polls.get(program) !== 3;
      return ask(program, name);
    };
    const denoiser = await make({ context, weights });
    await denoiser.prepare({ normal: true });
    denoiser.dispose();
    return { polls: [...new Set(polls.values())], early };
  }, narrowWeights);
  expect({ polls, early }).toEqual({ polls: [3], early: 0 });
});

test('turns to halves where floats cannot be drawn to', async () => {
  const { precision, data, refusal } = await host.run(async ({ kit, make }) => {
    const context = kit.newContext();
    const enable = context.getExtension.bind(context);
    context.getExtension = (name) => (name === 'EXT_color_buffer_float' ? null : enable(name));
    const denoiser = await make({ context });
    const textures = kit.mapImages(kit.scene(19, 13), (image) => kit.toGlTexture(context, image));
    const data = kit.readGlTexture(context, await denoiser.denoise(textures));
    denoiser.dispose();
    return { ...denoiser.info, data, refusal: await kit.failure(make({ context, precision: 'fp32' })) };
  });
  expect(precision).toBe('fp16');
  expect(psnr(data, await reference(kit.scene(19, 13)))).toBeGreaterThanOrEqual(65);
  expect(refusal).toMatchObject({ code: 'unsupported', message: expect.stringMatching(/fp32/) });
});

test('reads RGB, sRGB, signed and packed textures, and the corner of a larger one', async () => {
  const pairs = await host.run(async ({ kit, device: gl, make }, weights) => {
    const denoiser = await make({ weights });
    const { color, albedo, normal } = kit.scene(9, 7);
    const exact = { ...albedo, data: albedo.data.map((value) => Math.round(value)) };
    const floats = { color: kit.withoutAlpha(color), albedo: exact, normal };
    const expected = (await denoiser.denoise(floats)).data;
    const padded = { data: Float32Array.of(...normal.data, ...normal.data), width: 9, height: 14 };
    const pairs = [];
    for (const [image, format] of [
      [kit.toBytes(exact), 'SRGB8_ALPHA8'],
      [{ ...exact, data: Int8Array.from(exact.data, (value) => 127 * value) }, 'RGBA8_SNORM'],
      [kit.withoutAlpha(exact), 'R11F_G11F_B10F'],
      [kit.withoutAlpha(kit.toBytes(exact)), 'RGB'],
    ]) {
      const output = await denoiser.denoise({
        color: kit.toGlTexture(gl, floats.color),
        albedo: kit.toGlTexture(gl, image, format),
        normal: { ...kit.toGlTexture(gl, padded), height: 7 },
      });
      pairs.push([kit.readGlTexture(gl, output), expected]);
    }
    denoiser.dispose();
    return pairs;
  }, weights);
  for (const [data, expected] of pairs) {
    expect(kit.withoutAlpha({ data }).data).toEqual(expected);
    expect(new Set(kit.channel(data, 3))).toEqual(new Set([1]));
  }
});

test('refuses unusable textures with the cause, before it writes anything', async () => {
  const { messages, color } = await host.run(
    async ({ kit, device: gl, shared, make }) => {
      const images = kit.mapImages(kit.scene(8, 6), (image) => kit.toGlTexture(gl, image));
      const { color } = images;
      const stored = (format, kind = gl.TEXTURE_2D) => {
        const data = gl.createTexture();
        gl.bindTexture(kind, data);
        if (format) gl.texStorage2D(kind, 1, gl[format], 8, 8);
        return { ...color, data };
      };
      const deleted = stored('RGBA8');
      gl.deleteTexture(deleted.data);
      const wrong = [
        { albedo: color.data },
        { albedo: deleted },
        { albedo: kit.toGlTexture(kit.newContext(), kit.scene(8, 6).albedo) },
        { albedo: stored() },
        { albedo: stored('RGBA8UI') },
        { albedo: stored('DEPTH_COMPONENT24') },
        { albedo: stored('RGBA8', gl.TEXTURE_CUBE_MAP) },
        { albedo: { ...kit.toGlTexture(gl, kit.scene(8, 5).albedo), height: 6 } },
        { albedo: { ...color, width: 60000 } },
        { output: stored('RGB32F') },
      ];
      const failures = [];
      for (const change of wrong)
        failures.push(await kit.failure(shared.denoise({ ...images, output: color, ...change })));
      gl.getError(); // of the textures that cannot be attached
      const onCpu = await make({ engine: 'wasm' });
      failures.push(await kit.failure(onCpu.denoise(images)));
      onCpu.dispose();

      const doomed = kit.mapImages(kit.scene(5, 100), (image) => kit.toGlTexture(gl, image));
      const sliced = await make({ budgetMs: 0.001 });
      failures.push(
        await kit.failure(sliced.denoise({ ...doomed, onProgress: () => gl.deleteTexture(doomed.normal.data) })),
      );
      const shrunk = kit.mapImages(kit.scene(8, 6), (image) => kit.toGlTexture(gl, image));
      await sliced.denoise(shrunk);
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA32F, 4, 3, 0, gl.RGBA, gl.FLOAT, null);
      failures.push(await kit.failure(sliced.denoise(shrunk)));
      sliced.dispose();
      return {
        messages: failures.map(({ code, message }) => `${code}: ${message}`),
        color: kit.readGlTexture(gl, color),
      };
    },
    undefined,
    /framebufferTexture2D|FramebufferAttachmentParameter/i,
  );
  expect(messages).toEqual(
    [
      /^invalid-argument.*bare WebGLTexture/,
      ...Array(2).fill(/^invalid-argument.*albedo image's texture is deleted, .* another/),
      ...Array(4).fill(/^invalid-argument.*albedo image's texture must be a 2D one/),
      /^invalid-argument.*albedo image is 8x6, but its texture is 8x5/,
      /^invalid-argument.*60000x6, but a texture has at most/,
      /^unsupported.*cannot draw to the output/,
      /^unsupported.*color image is a WebGLTexture, which needs/,
      /^invalid-argument.*normal image's texture is deleted/,
      /^invalid-argument.*normal image is 8x6, but its texture is 4x3/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(color).toEqual(kit.scene(8, 6).color.data);
});

test.each([
  [5, 4],
  [1100, 20],
  [3, 4200],
])('sums up a %ix%i image as it is given, in one to three stages', async (width, height) => {
  const images = kit.scene(width, height);
  const { data } = images.color;
  const at = (x, y) => y * width + x;
  data[4 * at(width - 1, 1) + 2] = data[4 * at(0, 2)] = -7;
  data[4 * at(1, height - 1) + 1] = 900;
  data[0] = data[1] = NaN;
  data[4 * at(width - 1, height - 1) + 2] = Infinity;

  // The last draw of one pixel into two textures of words is the reduction's result.
  const words = await host.run(
    async ({ kit, device: gl, make }, { color, weights }) => {
      const words = new Uint32Array(8);
      const stop = new AbortController();
      const denoiser = await make({ weights, budgetMs: 0.001 });
      gl.drawArrays = (...given) => {
        if (!gl.getUniformLocation(gl.getParameter(gl.CURRENT_PROGRAM), 'color_texels')) {
          if (!stop.signal.aborted) WebGL2RenderingContext.prototype.drawArrays.apply(gl, given);
          if (stop.signal.aborted || gl.getParameter(gl.VIEWPORT).join() !== '0,0,1,1') return;
          if (gl.getParameter(gl.DRAW_BUFFER1) === gl.NONE) return;
          gl.bindFramebuffer(gl.READ_FRAMEBUFFER, gl.getParameter(gl.DRAW_FRAMEBUFFER_BINDING));
          for (const layer of [0, 1]) {
            gl.readBuffer(gl.COLOR_ATTACHMENT0 + layer);
            gl.readPixels(0, 0, 1, 1, gl.RGBA_INTEGER, gl.UNSIGNED_INT, words, 4 * layer);
          }
        } else stop.abort();
      };
      await kit.failure(denoiser.denoise({ color, signal: stop.signal }));
      delete gl.drawArrays;
      denoiser.dispose();
      return words;
    },
    { color: images.color, weights: randomUnet(3) },
  );
  const [scaledSum, smallest, largest] = new Float32Array(words.buffer);
  const sum = kit.withoutAlpha(images.color).data.reduce((sum, value) => sum + (isFinite(value) ? value : 0), 0);
  expect((scaledSum * 2 ** 32) / sum).toBeCloseTo(1, 4);
  expect([smallest, largest, ...words.subarray(3, 6), words[7]]).toEqual([
    ...[-7, 900, at(width - 1, 1), at(1, height - 1), 2],
    Math.ceil(width / 16) * Math.ceil(height / 16),
  ]);
});

test('fails while the context is lost, and goes on once it is restored', async () => {
  const outcome = await host.run(async ({ kit, make }, weights) => {
    const context = kit.newContext();
    const loser = context.getExtension('WEBGL_lose_context');
    const event = (name) => new Promise((resolve) => context.canvas.addEventListener(name, resolve, { once: true }));
    context.canvas.addEventListener('webglcontextlost', (lost) => lost.preventDefault());
    const restore = async (lost) => {
      await lost;
      await new Promise((next) => setTimeout(next));
      loser.restoreContext();
      await event('webglcontextrestored');
    };
    const denoiser = await make({ context, weights, budgetMs: 0.001 });
    const images = kit.scene(5, 100);
    const upload = () => kit.mapImages(images, (image) => kit.toGlTexture(context, image));

    // While it compiles, and then in mid-run.
    let lost = event('webglcontextlost');
    const compiling = kit.failure(denoiser.prepare({ normal: true }));
    while (denoiser.resources.live === 0) await Promise.resolve();
    loser.loseContext();
    const failures = [await compiling];
    await restore(lost);
    const before = (await denoiser.denoise(images)).data;

    lost = event('webglcontextlost');
    const old = upload();
    failures.push(await kit.failure(denoiser.denoise({ ...old, onProgress: () => loser.loseContext() })));
    for (const request of [images, old]) failures.push(await kit.failure(denoiser.denoise(request)));
    await restore(lost);
    const stale = await kit.failure(denoiser.denoise(old));
    const after = kit.readGlTexture(context, await denoiser.denoise(upload()));
    denoiser.dispose();
    return { failures, stale, before, after, live: denoiser.resources.live, error: context.getError() };
  }, narrowWeights);
  expect(outcome.failures).toMatchObject(Array(4).fill({ code: 'device', message: 'the WebGL2 context was lost' }));
  expect(outcome).toMatchObject({ stale: { code: 'invalid-argument' }, after: outcome.before, live: 0, error: 0 });
});

test('replaces a context of its own that is lost, and gives it up in the end', async () => {
  const { results, lost } = await host.run(async ({ kit, createDenoiser }, weights) => {
    const contexts = [];
    const { getContext } = OffscreenCanvas.prototype;
    OffscreenCanvas.prototype.getContext = function (...given) {
      return contexts[contexts.push(getContext.apply(this, given)) - 1];
    };
    const denoiser = await createDenoiser({ engine: 'webgl2', weights });
    const results = [(await denoiser.denoise(kit.scene(9, 9))).data];
    contexts[0].getExtension('WEBGL_lose_context').loseContext();
    results.push((await denoiser.denoise(kit.scene(9, 9))).data);
    denoiser.dispose();
    OffscreenCanvas.prototype.getContext = getContext;
    return { results, lost: contexts.map((gl) => gl.isContextLost()) };
  }, narrowWeights);
  expect(results[1]).toEqual(results[0]);
  expect(lost).toEqual([true, true]);
});

test('auto takes hardware WebGPU, then hardware WebGL2, then WebAssembly', async () => {
  const chosen = await host.run(async ({ createDenoiser }) => {
    const { prototype } = WebGL2RenderingContext;
    const { getParameter, getExtension } = prototype;
    const UNMASKED_RENDERER = 0x9246;
    const device = { features: new Set(), limits: {}, adapterInfo: { description: 'a GPU' }, destroy() {} };
    const adapter = (isFallbackAdapter, requestDevice) => ({
      ...{ info: { isFallbackAdapter }, limits: {}, features: new Set() },
      requestDevice,
    });
    const adapters = {
      hardware: adapter(false, async () => device),
      software: adapter(true, async () => device),
      stingy: adapter(false, () => Promise.reject(new Error('no device'))),
    };
    const choose = async (webgpu, webgl) => {
      const gpu = { requestAdapter: async () => adapters[webgpu] ?? null };
      Object.defineProperty(navigator, 'gpu', { value: gpu, configurable: true });
      prototype.getParameter = function (name) {
        return name === UNMASKED_RENDERER && webgl !== 'software' ? 'a GPU' : getParameter.call(this, name);
      };
      prototype.getExtension = function (name) {
        return webgl === 'poor' && name.includes('float') ? null : getExtension.call(this, name);
      };
      const denoiser = await createDenoiser();
      denoiser.dispose();
      return `${webgpu}, ${webgl}: ${denoiser.info.engine} ${denoiser.info.precision}`;
    };
    const chosen = [];
    for (const webgpu of ['hardware', 'software', 'stingy', 'none']) chosen.push(await choose(webgpu, 'hardware'));
    for (const webgl of ['software', 'poor']) chosen.push(await choose('stingy', webgl));
    Object.assign(prototype, { getParameter, getExtension });
    delete navigator.gpu;
    return chosen;
  });
  expect(chosen).toEqual([
    'hardware, hardware: webgpu fp32',
    'software, hardware: webgl2 fp16',
    'stingy, hardware: webgl2 fp16',
    'none, hardware: webgl2 fp16',
    'stingy, software: wasm fp32',
    'stingy, poor: wasm fp32',
  ]);
});
