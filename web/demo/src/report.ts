// The figures beside and below the picture.
import type { Denoiser, LayerTime } from 'unspeckle';

import { element, setText, type Drawn } from './page.js';

const INTERVAL_MS = 500; // between updates, so that they can be read

function figure(milliseconds: number): string {
  return milliseconds.toFixed(milliseconds < 1 ? 2 : milliseconds < 100 ? 1 : 0);
}

function showLayers(layers: LayerTime[]): void {
  const list = element('layers', HTMLElement);
  const longest = Math.max(...layers.map((layer) => layer.milliseconds), Number.MIN_VALUE);
  const bars = layers.map(({ name, milliseconds }) => {
    const bar = Object.assign(document.createElement('li'), { title: name });
    const time = Object.assign(document.createElement('output'), { value: figure(milliseconds) });
    bar.style.setProperty('--share', String(milliseconds / longest));
    const label = document.createElement('span');
    label.textContent = name.replace('_conv', ' ').replace('exposure', 'expose');
    bar.append(time, document.createElement('div'), label);
    return bar;
  });
  list.replaceChildren(...bars);
}

export class Report {
  #times: number[] = [];
  #shownAt = -Infinity;
  #canProfile = false;

  restart(denoiser: Denoiser): void {
    const { engine, device } = denoiser.info;
    this.#times = [];
    this.#shownAt = -Infinity;
    this.#canProfile = engine === 'wasm' || device?.features.has('timestamp-query') === true;
    setText('profile-note', this.#canProfile ? 'milliseconds' : 'this GPU has no timestamp queries');
    showLayers([]);
  }

  /** Timing the layers slows a run down, so only one frame in an interval does it. */
  wantsProfile(): boolean {
    return this.#canProfile && this.#isDue();
  }

  show({ lastRun, info }: Denoiser, { width, height, noisyLabel }: Drawn): void {
    setText('noisy-label', noisyLabel);
    if (!lastRun) return;
    this.#times.push(lastRun.milliseconds);
    if (this.#canProfile ? !lastRun.layers : !this.#isDue()) return;

    const median = this.#times.sort((a, b) => a - b)[(this.#times.length - 1) >> 1] ?? 0;
    setText('denoise-ms', figure(median));
    setText('size', `${width} × ${height} pixels`);
    setText('model', lastRun.model);
    setText('hardware', info.description);
    showLayers(lastRun.layers ?? []);
    this.#times = [];
    this.#shownAt = performance.now();
  }

  #isDue(): boolean {
    return performance.now() - this.#shownAt >= INTERVAL_MS;
  }
}
