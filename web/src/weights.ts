// Where a denoiser's models come from.
import packaged from '../assets/weights/urls.js';
import type { Core } from './core.js';
import { absolute, download } from './download.js';
import { DenoiseError, refuse } from './errors.js';
import type { Model } from './model.js';
import { bytesOf } from './module.js';
import type { DenoiserOptions } from './types.js';

type Source = URL | Uint8Array | undefined;

export const CUSTOM = 'custom';

export class Weights {
  /** Whether one model of the caller's serves all inputs. */
  readonly custom: boolean;
  /** Whether the trained models come from the caller's folder, which may not have them all. */
  readonly inFolder: boolean;
  private readonly source: Source;
  private readonly calibration: Source;

  constructor(
    private readonly core: Core,
    { weights, calibration }: DenoiserOptions,
  ) {
    this.source = sourceOf(weights, 'weights');
    const isText = typeof calibration === 'string' && /\n./.test(calibration);
    this.calibration = sourceOf(isText ? new TextEncoder().encode(calibration) : calibration, 'calibration');
    if (this.source instanceof URL) {
      this.custom = /\.tza$/i.test(this.source.pathname) || ['blob:', 'data:'].includes(this.source.protocol);
    } else {
      this.custom = this.source !== undefined;
      if (this.source) core.destroy(core.modelFromTza(this.source));
    }
    this.inFolder = this.source !== undefined && !this.custom;
  }

  /** `name` is a trained model's, or CUSTOM. */
  async load(name: string, signal: AbortSignal): Promise<Model> {
    const { core } = this;
    const source = name === CUSTOM || this.inFolder ? this.source : undefined;
    if (source instanceof Uint8Array) return { handle: core.modelFromTza(source), file: source };
    const url = !source ? (packaged[name] as URL) : this.custom ? source : inFolder(source, name);
    const file = await download(url, signal);
    try {
      return { handle: core.modelFromTza(file), file };
    } catch (cause) {
      const { code, message } = cause as DenoiseError;
      throw new DenoiseError(code, `${url.href}: ${message}`, { cause });
    }
  }

  /** The usp::Family that the caller's calibration was made for, if there is one. */
  async calibratedFamily(signal: AbortSignal): Promise<number | undefined> {
    return this.calibration && (await import('./calibration.js')).calibratedFamily(this.calibration, signal);
  }

  async calibrate(model: Model, name: string, signal: AbortSignal): Promise<void> {
    const { loadCalibration } = await import('./calibration.js');
    model.calibration = await loadCalibration(this.calibration, model.file, name, signal);
  }
}

function inFolder(folder: URL, name: string): URL {
  const url = new URL(folder);
  url.pathname = `${url.pathname.replace(/\/$/, '')}/${name}.tza`;
  return url;
}

function sourceOf(given: DenoiserOptions['weights'], option: string): Source {
  if (typeof given === 'string' || given instanceof URL) return absolute(given, option);
  if (!given) return undefined;
  if (ArrayBuffer.isView(given)) return bytesOf(given).slice();
  return given.byteLength >= 0 ? new Uint8Array(given).slice() : refuse(`${option} must be a URL or bytes`);
}
