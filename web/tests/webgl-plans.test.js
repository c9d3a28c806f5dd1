// What can be known of the WebGL2 engine at sizes that a software GPU would take hours over.
import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { toNative } from '../dist/run.js';
import { draw } from '../dist/webgl/draws.js';
import { loadPlanner } from '../dist/webgl/planner.js';

const planner = await loadPlanner();
const LEAST = { renderTargets: 4, largestTexture: 2048, largestUniformBlock: 16384 };
const USUAL = { renderTargets: 8, largestTexture: 16384, largestUniformBlock: 65536 };

const load = async (name, limits) =>
  planner.load(await readFile(new URL(`../assets/weights/${name}.tza`, import.meta.url)), limits, false);

/** A context that checks each draw, and counts the pixels of the output that are drawn. */
function checker(output) {
  const bound = new Map();
  let target, unit, viewport;
  const gl = {
    ...Object.fromEntries(
      ['bindBuffer', 'bufferData', 'colorMask', 'bindBufferRange'].map((name) => [name, () => undefined]),
    ),
    TEXTURE0: 0,
    faults: new Set(),
    written: 0,
    useProgram: () => bound.clear(),
    bindFramebuffer: (_, shape) => (target = shape),
    activeTexture: (index) => (unit = index),
    bindTexture: (_, shape) => bound.set(unit, shape),
    bindBufferBase: (_, index, page) => (index < 12 && page) || gl.faults.add('a missing page'),
    viewport: (...given) => (viewport = given),
    drawArrays() {
      const [x, y, width, height] = viewport;
      if (Math.min(x, y, width - 1, height - 1) < 0 || x + width > target.width || y + height > target.height)
        gl.faults.add('a viewport beyond its target');
      if ([...bound.values()].includes(target)) gl.faults.add('a target that is also read');
      if (target === output) gl.written += width * height;
    },
  };
  return gl;
}

test.each([
  ['rt_hdr_alb_nrm', 1920, 1080, USUAL],
  ['rt_hdr_alb_nrm', 16384, 300, USUAL],
  ['rt_hdr_alb_nrm', 1, 16384, USUAL],
  ['default', 3840, 2160, USUAL],
  ['fast', 2048, 2048, LEAST],
  ['rt_hdr_calb_cnrm_large', 7680, 2160, USUAL],
  ['rt_hdr_calb_cnrm_large', 2048, 2048, LEAST],
])('%s at %ix%i, in place, keeps to the limits', async (name, width, height, limits) => {
  const network = await load(name, limits);
  const pages = [];
  for (let buffer; (buffer = planner.weightPage(network, pages.length));) pages.push({ buffer });
  const pageBytes = pages.map(({ buffer }) => buffer.length);
  expect(Math.max(...pageBytes)).toBeLessThanOrEqual(limits.largestUniformBlock);

  const layout = { width, height, format: 'float32', channels: 4, offset: 0, bytesPerRow: 16 * width };
  const [color, albedo, normal] = [0, 1, 2].map((data) => ({ ...layout, memory: 'texture', data }));
  const run = { ...toNative({ kind: 0, color, albedo, normal, output: color }), words: [] };
  for (const memoryLimit of [300e6, Number.MAX_SAFE_INTEGER]) {
    const { textures, firstTexture } = planner.begin(network, run, memoryLimit);
    for (const shape of textures) {
      expect(Math.max(shape.width, shape.height)).toBeLessThanOrEqual(limits.largestTexture);
      expect(shape.layers).toBeLessThanOrEqual(limits.renderTargets);
    }
    const bytes = [...pageBytes, ...textures.map((shape) => 16 * shape.width * shape.height * shape.layers)];
    expect(bytes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(memoryLimit);

    const images = Object.assign(Array(firstTexture), [color, albedo, normal, color]);
    const surfaces = images.concat(textures).map((of) => ({ texture: of, framebuffer: of }));
    const gl = checker(color);
    for (let band; !band?.position.done;) {
      band = planner.nextBand(network, 1000);
      draw(gl, band.draws, { programs: [], pages, params: {} }, surfaces);
    }
    expect([...gl.faults]).toEqual([]);
    expect(gl.written).toBe(width * height);
  }
  planner.destroy(network);
});

test('the small and base models share four step shaders', async () => {
  const networks = await Promise.all(['rt_hdr_alb_nrm_small', 'rt_ldr', 'rt_hdr_alb'].map((name) => load(name, USUAL)));
  const steps = networks.flatMap((network) => planner.fragmentShaders(network).slice(-16));
  expect(new Set(steps).size).toBe(4);
});
