// The native CPU's result, from the command that `make` builds, and the project's measure of a difference.
import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const COMMAND = fileURLToPath(new URL('../../../build/bin/unspeckle', import.meta.url));

// Where a PFM has value `at` of an RGBA image. Its rows run from the bottom up.
function pfmIndex(at, { width, height, alphaOnly }) {
  const pixel = (height - 1 - Math.floor(at / 4 / width)) * width + ((at >> 2) % width);
  return alphaOnly ? pixel : 3 * pixel + (at % 4);
}

const pfmValues = ({ width, height, alphaOnly }) => (alphaOnly ? 1 : 3) * width * height;

function toPfm(image) {
  const { data, width, height, alphaOnly = false } = image;
  const values = new Float32Array(pfmValues(image));
  for (let at = 0; at < data.length; at++) if ((at % 4 === 3) === alphaOnly) values[pfmIndex(at, image)] = data[at];
  return Buffer.concat([
    Buffer.from(`${alphaOnly ? 'Pf' : 'PF'}\n${width} ${height}\n-1.0\n`),
    Buffer.from(values.buffer),
  ]);
}

/** Takes and returns float RGBA, and keeps alpha. With `color.alphaOnly`, alpha comes back as grey. `options` are the command's, and the network is OIDN's unless they say otherwise. */
export async function nativeDenoise(images, ...options) {
  if (!options.includes('--network')) options.push('--network', 'oidn');
  const folder = await mkdtemp(join(tmpdir(), 'unspeckle-'));
  try {
    for (const [role, image] of Object.entries(images)) {
      await writeFile(join(folder, `${role}.pfm`), toPfm(image));
      options.push(...(role === 'color' ? [] : [`--${role}`]), `${role}.pfm`);
    }
    await promisify(execFile)(COMMAND, ['denoise', '--device', 'cpu', '-o', 'out.pfm', ...options], { cwd: folder });
    const file = await readFile(join(folder, 'out.pfm'));
    const values = new Float32Array(new Uint8Array(file.subarray(-4 * pfmValues(images.color))).buffer);
    return images.color.data.map((value, at) => (at % 4 < 3 ? values[pfmIndex(at, images.color)] : value));
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** With the small model, which is the one that the hosts' denoisers have. */
export const reference = (images, ...options) => nativeDenoise(images, '--quality', 'fast', ...options);

/** In dB, over the colour of RGBA values. HDR goes through the tone curve of `unspeckle compare`. NaN fails any test. */
export function psnr(values, reference, { hdr = true, brightness = 1 } = {}) {
  if (values.length !== reference.length) return NaN;
  const toned = (value) => (hdr ? (Math.max(value, 0) / (brightness + Math.max(value, 0))) ** (1 / 2.2) : value);
  let squares = 0;
  for (let at = 0; at < values.length; at++) if (at % 4 < 3) squares += (toned(values[at]) - toned(reference[at])) ** 2;
  return -10 * Math.log10(squares / (0.75 * reference.length));
}
