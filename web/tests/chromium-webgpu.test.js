import { afterAll, beforeAll, expect, test } from 'vitest';
import { testCalls, testDeviceLoss } from './support/calls.js';
import { chromiumHost } from './support/hosts.js';
import { testPage } from './support/page.js';
import { testPixels } from './support/pixels.js';

let host;
beforeAll(async () => (host = await chromiumHost('webgpu')));
afterAll(() => host.close());

testPixels(() => host, ['array', 'buffer', 'texture']);

test('has loaded nothing of the WebAssembly engine', async () => {
  expect(await host.run(({ shared }) => shared.info.engine)).toBe('webgpu');
  expect(host.server.requests).toContain('/assets/core.wasm');
  expect(host.server.requests.filter((path) => /\/wasm\/|cpu/.test(path))).toEqual([]);
});

testCalls(() => host);
testPage(() => host);
testDeviceLoss(() => host);
