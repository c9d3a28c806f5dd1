// Runs the cases of tests/conformance/cases.json through the package. The reference of a trained model is the native
// command. That of a made-up one is the CPU back end as WebAssembly.
import { readFileSync } from 'node:fs';
import { createDenoiser } from 'unspeckle';
import { afterAll, expect, test } from 'vitest';
import { CASES, firstChannels, imagesOf, loadResult, patched, TOLERANCES } from './cases.js';
import * as kit from './kit.js';
import { nativeDenoise, psnr } from './native.js';
import { randomUnet } from './tza.js';

// What each option of a case is in the package: `options` of the denoiser, or part of the `request`. One that
// `changesPicture` goes to the reference too. A case with an option that is not here is skipped.
const OPTIONS = {
  quality: (quality) => ({ options: { quality }, changesPicture: true }),
  'clean-guides': (cleanGuides) => ({ options: { cleanGuides }, changesPicture: true }),
  network: (network) => ({ options: { network }, changesPicture: true }),
  prefilter: (prefilter) => ({ options: { prefilter }, changesPicture: true }),
  strength: (strength) => ({ request: { strength }, changesPicture: true }),
  wrap: (wrap) => ({ request: { wrap }, changesPicture: true }),
  fireflies: (fireflies) => ({ request: { fireflies }, changesPicture: true }),
  region: ([x, y, width, height]) => ({ request: { region: { x, y, width, height } } }),
  passes: () => ({}), // as layers always are
  'input-scale': (exposure) => ({ request: { exposure }, changesPicture: true }),
  'memory-limit': (memoryLimitMB) => ({ options: { memoryLimitMB } }),
  'budget-ms': (budgetMs) => ({ options: { budgetMs } }),
  'albedo-encoding': (albedoEncoding) => ({ request: { albedoEncoding } }),
  'normal-encoding': (normalEncoding) => ({ request: { normalEncoding } }),
  'denoise-alpha': () => ({ request: { alpha: 'denoise' } }),
};

const UNTOUCHED_ALPHA = 7;

const translate = (kind, options) =>
  options.map(([name, value]) => OPTIONS[name](value)).reduce(patched, { options: {}, request: { kind } });

const inputChannels = ({ guides }) => (guides.includes('normal') ? 9 : 3 + 3 * guides.length);
const isPyramid = (run) => run.network.family === 'pyramid';
function weightsOf(run) {
  if (isPyramid(run)) return new Uint8Array(readFileSync(new URL('../../assets/weights/fast.tza', import.meta.url)));
  return run.network.trained ? null : randomUnet(inputChannels(run), run.network);
}
const networkKey = (run) => JSON.stringify([isPyramid(run) || inputChannels(run), run.network]);
const mattesOf = (run) => (run.layers ?? []).map(({ kind }) => kind === 'matte');
const channelsOf = (data, { size: [width, height] }) => data.length / (width * height);

function asRgba(values, run) {
  const channels = channelsOf(values, run);
  return Float32Array.from({ length: (4 * values.length) / channels }, (_, at) =>
    channels === 4 ? values[at] : values[channels * (at >> 2) + Math.min(at % 4, channels - 1)],
  );
}

// Runs in the host. `owner` is 'shared', 'fresh', or the key under which a denoiser is kept for the next run.
async function denoiseInHost(context, { owner, options, images, request, memory, output, rowsAhead, twice, mattes }) {
  const { kit, device, make, shared } = context;
  if (owner !== 'shared' && owner !== 'fresh' && context.kept?.owner !== owner) {
    context.kept?.denoiser.dispose();
    context.kept = { owner, denoiser: await make(options) };
  }
  const denoiser = owner === 'shared' ? shared : owner === 'fresh' ? await make(options) : context.kept.denoiser;

  const placed = kit.mapImages(images, (image) => kit.placed(device, structuredClone(image), memory));
  const passes = mattes.map((isAlpha, i) => {
    const [input, { data, width, height }] = [placed[`layer${i + 1}`], images[`layer${i + 1}`]];
    delete placed[`layer${i + 1}`];
    const blank = () => kit.placed(device, { data: new Float32Array(data.length), width, height }, memory);
    return { input, output: output ? input : blank(), isAlpha };
  });
  request = { ...request, passes };
  let target = placed[output] ?? output;
  if (rowsAhead) {
    const { data, height } = images.color;
    const shift = (rowsAhead * data.length) / height;
    const both = new data.constructor(data.length + shift);
    both.set(data);
    placed.color = { ...images.color, data: both.subarray(0, data.length) };
    target = { ...images.color, data: both.subarray(shift) };
  }
  const result = await denoiser.denoise({ ...placed, ...request, output: target });
  if (target ? result !== target : result === placed.color) throw new Error('the result is not the output');

  const { bytes, created } = denoiser.resources;
  const { lastRun } = denoiser;
  if (owner === 'fresh') denoiser.dispose();
  const data = (await kit.read(device, result, images.color.data.constructor)).slice();
  const layers = await Promise.all(passes.map(async (pass) => (await kit.read(device, pass.output)).slice()));
  if (twice) await denoiser.denoise({ ...placed, ...request, output: placed.color });
  return { data, passes: layers, bytes, createdAgain: twice && denoiser.resources.created - created, ...lastRun };
}

class Runner {
  #host;
  #precision;
  #references = new Map();

  constructor(host, precision) {
    this.#host = host;
    this.#precision = precision;
    this.tolerance = TOLERANCES[precision];
    afterAll(() => this.#references.forEach((denoiser) => denoiser.dispose()));
  }

  /** The runs of a case share a denoiser while their networks and options allow it, unless one asks to be `fresh`. */
  denoise(run, { fresh = false, images = imagesOf(run).given } = {}) {
    const { options, request } = translate(run.kind, Object.entries(run.options));
    const own = { budgetMs: Infinity, precision: this.#precision, ...options };
    const isShared = run.everyEngine && this.#precision === 'fp32' && Object.keys(options).join() === 'quality';
    const [width, height] = run.size;
    const floats =
      run.formats.output === 'float32' ? { width, height, data: new Float32Array(4 * width * height) } : undefined;
    const rgba = () => new images.color.data.constructor(4 * width * height).fill(UNTOUCHED_ALPHA);
    return this.#host().run(denoiseInHost, {
      owner: isShared ? 'shared' : fresh ? 'fresh' : networkKey(run) + JSON.stringify(own),
      options: { ...own, weights: weightsOf(run) },
      mattes: mattesOf(run),
      images,
      request,
      memory: run.memory ?? 'array',
      output: run.output === 'rgba' ? { width, height, data: rgba() } : (run.output ?? floats),
      rowsAhead: run.rowsAhead,
      twice: run.expect.steady,
    });
  }

  /** Of the colour and then of each layer, as float RGBA. */
  async reference(run) {
    const [images, layers] = [{}, []];
    for (const [role, image] of Object.entries(imagesOf(run).floats)) {
      if (role.startsWith('layer')) layers.push(image);
      else images[role] = image;
    }
    const kind = run.kind ?? (run.formats.color === 'uint8' ? 'srgb' : 'hdr');
    const options = Object.entries(run.options).filter(([name, value]) => OPTIONS[name](value).changesPicture);
    const flags = options.flatMap(([name, value]) => (value === true ? [`--${name}`] : [`--${name}`, `${value}`]));
    const byCommand = (color) => {
      const rgba = kit.mapImages({ ...images, color }, (image) => ({ ...image, data: asRgba(image.data, run) }));
      if (channelsOf(color.data, run) === 1) rgba.color.alphaOnly = true;
      return nativeDenoise(rgba, '--kind', kind, ...flags);
    };
    // The command's files have no layers here, so those that share the colour's weights come from WebAssembly.
    const sharesWeights = layers.length > 0 && run.options.network === 'unspeckle';
    if (run.network.trained && !sharesWeights) return Promise.all([images.color, ...layers].map(byCommand));

    const cpu = translate(kind, options);
    const key = networkKey(run) + JSON.stringify(cpu.options);
    if (!this.#references.has(key)) {
      const quiet = { engine: 'wasm', threads: 1, onFinding() {} };
      this.#references.set(key, await createDenoiser({ ...quiet, weights: weightsOf(run), ...cpu.options }));
    }
    const passes = layers.map((input, i) => ({ input, output: structuredClone(input), isAlpha: mattesOf(run)[i] }));
    const color = await this.#references.get(key).denoise({ ...images, ...cpu.request, passes });
    const results = [color, ...passes.map(({ output }) => output)].map(({ data }) => asRgba(data, run));
    return run.network.trained ? results.with(0, await byCommand(images.color)) : results;
  }

  async check(run) {
    const usesReference = [run.expect.matches, run.expect.rounds].includes('reference');
    const [result, reference] = await Promise.all([this.denoise(run), usesReference && this.reference(run)]);
    await this.#expect(run, result, reference);

    for (const variant of run.same) {
      const other = patched({ ...run, expect: {} }, variant);
      const otherResult = await this.denoise(other, { fresh: true });
      const count = other.channels.color ?? 4;
      const [values, expected] = [otherResult, result].map(({ data }) =>
        firstChannels(data, count, channelsOf(data, run)),
      );
      const firstDifference = expected.findIndex((value, at) => value !== values[at]);
      expect(firstDifference, JSON.stringify(variant)).toBe(-1);
      if (other.output === 'rgba')
        expect(new Set(kit.channel(otherResult.data, 3))).toEqual(new Set([UNTOUCHED_ALPHA]));
      await this.#expect(other, otherResult);
    }
  }

  async #expect(run, result, reference) {
    for (const [name, wanted] of Object.entries(run.expect))
      await EXPECTATIONS[name](wanted, { ...result, run, reference, runner: this });
  }

  /** Runs one test's worth, and says which run failed. */
  async checkAll(runs, { skip }) {
    const lacking = runs.flatMap(({ options }) => Object.keys(options)).find((name) => !(name in OPTIONS));
    const reason = runs[0].skip ?? (lacking && `the package has no option '${lacking}'`);
    if (reason) skip(reason);
    try {
      for (const run of runs) {
        await this.check(run).catch((cause) => {
          throw new Error(`${cause.message}\nin the run ${JSON.stringify(run)}`, { cause });
        });
      }
    } finally {
      await this.#host().run((context) => {
        context.kept?.denoiser.dispose();
        delete context.kept;
      });
    }
  }
}

const EXPECTATIONS = {
  async matches(_, { run, data, passes, reference, runner }) {
    const [width, height] = run.size;
    const [left, top, across, down] = run.options.region ?? [0, 0, width, height];
    const isWritten = (at, x = (at >> 2) % width, y = Math.floor(at / 4 / width)) =>
      x >= left && x < left + across && y >= top && y < top + down;
    const least = runner.tolerance[isPyramid(run) || run.options.network === 'unspeckle' ? 'pyramidPsnr' : 'psnr'];
    for (const [i, result] of [data, ...passes].entries()) {
      const hdr = ['hdr', 'lightmap', undefined].includes(run.kind) && !mattesOf(run)[i - 1];
      const values = asRgba(result, run);
      const [inside, expected] = [values, reference[i]].map((all) => all.filter((_, at) => isWritten(at)));
      expect(psnr(inside, expected, { hdr, brightness: run.brightness }), `image ${i}`).toBeGreaterThanOrEqual(least);
      if (!run.output) expect(values.some((value, at) => value !== 0 && !isWritten(at))).toBe(false);
    }
    if (!run.options['denoise-alpha']) return;

    // As the command does it: by the network for albedos, and then within the range of the noisy values around.
    const { color } = imagesOf(run).floats;
    const options = ['--quality', run.options.quality, '--kind', 'albedo'];
    const expected = (await nativeDenoise({ color: { ...color, alphaOnly: true } }, ...options)).map((value, at) => {
      const [x, y] = [(at >> 2) % width, Math.floor(at / 4 / width)];
      const near = kit
        .channel(color.data, 3)
        .filter((_, i) => Math.max(Math.abs((i % width) - x), Math.abs(Math.floor(i / width) - y)) <= 2);
      return Math.min(Math.max(value, Math.min(...near)), Math.max(...near));
    });
    const grey = data.map((_, at) => data[at | 3]);
    expect(psnr(grey, expected, { hdr: false })).toBeGreaterThanOrEqual(least);
  },

  values(areas, { run, data, passes }) {
    for (const { layer = 0, within } of areas) {
      const values = firstChannels(asRgba([data, ...passes][layer], run), 3);
      expect(Math.min(...values)).toBeGreaterThanOrEqual(Number(within[0]));
      expect(Math.max(...values)).toBeLessThanOrEqual(Number(within[1]));
    }
  },

  async rounds(source, { run, data, reference, runner }) {
    const images = imagesOf(run).floats;
    const expected = source === 'reference' ? reference[0] : (await runner.denoise(run, { images })).data;
    const values = loadResult(run, data);
    const inBytes = run.formats.color === 'uint8';
    const [black, white] = loadResult(run, [0, 255]);
    const step = (value) => (inBytes ? (white - black) / 255 : Math.max(value, 0.01) * 2 ** -10);
    const largest = Math.max(...expected.map((value, at) => Math.abs(value - values[at]) / step(value)));
    expect(largest).toBeLessThan(runner.tolerance[inBytes ? 'byteError' : 'halfError']);
  },

  async meetsLimit(factor, { run, bytes, runner }) {
    const limit = factor * bytes;
    const bytesUnder = async (megabytes) => {
      const limited = patched(run, { output: null, options: { 'memory-limit': megabytes } });
      return (await runner.denoise(limited, { fresh: true })).bytes;
    };
    expect(await bytesUnder(limit / 1e6)).toBeLessThanOrEqual(limit);
    expect(await bytesUnder(null)).toBeGreaterThan(limit);
  },

  centre(ranges, { run, data }) {
    const [width, height] = run.size;
    for (const [c, range] of ranges.entries()) {
      if (!range) continue;
      const value = data[4 * ((height >> 1) * width + (width >> 1)) + c];
      expect(value).toBeGreaterThan(Number(range[0]));
      expect(value).toBeLessThan(Number(range[1]));
    }
  },

  mended(counts, { findings }) {
    for (const [input, wanted] of Object.entries(counts)) {
      const found = findings.find((finding) => finding.kind === 'mended-values' && finding.input === input);
      expect([found?.nanValues ?? 0, found?.infiniteValues ?? 0, found?.clampedValues ?? 0], input).toEqual(wanted);
    }
  },

  findings: (wanted, { findings }) =>
    expect(findings).toMatchObject(
      wanted.map(({ textHas, ...rest }) => (textHas ? { ...rest, text: expect.stringContaining(textHas) } : rest)),
    ),
  all: (value, { run, data }) => expect(new Set(firstChannels(loadResult(run, data), 3))).toEqual(new Set([value])),
  keepsAlpha: (_, { run, data }) =>
    expect(kit.channel(data, 3)).toEqual(kit.channel(imagesOf(run).given.color.data, 3)),
  finite: (_, { data }) => expect(data.every(Number.isFinite)).toBe(true),
  empty: (_, { data }) => expect(data).toEqual(new Float32Array()),
  model: (name, { model }) => expect(model).toBe(name),
  slicesAbove: (count, { slices }) => expect(slices).toBeGreaterThan(count),
  steady: (_, { createdAgain }) => expect(createdAgain).toBe(0),
};

/** The runs that are marked `everyEngine`, in each of these memories; those that `takes` accepts, if it is given. */
export function testEngine(host, memories, { precision = 'fp32', takes = () => true } = {}) {
  const runner = new Runner(host, precision);
  const shared = { network: { trained: true }, options: { quality: 'fast' } };
  for (const { name, runs } of CASES) {
    for (const memory of memories) {
      const chosen = runs
        .filter((run) => run.everyEngine && takes(run) && (run.memory ?? memory) === memory)
        .map((run) => patched(run, { ...shared, memory }));
      if (chosen.length > 0) test(`${name}: ${memory}`, (context) => runner.checkAll(chosen, context));
    }
  }
}

/** All other runs, for WebGL: the native runner cannot reach its kernels. */
export function testKernels(host, precision) {
  const runner = new Runner(host, precision);
  for (const { name, runs } of CASES) {
    const chosen = runs.filter((run) => !run.everyEngine);
    if (chosen.length > 0) test(name, (context) => runner.checkAll(chosen, context));
  }
}
