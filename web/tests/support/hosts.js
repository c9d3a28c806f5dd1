// Places to run a test's steps in. `run(steps, argument)` calls steps({ createDenoiser, kit, device, make }, argument)
// there, so steps can use nothing from around them. `make` creates a denoiser for the host's engine with a small model of OIDN's.
import { launch, serve } from './browser.js';

async function setUp([entry, kitPath, engine], device) {
  const [{ createDenoiser }, kit] = await Promise.all([entry, kitPath].map(globalThis.load));
  const own = device?.readPixels ? { context: device } : { device };
  const make = (options) =>
    createDenoiser({ engine, ...own, network: 'oidn', quality: 'fast', threads: 2, onFinding() {}, ...options });
  const shared = await make();
  return { createDenoiser, kit, device, make, shared };
}

export async function nodeHost(engine) {
  const device = engine === 'webgpu' ? await (await import('./dawn.js')).dawnDevice() : undefined;
  globalThis.load = (path) => import(path);
  const context = await setUp(['unspeckle', './kit.js', engine], device);
  const server = await serve();
  return {
    server,
    run: (steps, argument) => steps(context, argument),
    close: () => {
      context.shared.dispose();
      device?.destroy();
      server.close();
    },
  };
}

async function startWorker(page) {
  const started = page.waitForEvent('worker');
  await page.evaluate(() => void (globalThis.worker = new Worker('/tests/support/kit.js', { type: 'module' })));
  return started;
}

/**
 * For 'wasm' it has no WebGPU, so 'auto' must find its own way. For 'webgl2' the device is a context. The place is
 * 'page' or 'worker'.
 */
export async function chromiumHost(engine, place) {
  const [server, browser] = await Promise.all([serve(), launch({ webgpu: engine === 'webgpu' })]);
  const page = await browser.newPage();
  const errors = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => /GL_INVALID|WebGL: INVALID/.test(message.text()) && errors.push(message.text()));
  await page.goto(server.url);
  const realm = place === 'worker' ? await startWorker(page) : page;
  const context = await realm.evaluateHandle(`(async () => {
    globalThis.load = (path) => import(path);
    const adapter = ${engine === 'webgpu'} ? await navigator.gpu.requestAdapter() : undefined;
    const device = await adapter?.requestDevice({ requiredFeatures: ['timestamp-query'] });
    device?.addEventListener('uncapturederror', ({ error }) => reportError(new Error(error.message)));
    const context = ${engine === 'webgl2'} ? new OffscreenCanvas(1, 1).getContext('webgl2') : undefined;
    return (${setUp})(['/dist/index.js', '/tests/support/kit.js', 'auto'], device ?? context);
  })()`);
  return {
    server,
    /** Any error in the page or of WebGL fails it, but for those that are `expected`. */
    run: async (steps, argument, expected) => {
      const result = await context.evaluate(steps, argument);
      const unexpected = errors.splice(0).filter((error) => !expected?.test(error));
      if (unexpected.length > 0) throw new Error(`uncaught in the page: ${unexpected.join('; ')}`);
      return result;
    },
    close: async () => {
      await browser.close();
      server.close();
    },
  };
}
