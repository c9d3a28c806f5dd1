// What all parts of the page share.
import type { Denoiser } from 'unspeckle';

import type { Settings } from './settings.js';

/** The live scene, or the user's images. */
export interface View {
  /** Whether something new to draw has come since the last call. */
  takeChange(settings: Settings): boolean;
  /** Fetches the model that the next draw needs. */
  prepare(denoiser: Denoiser): Promise<void>;
  draw(denoiser: Denoiser, settings: Settings, profile: boolean): Promise<Drawn>;
}

export interface Drawn {
  width: number;
  height: number;
  noisyLabel: string;
}

export function element<Type extends HTMLElement>(id: string, type: new () => Type): Type {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${type.name} '${id}'`);
  return found;
}

export function setText(id: string, text: string): void {
  element(id, HTMLElement).textContent = text;
}

export function showStatus(text: string): void {
  setText('status', text);
  element('status', HTMLElement).classList.remove('failed');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function showError(error: unknown): void {
  setText('status', messageOf(error));
  element('status', HTMLElement).classList.add('failed');
}
