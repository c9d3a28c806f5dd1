import { afterAll, beforeAll, expect, test } from 'vitest';
import { testCalls } from './support/calls.js';
import { chromiumHost } from './support/hosts.js';
import { testPage } from './support/page.js';
import { testPixels } from './support/pixels.js';

let host;
beforeAll(async () => (host = await chromiumHost('wasm')));
afterAll(() => host.close());

test('turns to relaxed SIMD without WebGPU, and without isolation', async () => {
  const state = await host.run(async ({ kit, shared, make }) => ({
    ...shared.info,
    isolated: crossOriginIsolated,
    demanded: await kit.failure(make({ engine: 'webgpu' })),
  }));
  expect(state).toMatchObject({ engine: 'wasm', description: 'relaxed SIMD, 2 workers', isolated: false });
  expect(state.demanded.code).toBe('unsupported');
});

testPixels(() => host, ['array']);
testCalls(() => host);
testPage(() => host);
