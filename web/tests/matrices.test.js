// The subgroup-matrix kernel: Tint checks its text, and an emulation of the builtins checks its logic.
import { createDenoiser } from 'unspeckle';
import { expect, test } from 'vitest';
import { dawnDevice } from './support/dawn.js';
import { scene } from './support/kit.js';
import { emulatingDevice, FEATURES } from './support/matrices.js';
import { nativeDenoise, psnr } from './support/native.js';

// Lavapipe would spend most of the test on optimising these shaders.
process.env.GALLIVM_PERF = 'nopt';

test.each([
  // The limit makes the shortest bands.
  { network: 'oidn', largestSubgroup: 32, width: 41, height: 19, least: 65, memoryLimitMB: 0 },
  { network: 'oidn', largestSubgroup: 64, width: 19, height: 7, least: 65 },
  { network: 'unspeckle', largestSubgroup: 32, width: 41, height: 35, least: 70, memoryLimitMB: 0 },
])(
  'matches the native CPU for $network with subgroups of up to $largestSubgroup',
  async ({ network, largestSubgroup, width, height, least, ...options }) => {
    const { device, originals } = await emulatingDevice(largestSubgroup);
    const denoiser = await createDenoiser({ device, network, precision: 'fp16', quality: 'fast', ...options });
    const images = scene(width, height);
    const result = await denoiser.denoise(images);
    denoiser.dispose();

    expect(denoiser.info.subgroupMatrices).toBe(true);
    expect(originals).not.toEqual([]);
    for (const module of originals) expect([...(await module.getCompilationInfo()).messages]).toEqual([]);
    const expected = await nativeDenoise(images, '--network', network, '--quality', 'fast');
    expect(psnr(result.data, expected)).toBeGreaterThanOrEqual(least);
    device.destroy();
  },
);

test.each([
  ['in fp32', () => emulatingDevice(32), { precision: 'fp32' }],
  ['when turned off', () => emulatingDevice(32), { subgroupMatrices: false }],
  ['on subgroups too large for a workgroup', () => emulatingDevice(128), {}],
  ['of another shape', async () => ({ device: await dawnDevice(FEATURES) }), {}],
])('leaves matrices alone %s', async (_, open, options) => {
  const { device } = await open();
  device.pushErrorScope('validation');
  const denoiser = await createDenoiser({ device, network: 'oidn', precision: 'fp16', ...options });
  denoiser.dispose();
  expect(denoiser.info.subgroupMatrices).toBe(false);
  expect(await device.popErrorScope()).toBeNull();
  device.destroy();
});
