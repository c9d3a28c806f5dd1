import { createDenoiser, type Denoiser, type DenoiserOptions } from 'unspeckle';

import { LiveView } from './live.js';
import { element, showError, showStatus, type View } from './page.js';
import { Report } from './report.js';
import { readSettings, sceneSize, type Settings } from './settings.js';
import { StillsView } from './stills.js';

async function requestDevice(): Promise<GPUDevice | undefined> {
  if (!('gpu' in navigator)) return undefined;
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: 'high-performance' });
  const useful = ['shader-f16', 'timestamp-query', 'subgroups', 'chromium-experimental-subgroup-matrix'];
  const requiredFeatures = useful.filter((name) => adapter?.features.has(name)) as GPUFeatureName[];
  return adapter?.requestDevice({ requiredFeatures });
}

function optionsFor({ view, engine, quality, precision }: Settings): DenoiserOptions {
  // The tracer's guides have no noise, which lets high quality use the large model.
  const cleanGuides = view === 'live' && quality === 'high';
  // The live view has nothing to draw until a frame is denoised, so it needs no slices.
  return { engine, quality, precision, cleanGuides, budgetMs: view === 'live' ? Infinity : undefined };
}

async function run(): Promise<never> {
  const device = await requestDevice();
  element('notice', HTMLElement).hidden = device !== undefined;
  const stills = new StillsView();
  const live = device && new LiveView(device, sceneSize());
  const report = new Report();

  let current: { key: string; denoiser: Denoiser } | undefined;
  async function denoiserFor(settings: Settings): Promise<Denoiser> {
    const options = optionsFor(settings);
    const key = JSON.stringify(options);
    if (current?.key !== key) {
      showStatus('Loading the model…');
      current?.denoiser.dispose();
      current = undefined;
      const denoiser = await createDenoiser({ ...options, device: options.engine === 'webgpu' ? device : undefined });
      current = { key, denoiser };
    }
    return current.denoiser;
  }

  // One frame at a time, so a change of settings never meets a denoise in flight.
  let drawnWith = '';
  let hasFailed = false;
  for (;;) {
    await new Promise(requestAnimationFrame);
    const settings = readSettings(device);
    const view: View = settings.view === 'live' && live ? live : stills;
    const isNew = drawnWith !== JSON.stringify(settings);
    // A failure would only repeat itself in a moving scene.
    const hasChanged = view.takeChange(settings) && !(hasFailed && view === live);
    if (!isNew && !hasChanged) continue;
    drawnWith = JSON.stringify(settings);
    document.body.dataset.view = settings.view;
    try {
      const denoiser = await denoiserFor(settings);
      await view.prepare(denoiser);
      if (isNew || view === stills) report.restart(denoiser);
      report.show(denoiser, await view.draw(denoiser, settings, report.wantsProfile()));
      showStatus('');
      hasFailed = false;
    } catch (error) {
      showError(error);
      hasFailed = true;
    }
  }
}

const split = element('split', HTMLInputElement);
split.addEventListener('input', () => {
  element('stage', HTMLElement).style.setProperty('--split', `${split.value}%`);
});

run().catch(showError);
