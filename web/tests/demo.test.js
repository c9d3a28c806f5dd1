// The demo page, built as `make web-demo` builds it.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'vite';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';

import { launch, serve, WEB } from './support/browser.js';
import { expectSmoother, measureGrain } from './support/screen.js';

let folder, server;
beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'unspeckle-demo-'));
  await build({ root: join(WEB, 'demo'), build: { outDir: folder }, logLevel: 'error' });
  server = await serve(folder);
});
afterAll(async () => {
  server.close();
  await rm(folder, { recursive: true });
});

async function open(query, options) {
  const browser = await launch(options);
  const page = await browser.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  page.setDefaultTimeout(0);
  onTestFinished(async () => {
    await browser.close();
    expect(errors).toEqual([]);
  });
  await page.goto(`${server.url}index.html?${query}`);
  return page;
}

/** Until the summary has this text, and the frame that it speaks of is drawn. */
async function drawn(page, text) {
  await page.locator('#summary', { hasText: text }).or(page.locator('#status.failed')).first().waitFor();
  expect(await page.textContent('#status')).toBe('');
}

async function measure(page, view, split) {
  await page.fill('#split', split);
  const png = await page.locator('#stage').screenshot();
  return measureGrain(png, page.locator(`#${view}-noisy`));
}

async function expectDenoised(page, view) {
  expectSmoother(await measure(page, view, '100'), await measure(page, view, '0'));
}

test('the live scene is denoised on WebGPU, and then on WebAssembly', async () => {
  const page = await open('size=96x60&samples=1&motion=still&precision=fp32', { canvases: true });
  await drawn(page, /\bfast\b/);
  expect(await page.isChecked('[value=webgpu]')).toBe(true);
  await expectDenoised(page, 'live');
  expect(await page.locator('#layers li').count()).toBe(18);

  await page.check('[value=wasm]');
  await drawn(page, 'worker');
  await page.check('[value=balanced]');
  await drawn(page, /\bdefault\s/);
  await expectDenoised(page, 'live');

  await page.fill('#split', '42');
  const stage = await page.locator('#stage').boundingBox();
  await page.mouse.move(stage.x + 0.42 * stage.width, stage.y + 50);
  await page.mouse.down();
  await page.mouse.move(stage.x + 0.75 * stage.width, stage.y + 50);
  expect(await page.$eval('#live-denoised', (canvas) => getComputedStyle(canvas).clipPath)).toMatch(/ 75%/);
});

test('without WebGPU, the sample and dropped images are denoised', async () => {
  const page = await open('', { webgpu: false });
  await drawn(page, /\bfast\b/);
  expect([await page.isVisible('#notice'), await page.isDisabled('[value=live]')]).toEqual([true, true]);
  await expectDenoised(page, 'still');

  // Each file is a corner of the sample, unless its name is not a PNG's.
  const drop = (...names) =>
    page.evaluate(async (fileNames) => {
      const corner = new OffscreenCanvas(75, 50);
      corner.getContext('2d').drawImage(document.getElementById('still-noisy'), 0, 0);
      const png = await corner.convertToBlob();
      const dataTransfer = new DataTransfer();
      for (const name of fileNames) dataTransfer.items.add(new File([/png$/i.test(name) ? png : 'v/1'], name));
      document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
    }, names);
  await drop('Shot 1_Albedo.PNG', 'Shot 1.png');
  await drawn(page, /75 × 50.*\bfast\b/s);

  const [saved] = await Promise.all([page.waitForEvent('download'), page.click('#save')]);
  expect(saved.suggestedFilename()).toBe('Shot 1.clean.png');
  expect((await readFile(await saved.path())).readUInt32BE(16)).toBe(75);

  await drop('<b>shot.exr');
  await page.locator('#file-error', { hasText: 'cannot read <b>shot.exr' }).waitFor();
  await drop('a.png', 'b.png');
  await page.locator('#file-error', { hasText: 'Both a.png and b.png' }).waitFor();
});
