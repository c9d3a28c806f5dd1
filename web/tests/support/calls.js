// How calls must behave on every engine, wherever it runs.
import { expect, test } from 'vitest';
import { psnr, reference } from './native.js';
import * as kit from './kit.js';

// Tall enough for several bands to finish rows.
const TALL = [5, 300];

export function testCalls(host) {
  test('reports finished rows, which are already in the output', async () => {
    const { reports, result } = await host().run(async ({ kit, make }, size) => {
      const denoiser = await make({ budgetMs: 0.001 });
      const reports = [];
      const onProgress = ({ fraction, rows, output }) =>
        reports.push({ fraction, rows, finished: output.data.slice(0, 4 * rows * output.width) });
      const { data } = await denoiser.denoise({ ...kit.scene(...size), onProgress });
      denoiser.dispose();
      return { reports, result: data };
    }, TALL);
    expect(psnr(result, await reference(kit.scene(...TALL)))).toBeGreaterThanOrEqual(100);
    expect(reports.some(({ rows }) => rows > 0 && rows < TALL[1])).toBe(true);
    for (const { finished } of reports) expect(finished).toEqual(result.slice(0, finished.length));
    const fractions = reports.map(({ fraction }) => fraction);
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(fractions.indexOf(1)).toBe(reports.length - 1);
    expect(reports.at(-1).rows).toBe(TALL[1]);
  });

  test('cancels before, in the queue and in mid-run, and then still works', async () => {
    const outcome = await host().run(async ({ kit, make }, size) => {
      const denoiser = await make({ budgetMs: 0.001 });
      const images = kit.scene(...size);
      const [running, queued] = [new AbortController(), new AbortController()];
      let reports = 0;
      const onProgress = () => (reports++, running.abort(new RangeError('enough')));
      const calls = [
        denoiser.denoise({ ...images, signal: AbortSignal.abort() }),
        denoiser.denoise({ ...images, signal: running.signal, onProgress }),
        denoiser.denoise({ ...images, signal: queued.signal, onProgress }),
      ];
      queued.abort();
      const failures = await Promise.all(calls.map(kit.failure));
      const { data } = await denoiser.denoise(kit.scene(9, 9));
      denoiser.dispose();
      return { names: failures.map(({ name }) => name), reports, data };
    }, TALL);
    expect(outcome).toMatchObject({ names: ['AbortError', 'RangeError', 'AbortError'], reports: 1 });
    expect(psnr(outcome.data, await reference(kit.scene(9, 9)))).toBeGreaterThanOrEqual(100);
  });

  test('queues overlapping calls, past one that fails', async () => {
    const { order, results } = await host().run(async ({ kit, shared }) => {
      const order = [];
      const [small, large] = [kit.scene(7, 9), kit.scene(20, 17)];
      const throwing = { ...small, onProgress: () => JSON.parse('') };
      const calls = [large, throwing, small, large].map((request, i) =>
        shared.denoise(request).then(
          ({ data }) => (order.push(i), data),
          ({ name }) => (order.push(i), name),
        ),
      );
      return { results: await Promise.all(calls), order };
    });
    expect(order).toEqual([0, 1, 2, 3]);
    expect(results[1]).toBe('SyntaxError');
    expect(psnr(results[2], await reference(kit.scene(7, 9)))).toBeGreaterThanOrEqual(100);
    expect(results[3]).toEqual(results[0]);
  });

  test('times each layer', async () => {
    const run = await host().run(async ({ kit, shared }) => {
      await shared.denoise({ ...kit.scene(32, 32), profile: true });
      return shared.lastRun;
    });
    expect(run.model).toBe('rt_hdr_alb_nrm_small');
    const names = run.layers.map(({ name }) => name);
    expect(names.slice(0, 3)).toEqual(['exposure', 'encode', 'enc_conv0']);
    expect(names.slice(-3)).toEqual(['dec_conv0', 'decode', 'copies']);
    const total = run.layers.reduce((sum, layer) => sum + layer.milliseconds, 0);
    expect(total).toBeGreaterThan(0);
    expect(total).toBeLessThanOrEqual(run.milliseconds);
  });

  test.each(['idle', 'loading', 'running'])('holds nothing after dispose() while %s', async (moment) => {
    const outcome = await host().run(
      async ({ kit, make }, [moment, size]) => {
        const denoiser = await make({ budgetMs: 0.001 });
        const onProgress = () => moment === 'running' && denoiser.dispose();
        const request = { ...kit.scene(...(moment === 'idle' ? [9, 9] : size)), profile: true, onProgress };
        const calls = Promise.all([1, 2].map(() => kit.failure(denoiser.denoise(request))));
        if (moment === 'loading') while (denoiser.resources.live === 0) await new Promise((next) => setTimeout(next));
        else await calls;
        denoiser.dispose();
        denoiser.dispose();
        const late = await kit.failure(denoiser.denoise(request));
        return { codes: [...(await calls), late].map((failure) => failure.code ?? failure), ...denoiser.resources };
      },
      [moment, TALL],
    );
    const pending = moment === 'idle' ? 'no failure' : 'disposed';
    expect(outcome).toMatchObject({
      codes: [pending, pending, 'disposed'],
      live: 0,
      bytes: 0,
      destroyed: outcome.created,
    });
    expect(outcome.created).toBeGreaterThan(0);
  });

  test('fetches only the model that it needs, from a base URL, and names a 404', async () => {
    const { server } = host();
    server.requests.length = 0;
    const failure = await host().run(async ({ kit, make }, url) => {
      const denoisers = await Promise.all(
        ['assets/weights', 'nowhere/'].map((folder) => make({ weights: url + folder })),
      );
      await denoisers[0].prepare({ albedo: true, normal: true });
      await denoisers[0].denoise(kit.scene(4, 4));
      const failure = await kit.failure(denoisers[1].denoise({ color: kit.scene(4, 4).color }));
      for (const denoiser of denoisers) denoiser.dispose();
      return failure;
    }, server.url);
    expect(server.requests.filter((path) => path.endsWith('.tza'))).toEqual([
      '/assets/weights/rt_hdr_alb_nrm_small.tza',
      '/nowhere/rt_hdr_small.tza',
    ]);
    expect(failure).toMatchObject({
      code: 'download',
      message: expect.stringMatching(/nowhere\/rt_hdr_small.tza.*404/),
    });
  });

  test("takes our network from a folder that has it, and else OIDN's", async () => {
    const models = await host().run(async ({ kit, make }, url) => {
      const { fetch } = globalThis;
      // As the server of a single-page site answers.
      const page = (given, ...rest) =>
        /fast\.tza/.test(given) ? Promise.resolve(new Response('<html>')) : fetch(given, ...rest);
      const modelWith = async (options) => {
        const denoiser = await make({ weights: `${url}assets/weights`, ...options });
        const failure = await kit.failure(denoiser.denoise(kit.scene(4, 4)));
        denoiser.dispose();
        return failure.code ?? denoiser.lastRun.model;
      };
      const models = [await modelWith({ network: 'unspeckle' })];
      globalThis.fetch = page;
      try {
        return [...models, await modelWith({ network: 'auto' }), await modelWith({ network: 'unspeckle' })];
      } finally {
        globalThis.fetch = fetch;
      }
    }, host().server.url);
    expect(models).toEqual(['fast', 'rt_hdr_alb_nrm_small', 'bad-model']);
  });

  test('makes passes add up, keeps their alpha, tells of their NaNs, and frees its scratch images', async () => {
    const { color, parts, given, findings, fractions, live } = await host().run(async ({ kit, make }) => {
      const denoiser = await make();
      const images = kit.scene(9, 7);
      const given = [0.3, 0.7].map((share) => ({
        ...images.color,
        data: images.color.data.map((value) => share * value),
      }));
      given[1].data[5] = NaN;
      const passes = given.map((input) => ({ input, output: { ...input, data: new Float32Array(4 * 63) }, sum: 1 }));
      const fractions = [];
      const { data } = await denoiser.denoise({
        ...images,
        passes,
        onProgress: ({ fraction }) => fractions.push(fraction),
      });
      denoiser.dispose();
      const [parts, inputs] = [passes.map(({ output }) => output.data), given.map((image) => image.data)];
      return { color: data, parts, given: inputs, fractions, ...denoiser.lastRun, ...denoiser.resources };
    });
    expect(
      psnr(
        parts[0].map((value, at) => value + parts[1][at]),
        color,
      ),
    ).toBeGreaterThan(120);
    for (const i of [0, 1]) expect(kit.channel(parts[i], 3)).toEqual(kit.channel(given[i], 3));
    expect(findings.at(-1)).toMatchObject({ kind: 'mended-values', input: 'pass', pass: 1, nanValues: 1 });
    expect(fractions).toEqual(fractions.toSorted((a, b) => a - b));
    expect(fractions.indexOf(1)).toBe(fractions.length - 1);
    expect(live).toBe(0);
  });

  test('takes weights as bytes, and says which images they want', async () => {
    const { data, model, failure } = await host().run(async ({ kit, make }, url) => {
      const weights = await (await fetch(`${url}assets/weights/rt_hdr_calb_cnrm_small.tza`)).arrayBuffer();
      const denoiser = await make({ weights });
      const failure = await kit.failure(denoiser.denoise({ color: kit.scene(9, 9).color }));
      const { data } = await denoiser.denoise(kit.scene(9, 9));
      denoiser.dispose();
      return { data, model: denoiser.lastRun.model, failure };
    }, host().server.url);
    expect(model).toBe('custom');
    expect(psnr(data, await reference(kit.scene(9, 9), '--clean-guides'))).toBeGreaterThanOrEqual(100);
    expect(failure.message).toBe(
      'the weights take color, albedo and normal (9 channels), but were given color alone (3 channels)',
    );
  });
}

/** It destroys the host's device, so it comes last. */
export function testDeviceLoss(host) {
  test('rejects with the cause when the device is lost', async () => {
    const { failures, live } = await host().run(async ({ kit, device, make }, size) => {
      const denoiser = await make({ budgetMs: 0.001 });
      const images = kit.mapImages(kit.scene(...size), (image) => kit.toBuffer(device, image));
      const calls = [{ ...images, onProgress: () => device.destroy() }, kit.scene(4, 4), { color: images.color }];
      const failures = await Promise.all(calls.map((request) => kit.failure(denoiser.denoise(request))));
      denoiser.dispose();
      return { failures, live: denoiser.resources.live };
    }, TALL);
    for (const failure of failures)
      expect(failure).toMatchObject({ code: 'device', message: expect.stringMatching(/device was lost/) });
    expect(live).toBe(0);
  });
}

/** For a browser. */
export function testHiddenTab(host) {
  test('needs no animation frames or timers, which a hidden tab withholds', async () => {
    const slices = await host().run(async ({ kit, make }) => {
      const { requestAnimationFrame, setTimeout, setInterval } = globalThis;
      Object.assign(globalThis, { requestAnimationFrame: undefined, setTimeout: undefined, setInterval: undefined });
      if (globalThis.document) Object.defineProperty(document, 'hidden', { value: true, configurable: true });
      try {
        const denoiser = await make({ budgetMs: 0.001 });
        await denoiser.denoise(kit.scene(5, 70));
        denoiser.dispose();
        return denoiser.lastRun.slices;
      } finally {
        Object.assign(globalThis, { requestAnimationFrame, setTimeout, setInterval });
        delete globalThis.document?.hidden;
      }
    });
    expect(slices).toBeGreaterThan(1);
  });
}
