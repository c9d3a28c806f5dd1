// precision: 'int8' on Dawn. The native tests judge the kernels; these judge the way to them.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createDenoiser } from 'unspeckle';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { WEB } from './support/browser.js';
import { dawnDevice } from './support/dawn.js';
import { scene } from './support/kit.js';
import { nativeDenoise, psnr } from './support/native.js';

// Lavapipe would spend most of the test on optimising these shaders.
process.env.GALLIVM_PERF = 'nopt';

const FILE = join(WEB, '../calibration/rt_hdr_alb_nrm_small.txt');
const TEXT = await readFile(FILE, 'utf8');
const device = await dawnDevice([]);
afterAll(() => device.destroy());

const images = scene(41, 19);
async function make(options) {
  const denoiser = await createDenoiser({ device, precision: 'int8', network: 'oidn', quality: 'fast', ...options });
  onTestFinished(() => denoiser.dispose());
  return denoiser;
}

test('comes close to the native CPU, and takes the same calibration in any form', async () => {
  const denoiser = await make();
  const { data } = await denoiser.denoise(images);
  expect(denoiser.info.precision).toBe('int8');
  const decibels = psnr(data, await nativeDenoise(images, '--quality', 'fast'));
  expect(decibels).toBeGreaterThanOrEqual(42);
  expect(decibels).toBeLessThan(65); // or it ran in floats

  const weights = join(WEB, 'assets/weights/rt_hdr_alb_nrm_small.tza');
  const fromWindows = Buffer.from(`\uFEFF${TEXT.replaceAll('\n', '\r\n')}`);
  const utf16 = Buffer.from(`\uFEFF${TEXT}`, 'utf16le');
  const forms = [TEXT, fromWindows, utf16, Buffer.from(utf16).swap16()];
  for (const options of [{ calibration: FILE, weights }, ...forms.map((calibration) => ({ calibration }))])
    expect((await (await make(options)).denoise(images)).data).toEqual(data);
});

test.each([
  [{}, { color: images.color }, 'unsupported', /int8 needs a calibration, and 'rt_hdr_small' has none/],
  [{ calibration: FILE, cleanGuides: true }, images, 'bad-model', /small.txt: .* other weights .*rt_hdr_calb_cnrm/],
  [{ calibration: TEXT.slice(0, 999) }, images, 'bad-model', /line \d+ of the calibration ends the file/],
  [{ calibration: `${FILE}.missing` }, images, 'download', /missing/],
])('says why it has no calibration %#', async (options, request, code, message) => {
  const denoiser = await make(options);
  await expect(denoiser.denoise(request)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
});

test.each([
  [{ engine: 'wasm' }, /int8 needs the engine webgpu/],
  [{ engine: 'webgl2' }, /int8 needs the engine webgpu/],
  [{ device: undefined }, /WebGPU is not available/],
  [{ precision: 'auto', calibration: FILE }, /only for the precision int8/],
  [{ calibration: 5 }, /calibration must be a URL or bytes/],
])('refuses the options %#', async (options, message) => {
  await expect(make(options)).rejects.toThrow(message);
});

test('says so if the browser has no packed dot product', async () => {
  vi.stubGlobal('navigator', { gpu: { wgslLanguageFeatures: new Set() } });
  onTestFinished(() => vi.unstubAllGlobals());
  await expect(make()).rejects.toThrow(/packed_4x8_integer_dot_product/);
});
