// The WebGL2 engine beside the same network on TensorFlow.js's WebGL back end, in one Chromium. They take turns.
// Usage: npm install --no-package-lock --prefix bench/tfjs && node bench/webgl.js [WIDTHxHEIGHT] [ROUNDS] [small,base]
//
// Both use floats, and start and end on the GPU. The images are display-encoded, so the peer needs no curve and no
// exposure. It has three ways to convolve, and is credited with its fastest.
import { launch, serve } from '../tests/support/browser.js';
import { scene } from '../tests/support/kit.js';
import { nativeDenoise, psnr } from '../tests/support/native.js';

const [size = '128x96', rounds = '3', models = 'small,base'] = process.argv.slice(2);
const [width, height] = size.split('x').map(Number);
if (!(width > 0 && height > 0 && width % 16 === 0 && height % 16 === 0))
  throw new Error('the sides must be multiples of 16');
const MODELS = { small: ['fast', 'rt_ldr_alb_nrm_small'], base: ['balanced', 'rt_ldr_alb_nrm'] };
const PEER_MODES = {
  im2col: { WEBGL_CONV_IM2COL: true, WEBGL_EXP_CONV: false },
  direct: { WEBGL_CONV_IM2COL: false, WEBGL_EXP_CONV: false },
  packed: { WEBGL_CONV_IM2COL: false, WEBGL_EXP_CONV: true },
};
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

// In the page. Each contender has `run`, which waits for the GPU, and `read`, which gives the last result as RGBA.
async function contenders([quality, name, width, height, peerModes]) {
  const [{ createDenoiser }, kit, { readWeights, unet }] = await Promise.all(
    ['/dist/index.js', '/tests/support/kit.js', '/bench/tfjs/unet.js'].map((path) => import(path)),
  );
  const { tf } = globalThis;
  const images = kit.scene(width, height);
  const context = kit.newContext();
  const denoiser = await createDenoiser({ context, network: 'oidn', quality, precision: 'fp32', budgetMs: Infinity });
  const textures = kit.mapImages({ ...images, output: images.color }, (image) => kit.toGlTexture(context, image));
  const all = {
    unspeckle: {
      run: () => denoiser.denoise({ ...textures, kind: 'srgb' }),
      read: () => kit.readGlTexture(context, textures.output),
      description: denoiser.info.description,
    },
  };

  await tf.setBackend('webgl');
  const weights = readWeights(await (await fetch(`/assets/weights/${name}.tza`)).arrayBuffer());
  const rgb = kit.mapImages(images, (image) => tf.tensor(kit.withoutAlpha(image).data, [1, height, width, 3]));
  const input = tf.clipByValue(tf.concat([rgb.color, rgb.albedo, tf.add(tf.mul(rgb.normal, 0.5), 0.5)], 3), 0, 1);
  for (const [mode, flags] of Object.entries(peerModes)) {
    let result;
    all[`tfjs ${mode}`] = {
      run: () => {
        for (const [flag, value] of Object.entries(flags)) tf.env().set(flag, value);
        result?.dispose();
        result = unet(weights, input);
        return tf.backend().gpgpu.createAndWaitForFence();
      },
      read: () => tf.concat([tf.minimum(result, 1), tf.ones([1, height, width, 1])], 3).data(),
    };
  }
  return all;
}

const [server, browser] = await Promise.all([serve(), launch({ webgpu: false })]);
try {
  const devtools = await browser.newBrowserCDPSession();
  const cpuSeconds = async () =>
    (await devtools.send('SystemInfo.getProcessInfo')).processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);

  for (const model of models.split(',')) {
    const [quality, name] = MODELS[model];
    const page = await browser.newPage();
    await page.goto(server.url);
    for (const part of ['core', 'backend-webgl'])
      await page.addScriptTag({ url: `/bench/tfjs/node_modules/@tensorflow/tfjs-${part}/dist/tf-${part}.min.js` });
    const all = await page.evaluateHandle(contenders, [quality, name, width, height, PEER_MODES]);
    const turn = async (who) => {
      const [start, startCpu] = [performance.now(), await cpuSeconds()];
      await all.evaluate(async (all, who) => void (await all[who].run()), who);
      return { wall: (performance.now() - start) / 1000, cpu: (await cpuSeconds()) - startCpu };
    };

    const expected = await nativeDenoise(scene(width, height), '--quality', quality, '--kind', 'srgb');
    const results = [];
    for (const who of await all.evaluate((all) => Object.keys(all))) {
      const first = await turn(who);
      const agreement = psnr(await all.evaluate((all, who) => all[who].read(), who), expected, { hdr: false });
      if (agreement >= 100) results.push({ who, first, agreement, turns: [] });
      else if (who === 'unspeckle') throw new Error(`${model}: only ${agreement} dB against the native result`);
      else console.log(`${who} is left out: only ${agreement.toFixed(0)} dB against the native result`);
    }
    for (let round = 0; round < Number(rounds); round++)
      for (const { who, turns } of results) turns.push(await turn(who));

    console.log(`${model}, ${size}, ${await all.evaluate((all) => all.unspeckle.description)}`);
    for (const result of results) {
      for (const clock of ['wall', 'cpu']) result[clock] = median(result.turns.map((turn) => turn[clock]));
      const { who, wall, cpu, first, agreement } = result;
      console.log(
        `  ${who}: ${wall.toFixed(3)} s, ${cpu.toFixed(2)} s of CPU; ` +
          `the first run ${first.cpu.toFixed(2)} s of CPU; ${agreement.toFixed(0)} dB against native`,
      );
    }
    const [ours, ...peers] = results;
    const ratio = (clock) => (Math.min(...peers.map((peer) => peer[clock])) / ours[clock]).toFixed(2);
    console.log(`  ${ratio('wall')} times the peer's speed by the clock, and ${ratio('cpu')} by CPU time`);
    await page.close();
  }
} finally {
  await browser.close();
  server.close();
}
