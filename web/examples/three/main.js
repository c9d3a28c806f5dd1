// Denoises three-gpu-pathtracer's picture on the renderer's own context, while the tracer goes on.
// The URL may say ?width=960&height=600&samples=256. With &mis=off, the tracer's shader compiles far sooner.
import * as THREE from 'three';
import { WebGLPathTracer } from 'three-gpu-pathtracer';
import { OrbitControls } from 'three/addons/controls/OrbitControls.js';
import { FullScreenQuad } from 'three/addons/postprocessing/Pass.js';
import { createDenoiser } from 'unspeckle';
import { Guides } from './guides.js';
import { makeScene } from './scene.js';

const query = new URLSearchParams(location.search);
const [width, height, lastSample] = Object.entries({ width: 960, height: 600, samples: 256 }).map(
  ([name, usual]) => Math.max(parseInt(query.get(name)), 1) || usual,
);
const [canvas, toggle, status] = ['canvas', 'input', 'output'].map((tag) => document.querySelector(tag));

const renderer = new THREE.WebGLRenderer({ canvas });
renderer.setSize(width, height);
renderer.toneMapping = THREE.ACESFilmicToneMapping;
const { scene, camera } = makeScene(width / height);
const controls = new OrbitControls(camera, canvas);
controls.target.set(0, 0.7, 0);
controls.update();

const tracer = Object.assign(new WebGLPathTracer(renderer), { renderToCanvas: false, renderDelay: 0, bounces: 4 });
tracer.multipleImportanceSampling = query.get('mis') !== 'off';
tracer.tiles.set(1, 1);
tracer.setScene(scene, camera);
const guides = new Guides(scene, width, height);

const denoiser = await createDenoiser({ context: renderer.getContext(), quality: 'fast' });

/** A render target as the denoiser takes it. */
function imageOf(target) {
  renderer.initRenderTarget(target);
  return { data: renderer.properties.get(target.texture).__webglTexture, width, height };
}

// One is shown while the other is denoised. They are like the tracer's own target, so that it can be copied.
let [shown, working] = [0, 1].map(() => tracer.target.clone());
for (const target of [shown, working]) target.setSize(width, height);
let shownSamples = 0;
let running;

async function denoise({ signal }) {
  const { samples } = tracer;
  if (shownSamples === 0) guides.draw(renderer, camera);
  // A call reads its images over several frames, so it gets a copy of the colour, and works on that in place.
  const color = imageOf(working);
  renderer.copyTextureToTexture(tracer.target.texture, working.texture);
  await denoiser.denoise({
    color,
    albedo: imageOf(guides.albedo),
    normal: imageOf(guides.normal),
    output: color,
    signal,
  });
  [shown, working, shownSamples] = [working, shown, samples];
  status.value = `${samples} samples, denoised in ${denoiser.lastRun.milliseconds.toFixed(0)} ms`;
}

function restart() {
  running?.abort();
  shownSamples = 0;
  tracer.updateCamera();
}
controls.addEventListener('change', restart);

const screen = new FullScreenQuad(new THREE.MeshBasicMaterial());
renderer.setAnimationLoop(() => {
  if (tracer.samples < lastSample) tracer.renderSample();
  if (!running && tracer.samples > shownSamples) {
    denoise((running = new AbortController()))
      .catch((error) => error.name === 'AbortError' || (status.value = error.message))
      .finally(() => (running = undefined));
  }
  screen.material.map = (toggle.checked && shownSamples > 0 ? shown : tracer.target).texture;
  screen.render(renderer);
});
