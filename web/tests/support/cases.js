// Reads tests/conformance/cases.json, whose fields the README beside it explains, and makes the images of a run.
import { readFileSync } from 'node:fs';
import * as kit from './kit.js';

const file = JSON.parse(readFileSync(new URL('../../../tests/conformance/cases.json', import.meta.url), 'utf8'));

/** A JSON merge patch (RFC 7396): objects merge, null removes, and anything else replaces. */
export function patched(target, patch) {
  if (patch?.constructor !== Object) return patch;
  const merged = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = patched(merged[key], value);
  }
  return merged;
}

function expand(parent, entry) {
  const run = patched(patched(parent, { ...entry, native: null, web: null }), entry.web ?? {});
  const list = ['each', 'by'].find((key) => key in run);
  return list ? run[list].flatMap((variant) => expand(patched(run, { [list]: null }), variant)) : [run];
}

export const TOLERANCES = file.tolerances;
export const CASES = file.cases.map((entry) => ({ name: entry.name, runs: expand(file.defaults, entry) }));

const isSigned = ({ kind }, role) => role === 'normal' || (role === 'color' && /normal|directional/.test(kind));
const mapValues = (image, change) => ({ ...image, data: image.data.map(change) });

export const firstChannels = (data, count, of = 4) => data.filter((_, at) => at % of < count);

function applyEdit({ data, width, height }, edit, next) {
  const any = (length) => Math.floor(next() * length);
  if (edit.scatter) {
    // A quarter of them fall on alpha.
    for (let i = 0; i < (edit.scatter * 4) / 3; i++)
      data[any(data.length)] = Number(edit.among[any(edit.among.length)]);
  } else if (edit.every) {
    for (let at = 0; at < data.length; at += edit.every) data[at] = edit.value;
  } else if (edit.set) {
    const [[left, right, across = 1], [top, bottom, down = 1]] = [edit.x ?? [0, width], edit.y ?? [0, height]];
    for (let y = top; y < bottom; y += down) {
      for (let x = left; x < right; x += across)
        for (const [c, value] of edit.set.entries()) if (value !== null) data[4 * (y * width + x) + c] = Number(value);
    }
  } else {
    data.set(data.map((value) => value * edit.times + (edit.plus ?? 0)));
  }
}

const ENCODINGS = {
  srgb: (value) => (value <= 0.0031308 ? 12.92 * value : 1.055 * value ** (1 / 2.4) - 0.055),
  encoded: (value) => value / 2 + 0.5,
};
const FORMATS = {
  float32: { store: (image) => image, load: (image) => image },
  float16: { store: kit.toHalves, load: kit.fromHalves },
  uint8: { store: kit.toBytes, load: kit.fromBytes },
};

function codecOf(run, role) {
  const { store, load } = FORMATS[run.formats[role.replace(/\d+$/, 's')] ?? 'float32'];
  const meaning = isSigned(run, role) ? 'normal' : 'color';
  return { store: (image) => store(image, meaning), load: (image) => load(image, meaning) };
}

/** A result as floats. */
export const loadResult = (run, data) => codecOf(run, 'color').load({ data }).data;

/** The images as the denoiser is `given` them, and the plain `floats` that those stand for. */
export function imagesOf(run) {
  const scene = kit.scene(...run.size, run.brightness);
  if (isSigned(run, 'color')) scene.color = structuredClone(scene.normal);
  const layers = (run.layers ?? []).map((_, i) => `layer${i + 1}`);
  for (const [i, { kind }] of (run.layers ?? []).entries()) {
    const share = kit.random(2 + i);
    scene[layers[i]] = mapValues(scene.color, (value) => (kind === 'light' ? value : 1) * share());
  }
  const next = kit.random(1);
  for (const edit of run.edits) applyEdit(scene[edit.image ?? 'color'], edit, next);

  const [given, floats] = [{}, {}];
  for (const role of ['color', ...run.guides, ...layers]) {
    // Only an array can have fewer than four channels here.
    const ofLayer = (run.memory ?? 'array') === 'array' ? run.layers?.[layers.indexOf(role)]?.channels : undefined;
    const image = { ...scene[role], data: firstChannels(scene[role].data, run.channels[role] ?? ofLayer ?? 4) };
    const { store, load } = codecOf(run, role);
    const encode = ENCODINGS[run.options[`${role}-encoding`]];
    given[role] = store(encode ? mapValues(image, encode) : image);
    floats[role] = encode ? image : load(given[role]);
  }
  return { given, floats };
}
