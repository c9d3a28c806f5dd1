// The WebGPU path beside oidn-web, on one device of Dawn for Node, from and to GPU buffers. Each output is checked
// against the native CPU's before it is timed.
// Usage: node bench/webgpu.js [MODEL:WIDTHxHEIGHT ...], where a model is OIDN's small, base or large, or our fast or default
import { readFile } from 'node:fs/promises';
import { initUNetFromBuffer } from 'oidn-web/dist/oidn.js';
import { createDenoiser } from 'unspeckle';
import { create, globals } from 'webgpu';
import { mapImages, read, scene, toBuffer } from '../tests/support/kit.js';
import { nativeDenoise, psnr } from '../tests/support/native.js';

const MODELS = {
  small: { file: 'rt_hdr_alb_nrm_small', quality: 'fast' },
  base: { file: 'rt_hdr_alb_nrm', quality: 'balanced' },
  large: { file: 'rt_hdr_calb_cnrm_large', quality: 'high', cleanGuides: true },
  // oidn-web runs OIDN's base network beside ours.
  fast: { file: 'rt_hdr_alb_nrm', quality: 'fast', network: 'unspeckle' },
  default: { file: 'rt_hdr_alb_nrm', quality: 'balanced', network: 'unspeckle' },
};
const DEFAULT_CASES = ['default:1920x1080', 'fast:1920x1080', 'base:1920x1080', 'large:512x512'];
const LEAST_PSNR = { fp32: 100, fp16: 65, int8: 42 };
// oidn-web's tiles at the right and bottom edges leave the pooling grid, which changes the picture a little.
const LEAST_PEER_PSNR = 40;
const PEER_TILE = 512;
const WARM_UP_MS = 700; // for the GPU's clock to rise
const TIMED_MS = 1500;
const FEWEST_RUNS = 11;

// Dawn hides f16 on NVIDIA, and subgroup matrices everywhere, unless it is told otherwise.
// The process aborts if this object is collected while a device lives.
globalThis.dawn = create([
  'enable-dawn-features=allow_unsafe_apis,vulkan_enable_f16_on_nvidia',
  'disable-dawn-features=timestamp_quantization',
]);
Object.assign(globalThis, globals);

async function openDevice() {
  const adapter = await globalThis.dawn.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) throw new Error('Dawn finds no adapter');
  const features = ['shader-f16', 'timestamp-query', 'subgroups', 'chromium-experimental-subgroup-matrix'];
  // Those that either package asks for when it makes a device of its own.
  const limits = [
    'maxBufferSize',
    'maxStorageBufferBindingSize',
    'maxComputeWorkgroupStorageSize',
    'maxComputeWorkgroupsPerDimension',
    'maxComputeWorkgroupSizeX',
    'maxComputeInvocationsPerWorkgroup',
  ];
  return adapter.requestDevice({
    requiredFeatures: features.filter((feature) => adapter.features.has(feature)),
    requiredLimits: Object.fromEntries(limits.map((limit) => [limit, adapter.limits[limit]])),
  });
}

// A contender denoises, and gives its output; profiles, and gives milliseconds by layer; and disposes of itself.
async function unspeckle(device, images, { network = 'oidn', quality, cleanGuides }, options) {
  const denoiser = await createDenoiser({ device, network, quality, cleanGuides, ...options });
  await denoiser.prepare({ albedo: true, normal: true });
  return {
    denoise: () => denoiser.denoise(images),
    async profile() {
      await denoiser.denoise({ ...images, profile: true });
      return denoiser.lastRun.layers ?? [];
    },
    dispose: () => denoiser.dispose(),
  };
}

async function oidnWeb(device, { color, albedo, encodedNormal }, { file }, precision) {
  const weights = new Uint8Array(await readFile(new URL(`../assets/weights/${file}.tza`, import.meta.url)));
  // An image that fits one tile gets one, which is oidn-web's fastest way. Its default would begin with four.
  const dynamicTile = Math.max(color.width, color.height) > PEER_TILE;
  const backend = { device, adapterInfo: device.adapterInfo };
  const unet = await initUNetFromBuffer(weights.buffer, backend, { aux: true, hdr: true, precision, dynamicTile });
  const denoise = () => new Promise((done) => unet.tileExecute({ color, albedo, normal: encodedNormal, done }));
  return {
    denoise,
    // Its profile covers the first tile only.
    async profile() {
      if (!unet.profileNextExecution()) return [];
      await denoise();
      const { layers } = await unet.getLastExecutionProfile();
      return layers.map(({ id, durationMs }) => ({ name: id, milliseconds: durationMs }));
    },
    dispose: () => unet.dispose(),
  };
}

async function hasMatrices(device) {
  const denoiser = await createDenoiser({ device, precision: 'fp16' });
  denoiser.dispose();
  return denoiser.info.subgroupMatrices;
}

async function sortedTimes(run, milliseconds, fewest) {
  const times = [];
  for (const end = performance.now() + milliseconds; times.length < fewest || performance.now() < end;) {
    const start = performance.now();
    await run();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}

function hottest(layers) {
  const total = layers.reduce((sum, layer) => sum + layer.milliseconds, 0);
  const first = layers.toSorted((a, b) => b.milliseconds - a.milliseconds).slice(0, 3);
  return first.map(({ name, milliseconds }) => `${name} ${Math.round((100 * milliseconds) / total)}%`).join(', ');
}

// Returns one result, or none if the output is wrong.
async function measure(device, name, open, reference, leastPsnr) {
  const start = performance.now();
  const contender = await open();
  const output = await contender.denoise();
  const init = performance.now() - start;
  const agreement = psnr(await read(device, output), reference);
  if (!(agreement >= leastPsnr)) {
    console.error(
      `${name} is not timed: it has ${agreement.toFixed(1)} dB against the native result, and needs ${leastPsnr}`,
    );
    process.exitCode = 1;
    contender.dispose();
    return [];
  }

  await sortedTimes(contender.denoise, WARM_UP_MS, 1);
  const times = await sortedTimes(contender.denoise, TIMED_MS, FEWEST_RUNS);
  const layers = await contender.profile();
  contender.dispose();
  const quantile = (share) => times[Math.ceil(share * times.length) - 1];
  return [{ name, init, median: quantile(0.5), p95: quantile(0.95), runs: times.length, agreement, layers }];
}

function print(results, peers) {
  const line = (name, cells, last) =>
    console.log(`${name.padEnd(26)}${cells.map((cell) => cell.padStart(10)).join('')}  ${last}`);
  line('', ['init, ms', 'median', 'P95', 'runs', 'speed', 'dB'], 'hottest layers');
  const fastestPeer = Math.min(...peers.map((peer) => peer.median));
  for (const { name, init, median, p95, runs, agreement, layers } of [...results, ...peers]) {
    const speed = peers.length > 0 ? `${(fastestPeer / median).toFixed(1)}x` : '';
    line(
      name,
      [init.toFixed(0), median.toFixed(2), p95.toFixed(2), `${runs}`, speed, agreement.toFixed(0)],
      hottest(layers),
    );
  }
}

async function runCase(device, model, width, height) {
  const arrays = scene(width, height);
  const options = ['--quality', model.quality, ...(model.cleanGuides ? ['--clean-guides'] : [])];
  const reference = await nativeDenoise(arrays, ...options, '--network', model.network ?? 'oidn');
  // On GPU buffers, oidn-web measures no exposure.
  const peerReference = await nativeDenoise(arrays, ...(model.network ? [] : options), '--input-scale', '1');

  const encodedNormal = { ...arrays.normal, data: arrays.normal.data.map((value) => (value + 1) / 2) };
  const images = mapImages({ ...arrays, encodedNormal, output: arrays.color }, (image) => toBuffer(device, image));
  const precisions = device.features.has('shader-f16') ? ['fp32', 'fp16'] : ['fp32'];
  const settings = [...precisions, 'int8'].map((precision) => ({ precision, subgroupMatrices: false }));
  if (precisions.includes('fp16') && (await hasMatrices(device)))
    settings.push({ precision: 'fp16', subgroupMatrices: true });

  const [results, peers] = [[], []];
  for (const one of settings) {
    const name = `unspeckle ${one.precision}${one.subgroupMatrices ? ', matrices' : ''}`;
    const open = () => unspeckle(device, images, model, one);
    results.push(...(await measure(device, name, open, reference, LEAST_PSNR[one.precision])));
  }
  for (const precision of precisions) {
    const open = () => oidnWeb(device, images, model, precision);
    peers.push(...(await measure(device, `oidn-web ${precision}`, open, peerReference, LEAST_PEER_PSNR)));
  }
  print(results, peers);
  for (const image of Object.values(images)) image.data.destroy();
}

function parseCase(text) {
  const [, model, width, height] = /^(small|base|large|fast|default):([1-9]\d*)x([1-9]\d*)$/.exec(text) ?? [];
  if (model) return { text, model: MODELS[model], width: Number(width), height: Number(height) };
  console.error(
    `"${text}" is not a case such as ${DEFAULT_CASES[0]}; the models are ${Object.keys(MODELS).join(', ')}`,
  );
  process.exit(2);
}

const cases = (process.argv.length > 2 ? process.argv.slice(2) : DEFAULT_CASES).map(parseCase);
const device = await openDevice();
console.log(`${device.adapterInfo.device}, ${device.adapterInfo.description}`);
console.log('Init runs to the end of the first frame. Speed is against the faster oidn-web.');
for (const { text, model, width, height } of cases) {
  console.log(`\n${text}`);
  await runCase(device, model, width, height);
}
device.destroy();
