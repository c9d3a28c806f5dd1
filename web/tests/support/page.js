// What only a browser has.
import { expect, test } from 'vitest';
import * as kit from './kit.js';
import { psnr } from './native.js';
import { reference } from './pixels.js';

export function testPage(host) {
  test('gives back an ImageData, a canvas or a bitmap for one', async () => {
    const results = await host().run(async ({ kit, shared }) => {
      const { color, ...guides } = kit.mapImages(kit.scene(19, 13), kit.toBytes);
      const pixels = new ImageData(color.data.map((value, at) => (at % 4 === 3 ? 255 : value)), 19);
      const canvases = [Object.assign(document.createElement('canvas'), { width: 19, height: 13 }), new OffscreenCanvas(19, 13)];
      for (const canvas of canvases) canvas.getContext('2d').putImageData(pixels, 0, 0);

      const results = [];
      for (const image of [pixels, ...canvases, await createImageBitmap(pixels)]) {
        const result = await shared.denoise({ color: image, ...guides });
        const context = new OffscreenCanvas(19, 13).getContext('2d');
        context.drawImage(await createImageBitmap(result), 0, 0);
        results.push({ type: result.constructor.name, data: context.getImageData(0, 0, 19, 13).data });
      }
      return results;
    });
    expect(results.map(({ type }) => type)).toEqual(['ImageData', 'HTMLCanvasElement', 'OffscreenCanvas', 'ImageBitmap']);
    const images = kit.mapImages(kit.mapImages(kit.scene(19, 13), kit.toBytes), kit.fromBytes);
    const expected = (await reference(images, '--kind', 'srgb')).map((value, at) => (at % 4 === 3 ? 1 : value));
    for (const { data } of results)
      expect(Math.max(...expected.map((value, at) => Math.abs(255 * value - data[at])))).toBeLessThan(0.501);
  });

  test('needs no animation frames or timers, which a hidden tab withholds', async () => {
    const slices = await host().run(async ({ kit, make }) => {
      const { requestAnimationFrame, setTimeout, setInterval } = globalThis;
      Object.assign(globalThis, { requestAnimationFrame: undefined, setTimeout: undefined, setInterval: undefined });
      try {
        const denoiser = await make({ budgetMs: 0.001 });
        await denoiser.denoise(kit.scene(5, 70));
        denoiser.dispose();
        return denoiser.lastRun.slices;
      } finally {
        Object.assign(globalThis, { requestAnimationFrame, setTimeout, setInterval });
      }
    });
    expect(slices).toBeGreaterThan(1);
  });

  test('works in a worker', async () => {
    const { engines, data } = await host().run(async ({ shared }) => {
      const worker = new Worker(`/tests/support/worker.js?${shared.info.engine}`, { type: 'module' });
      const { data } = await new Promise((onmessage, onerror) => Object.assign(worker, { onmessage, onerror }));
      worker.terminate();
      return { data: data.data, engines: [data.engine, shared.info.engine] };
    });
    expect(engines[0]).toBe(engines[1]);
    expect(psnr(data, await reference(kit.scene(9, 9)))).toBeGreaterThanOrEqual(100);
  });
}
