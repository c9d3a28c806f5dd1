// The page's choices. The URL can preset each, as in ?quality=high&samples=1, and the size: ?size=1280x800.
import type { EngineName, Precision, Quality } from 'unspeckle';

import { element } from './page.js';

export interface Settings {
  view: 'live' | 'stills';
  quality: Quality;
  engine: EngineName;
  precision: Precision;
  samples: string;
  motion: 'moving' | 'still' | 'converging';
}

const LONGEST_SIDE = 2560;
const form = element('settings', HTMLFormElement);
const query = new URLSearchParams(location.search);

function choices(name: string): HTMLInputElement[] {
  return [...form.elements].filter((input) => input instanceof HTMLInputElement).filter((input) => input.name === name);
}

export function choose(name: string, value: string): void {
  for (const input of choices(name)) if (input.value === value && !input.disabled) input.checked = true;
}

/** Greys a choice out, and moves away from it, if there is a reason. */
function rule(name: keyof Settings, value: string, reason: string | false): void {
  const all = choices(name);
  for (const input of all.filter((choice) => choice.value === value)) {
    input.disabled = reason !== false;
    input.title = reason || '';
    if (input.disabled && input.checked) choose(name, all.find((other) => !other.disabled)?.value ?? '');
  }
}

function current(): Settings {
  return Object.fromEntries(new FormData(form)) as unknown as Settings;
}

/** The choices, kept to what the device can do. */
export function readSettings(device: GPUDevice | undefined): Settings {
  rule('view', 'live', !device && 'Needs WebGPU');
  rule('engine', 'webgpu', !device && 'This browser offers no WebGPU');
  const hasHalves = current().engine === 'webgpu' && device?.features.has('shader-f16');
  rule('precision', 'fp16', !hasHalves && 'Needs WebGPU with the feature shader-f16');
  return current();
}

export function sceneSize(): { width: number; height: number } {
  const sides = /^(\d+)[x×](\d+)$/i.exec(query.get('size')?.trim() ?? '1024x640')?.slice(1) ?? [];
  const [width = 0, height = 0] = sides.map(Number);
  if (Math.min(width, height) < 1 || Math.max(width, height) > LONGEST_SIDE) {
    throw new Error(`The size must be like 1280x800, with sides from 1 to ${LONGEST_SIDE}.`);
  }
  return { width, height };
}

if (matchMedia('(prefers-reduced-motion)').matches) choose('motion', 'still');
for (const [name, value] of query) choose(name, value);
