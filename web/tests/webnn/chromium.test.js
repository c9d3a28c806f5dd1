// Chromium as Debian builds it has WebNN's interfaces behind a flag, and no back end.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launch, serve } from '../support/browser.js';
import * as standIn from './stand-in.js';

let server;
beforeAll(async () => (server = await serve()));
afterAll(() => server.close());

async function pageWith(flag) {
  const browser = await launch({ webgpu: false, flags: [`${flag}=WebMachineLearningNeuralNetwork`] });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(server.url);
  return page;
}

// As text, so that the test runner leaves its import alone.
const failureOf = (page, engine) =>
  page.evaluate(`import('/dist/index.js')
    .then(({ createDenoiser }) => createDenoiser({ engine: '${engine}' }))
    .then(() => undefined, ({ name, code, message }) => ({ name, code, message }))`);

test('is loaded only when asked for, and refuses without navigator.ml', async () => {
  const page = await pageWith('--disable-features');
  expect(await failureOf(page, 'auto')).toBeUndefined();
  await page.evaluate(`import('/dist/oidn-web/index.js').then(() => undefined)`);
  expect(server.requests.filter((path) => /webnn\/(?!scope)|webnn\.wasm/.test(path))).toEqual([]);
  expect(await failureOf(page, 'webnn')).toEqual({
    name: 'DenoiseError',
    code: 'unsupported',
    message: 'WebNN is not available here: there is no navigator.ml',
  });
});

test("has the stand-in's methods, and refuses without a back end", async ({ skip }) => {
  const page = await pageWith('--enable-features');
  const methodsOf = (name, globals = globalThis) =>
    Object.entries(Object.getOwnPropertyDescriptors(globals[name].prototype))
      .filter(([key]) => key !== 'constructor')
      .map(([key, { value }]) => `${key}/${value?.length}`);
  for (const name of ['MLContext', 'MLGraphBuilder', 'MLGraph', 'MLTensor'])
    expect(await page.evaluate(methodsOf, name)).toEqual(expect.arrayContaining(methodsOf(name, standIn)));

  const hasBackEnd = await page.evaluate(
    `navigator.ml.createContext({ deviceType: 'gpu' }).then(() => true, () => false)`,
  );
  skip(hasBackEnd, 'this Chromium has a back end');
  expect(await failureOf(page, 'webnn')).toMatchObject({
    code: 'unsupported',
    message: expect.stringMatching(/^WebNN gave no context: .*not supported/),
  });
});
