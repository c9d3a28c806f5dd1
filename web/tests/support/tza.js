// Made-up weights.
import { random } from './kit.js';

/** A file of float tensors, each [name, dimensions, layout, values]. */
export function writeTza(tensors) {
  const bytes = (array) => Buffer.from(array.buffer);
  const table = [bytes(Uint32Array.of(tensors.length))];
  let offset = 12;
  for (const [name, dims, layout, values] of tensors) {
    table.push(
      bytes(Uint16Array.of(name.length)),
      Buffer.from(name),
      Buffer.of(dims.length),
      bytes(Uint32Array.from(dims)),
    );
    table.push(Buffer.from(`${layout}f`), bytes(Uint32Array.of(offset, 0)));
    offset += values.byteLength;
  }
  const header = bytes(Uint32Array.of(0x000241d7, offset, 0));
  return new Uint8Array(Buffer.concat([header, ...tensors.map((tensor) => bytes(tensor[3])), ...table]));
}

/** Random weights for a published topology. The output lands around `level`, by default the middle of the curve. */
export function randomUnet(inputs, { narrowest = 5, widest = 8, large = false, seed = inputs, level = 0.3 } = {}) {
  const next = random(seed);
  const tensors = [];
  const skips = [inputs];
  let channels = inputs;
  const conv = (name, last = false) => {
    const outputs = last ? 3 : narrowest + Math.floor(next() * (widest - narrowest + 1));
    const spread = (last ? 0.1 : 0.7) / Math.sqrt(channels);
    const around = (middle, reach, length) => Float32Array.from({ length }, () => middle + reach * (2 * next() - 1));
    tensors.push([`${name}.weight`, [outputs, channels, 3, 3], 'oihw', around(0, spread, 9 * outputs * channels)]);
    tensors.push([`${name}.bias`, [outputs], 'x', around(last ? level : 0.3, 0.1, outputs)]);
    channels = outputs;
  };
  const pair = (stem) => ['a', 'b'].forEach((half) => conv(stem + half));

  if (!large) conv('enc_conv0');
  for (const stage of [1, 2, 3, 4]) {
    (large ? pair : conv)(`enc_conv${stage}`);
    skips.push(channels);
  }
  pair('enc_conv5');
  for (const stage of [4, 3, 2, 1]) {
    channels += skips[stage - 1];
    pair(`dec_conv${stage}`);
  }
  conv(large ? 'dec_conv1c' : 'dec_conv0', true);
  return writeTza(tensors);
}
