// What the program needs around it: a browser's globals, weights and images.
import { readFileSync } from 'node:fs';
import { globals } from 'webgpu';

import { gpu } from '../support/dawn.js';
import { mapImages, random, scene } from '../support/kit.js';
import { writeTza } from '../support/tza.js';

class ImageData {
  constructor(...given) {
    [this.width, this.height] = given.slice(-2);
    this.data = given.length > 2 ? given[0] : new Uint8ClampedArray(4 * this.width * this.height);
  }
}
Object.assign(globalThis, globals, { ImageData });
Object.defineProperty(globalThis, 'navigator', { value: { gpu }, configurable: true });

export const trained = (name) =>
  new Uint8Array(readFileSync(new URL(`../../assets/weights/${name}.tza`, import.meta.url))).buffer;

export const conv = (id, input, activation = 'relu') => {
  return { op: 'conv2d', id, input, weight: `${id}.weight`, bias: `${id}.bias`, activation, padding: 'same' };
};
export const pool = (id, input) => ({ op: 'maxPool2d', id, input, size: 2, stride: 2, padding: 'same' });
export const upsample = (id, input) => ({ op: 'upsample2d', id, input, scale: 2, mode: 'nearest' });
export const concat = (id, ...inputs) => ({ op: 'concat', id, inputs, axis: 'channels' });

// Software GPUs take seconds to compile each layer, so most features are shown on three layers.
export const TINY_SPEC = {
  schemaVersion: 1,
  id: 'tiny-v1',
  family: 'tiny',
  input: 'input',
  output: 'last',
  receptiveField: 8,
  nodes: [
    conv('first', 'input'),
    pool('half', 'first'),
    upsample('whole', 'half'),
    concat('both', 'whole', 'input'),
    conv('middle', 'both'),
    conv('last', 'middle'),
  ],
};

/** A TZA file for TINY_SPEC. Each kernel is about a mean, so values stay near those of the input. */
export function tinyWeights(channels, gain = 1) {
  const next = random(channels);
  const tensors = Object.entries({ first: [4, channels], middle: [4, 4 + channels], last: [3, 4] }).flatMap(
    ([id, [o, i]]) => [
      [
        `${id}.weight`,
        [o, i, 3, 3],
        'oihw',
        Float32Array.from({ length: 9 * o * i }, () => (gain * (4 * next() - 1)) / (9 * i)),
      ],
      [`${id}.bias`, [o], 'x', Float32Array.from({ length: o }, () => 0.02 * next())],
    ],
  );
  return writeTza(tensors).buffer;
}

export const mapValues = (image, change, Type = Float32Array) => ({ ...image, data: Type.from(image.data, change) });

/** A scene with everything in 0..1, as oidn-web takes it on the GPU. */
export function unitScene(width, height) {
  const { color, albedo, normal } = scene(width, height);
  return { color: mapValues(color, (v) => Math.min(v, 1)), albedo, normal: mapValues(normal, (v) => (v + 1) / 2) };
}

export const byteScene = (width, height) =>
  mapImages(unitScene(width, height), (image) => mapValues(image, (value) => 255 * value, Uint8ClampedArray));

/** Noisy in hue alone. Every pixel is middle grey in luminance, so every way to choose an exposure gives 1. */
export function evenlyLit({ color }) {
  const next = random(7);
  const data = color.data.slice();
  for (let at = 0; at < data.length; at += 4) {
    const rgb = [0, 1, 2].map((c) => data[at + c] + 0.3 * next() + 0.01);
    const luminance = 0.212671 * rgb[0] + 0.71516 * rgb[1] + 0.072169 * rgb[2];
    data.set(
      rgb.map((value) => (0.18 * value) / luminance),
      at,
    );
  }
  return { ...color, data };
}

export const execute = (unet, request) => new Promise((done, error) => unet.tileExecute({ ...request, done, error }));
