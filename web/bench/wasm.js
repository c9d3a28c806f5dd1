// WebAssembly on one thread in Chromium, beside native OIDN on one thread. The two take turns.
// Usage: node bench/wasm.js PATH/TO/libOpenImageDenoise.so.2 [WIDTHxHEIGHT] [ROUNDS] [fast,default,small,base,large]
// Our networks, the first two, are held against OIDN's base.
import { execFileSync } from 'node:child_process';
import { launch, serve } from '../tests/support/browser.js';
import { scene } from '../tests/support/kit.js';
import { COMMAND, nativeDenoise, psnr } from '../tests/support/native.js';

const [peer, size = '960x540', rounds = '5', models = 'fast,default,small,base,large'] = process.argv.slice(2);
const [width, height] = size.split('x').map(Number);
const OPTIONS = {
  fast: { network: 'unspeckle', quality: 'fast' },
  default: { network: 'unspeckle', quality: 'balanced' },
  small: { network: 'oidn', quality: 'fast' },
  base: { network: 'oidn', quality: 'balanced' },
  large: { network: 'oidn', quality: 'high', cleanGuides: true },
};
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function peerMilliseconds(model) {
  const options = [
    '--device',
    'cpu',
    '--threads',
    '1',
    '--runs',
    '1',
    '--size',
    size,
    '--models',
    model,
    '--peer',
    peer,
  ];
  return (
    1000 * JSON.parse(execFileSync(COMMAND, ['bench', '--json', '--quiet', ...options])).models[0].peer.median_seconds
  );
}

const [server, browser] = await Promise.all([serve(), launch({ webgpu: false })]);
try {
  const page = await browser.newPage();
  await page.goto(server.url);
  for (const model of models.split(',')) {
    const { network, quality, cleanGuides } = OPTIONS[model];
    const session = await page.evaluateHandle(
      async ([options, width, height]) => {
        const [{ createDenoiser }, kit] = await Promise.all([
          import('/dist/index.js'),
          import('/tests/support/kit.js'),
        ]);
        const denoiser = await createDenoiser({ engine: 'wasm', threads: 1, ...options });
        const images = kit.scene(width, height);
        return { denoiser, images, first: await denoiser.denoise(images) };
      },
      [OPTIONS[model], width, height],
    );
    const native = await nativeDenoise(
      scene(width, height),
      '--network',
      network,
      '--quality',
      quality,
      ...(cleanGuides ? ['--clean-guides'] : []),
    );
    const agreement = psnr(await session.evaluate(({ first }) => first.data), native);
    if (!(agreement >= 100)) throw new Error(`${model}: only ${agreement} dB against the native result`);

    const [ours, theirs] = [[], []];
    for (let round = 0; round < Number(rounds); round++) {
      theirs.push(peerMilliseconds(network === 'oidn' ? model : 'base'));
      ours.push(
        await session.evaluate(async ({ denoiser, images }) => {
          const start = performance.now();
          await denoiser.denoise(images);
          return performance.now() - start;
        }),
      );
    }
    const description = await session.evaluate(({ denoiser }) => (denoiser.dispose(), denoiser.info.description));
    console.log(
      `${model}, ${size}, ${description}: ${median(ours).toFixed(0)} ms, OIDN ${median(theirs).toFixed(0)} ms: ` +
        `${(median(theirs) / median(ours)).toFixed(2)} times its speed, ${agreement.toFixed(0)} dB against native`,
    );
  }
} finally {
  await browser.close();
  server.close();
}
