// The package as its users get it.
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { build, createServer } from 'vite';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { launch, serve, WEB } from './support/browser.js';
import { scene } from './support/kit.js';
import { nativeDenoise, psnr } from './support/native.js';

const run = async (cwd, command, ...options) => (await promisify(execFile)(command, options, { cwd })).stdout;
const { color } = scene(12, 10);

// It never calls dispose(), and Node must exit all the same.
const PROGRAM = `import { createDenoiser } from 'unspeckle';
  const denoiser = await createDenoiser();
  const { data } = await denoiser.denoise({ color: { data: Float32Array.of(${color.data}), width: 12, height: 10 } });
  console.log(JSON.stringify([...data]));`;

let folder, project, browser, expected;

async function install(name, source) {
  const root = join(folder, name);
  await mkdir(root);
  await writeFile(join(root, 'package.json'), '{ "type": "module" }');
  await writeFile(join(root, 'main.js'), PROGRAM);
  await writeFile(join(root, 'index.html'), '<script type="module" src="/main.js"></script>');
  await run(root, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source);
  return root;
}

async function resultOf(url) {
  const page = await browser.newPage();
  const printed = new Promise((resolve, reject) => {
    page.on('console', (message) => message.text().startsWith('[0') && resolve(JSON.parse(message.text())));
    page.on('pageerror', reject);
  });
  await page.goto(url);
  return printed.finally(() => page.close());
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'unspeckle-'));
  const packed = await run(WEB, 'npm', 'pack', '--ignore-scripts', '--pack-destination', folder);
  project = await install('empty project', join(folder, packed.trim().split('\n').at(-1)));
  [browser, expected] = await Promise.all([launch({ webgpu: false }), nativeDenoise({ color }, '--network', 'auto')]);
});

afterAll(async () => {
  await browser?.close();
  await rm(folder, { recursive: true });
});

test('denoises in a plain Node project', async () => {
  expect(psnr(JSON.parse(await run(project, 'node', 'main.js')), expected)).toBeGreaterThanOrEqual(100);
});

test("denoises in Vite's development server", async () => {
  const server = await createServer({ root: project, logLevel: 'warn', server: { host: '127.0.0.1', port: 0 } });
  onTestFinished(() => server.close());
  await server.listen();
  expect(psnr(await resultOf(server.resolvedUrls.local[0]), expected)).toBeGreaterThanOrEqual(100);
});

test("denoises in Vite's build, whose WebGPU path is at most 130 KB", async ({ annotate }) => {
  await build({ root: project, logLevel: 'warn' });
  const server = await serve(join(project, 'dist'));
  onTestFinished(server.close);
  expect(psnr(await resultOf(`${server.url}index.html`), expected)).toBeGreaterThanOrEqual(100);

  // With WebGPU, a page fetches no more after the core. What it shares with WebGL2 is in a script of its own.
  const paths = server.requests.filter((path) => path.startsWith('/assets/'));
  paths.length = 1 + paths.findIndex((path) => /core-.*wasm/.test(path));
  expect(paths.length).toBeGreaterThan(1);
  const files = await Promise.all(paths.map((path) => readFile(join(project, 'dist', path))));
  const sizes = files.map((file) => gzipSync(file).length);
  await annotate(`gzipped bytes: ${sizes.join(' + ')}`);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(130_000);
});

test('has types that follow the images', async () => {
  await writeFile(
    join(project, 'typed.ts'),
    `import { createDenoiser } from 'unspeckle';
     declare const texture: GPUTexture, buffer: GPUBuffer, gl: WebGL2RenderingContext;
     const denoiser = await createDenoiser({ quality: 'fast' });
     const pixels: ImageData = await denoiser.denoise({ color: new ImageData(1, 1) });
     const floats: Float32Array = (await denoiser.denoise({ color: { data: new Float32Array(3), width: 1, height: 1 } })).data;
     const own: GPUTexture = await denoiser.denoise({ color: { data: buffer, width: 1, height: 1 }, output: texture });
     const halves: Float16Array = (await denoiser.denoise({ color: { data: new Float16Array(3), width: 1, height: 1 } })).data;
     const drawn: WebGLTexture = (await denoiser.denoise({ color: { data: gl.createTexture(), width: 1, height: 1 } })).data;
     // @ts-expect-error
     await denoiser.denoise({ color: { data: [0, 0, 0], width: 1, height: 1 } });
     // @ts-expect-error
     const wrong: ImageData = await denoiser.denoise({ color: texture });`,
  );
  const options = '--noEmit --strict --skipLibCheck --target esnext --module nodenext typed.ts'.split(' ');
  expect(await run(project, join(WEB, 'node_modules/.bin/tsc'), ...options).catch(({ stdout }) => stdout)).toBe('');
});

test("agrees with the repository's manifest for git installs", async () => {
  const [root, own] = await Promise.all(['..', '.'].map((place) => readFile(join(WEB, place, 'package.json'), 'utf8')));
  const { name, version, exports, dependencies } = JSON.parse(root.replaceAll('./web/', './'));
  const { exports: ownExports, ...rest } = JSON.parse(own);
  expect(rest).toMatchObject({ name, version, dependencies });
  expect(exports).toEqual(ownExports);
});

// It builds the last commit from nothing, which takes minutes.
test.skipIf(!process.env.UNSPECKLE_TEST_GIT)('installs from a git URL', { timeout: 1_800_000 }, async () => {
  const commit = (await run(WEB, 'git', 'rev-parse', 'HEAD')).trim();
  const root = await install('from git', `git+${pathToFileURL(join(WEB, '..'))}#${commit}`);
  expect(psnr(JSON.parse(await run(root, 'node', 'main.js')), expected)).toBeGreaterThanOrEqual(100);
});
