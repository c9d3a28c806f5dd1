// What a page shows.
import { expect } from 'vitest';

/**
 * Of a screenshot, brought to the size of `canvas`: the mean level, and the median distance of a value from its two
 * neighbours' mean.
 */
export const measureGrain = (png, canvas) =>
  canvas.evaluate(async ({ width, height }, base64) => {
    const shot = await createImageBitmap(await (await fetch(`data:image/png;base64,${base64}`)).blob());
    const context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true });
    context.imageSmoothingEnabled = false;
    context.drawImage(shot, 0, 0, width, height);
    const values = [...context.getImageData(0, 0, width, height).data].filter((_, at) => at % 4 < 3);
    const bumps = values.slice(6).map((next, at) => Math.abs(values[at + 3] - (values[at] + next) / 2));
    return {
      level: values.reduce((a, b) => a + b) / values.length,
      grain: bumps.sort((a, b) => a - b)[bumps.length >> 1],
    };
  }, png.toString('base64'));

export function expectSmoother(noisy, denoised) {
  expect(noisy.level).toBeGreaterThan(60);
  expect(Math.abs(denoised.level - noisy.level)).toBeLessThan(12);
  expect(denoised.grain).toBeLessThan(noisy.grain / 2);
}
