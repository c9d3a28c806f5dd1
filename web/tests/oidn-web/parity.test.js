// Runs one program against oidn-web and against the layer.
import * as original from 'oidn-web/dist/oidn.js';
import * as layer from 'unspeckle/oidn-web';
import { afterAll, beforeAll, expect, test } from 'vitest';

import { serve } from '../support/browser.js';
import { dawnDevice } from '../support/dawn.js';
import { psnr } from '../support/native.js';
import { features } from './program.js';

// In dB. oidn-web sums halves in half precision. Bytes may round either way.
const LEAST_PSNR = { halves: 70, bytes: 80, default: 100 };

let env, server;
beforeAll(async () => {
  server = await serve();
  env = { device: await dawnDevice(), plainDevice: await dawnDevice([]), weightsUrl: `${server.url}assets/weights/` };
});
afterAll(() => server.close());

function agreement(name, values, reference) {
  expect(values.length).toBe(reference.length);
  if (name.startsWith('HDR')) return psnr(values, reference);
  const range = name === 'bytes' ? 255 : 1;
  const squares = values.reduce((sum, value, at) => sum + ((value - reference[at]) / range) ** 2, 0);
  return -10 * Math.log10(squares / values.length);
}

test('the exports are the same', () => {
  expect(Object.keys(layer).sort()).toEqual(Object.keys(original).sort());
});

test.for(Object.keys(features))('%s', async (name, { annotate }) => {
  const theirs = await features[name]({ ...env, oidn: original });
  const ours = await features[name]({ ...env, oidn: layer });
  expect(ours.facts).toEqual(theirs.facts);
  for (const [image, reference] of Object.entries(theirs.images ?? {})) {
    const decibels = agreement(image, ours.images[image], reference);
    await annotate(`${image}: ${decibels.toFixed(1)} dB`);
    expect(new Set(reference).size, `the number of different values in ${image}`).toBeGreaterThan(50);
    expect(decibels, image).toBeGreaterThanOrEqual(LEAST_PSNR[image] ?? LEAST_PSNR.default);
  }
});
