// Where a denoiser's models come from.
import packaged from '../assets/weights/urls.js';
import type { Core, ModelHandle } from './core.js';
import { absolute, download } from './download.js';
import { DenoiseError, refuse } from './errors.js';
import { bytesOf } from './module.js';
import type { DenoiserOptions } from './types.js';

/** A file that the core has read and found good. Whoever has it destroys the handle. */
export interface Model {
  handle: ModelHandle;
  file: Uint8Array;
}

export class Weights {
  /** Whether one model of the caller's serves all inputs. */
  readonly custom: boolean;
  private readonly source: URL | Uint8Array | undefined;

  constructor(
    private readonly core: Core,
    given: DenoiserOptions['weights'],
  ) {
    if (typeof given === 'string' || given instanceof URL) {
      this.source = absolute(given);
      this.custom = /\.tza$/i.test(this.source.pathname) || ['blob:', 'data:'].includes(this.source.protocol);
    } else {
      this.source = given ? copyOf(given) : undefined;
      this.custom = this.source !== undefined;
      if (this.source) core.destroy(core.modelFromTza(this.source));
    }
  }

  async load(name: string, signal: AbortSignal): Promise<Model> {
    const { core, source } = this;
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
}

function inFolder(folder: URL, name: string): URL {
  const url = new URL(folder);
  url.pathname = `${url.pathname.replace(/\/$/, '')}/${name}.tza`;
  return url;
}

function copyOf(bytes: ArrayBuffer | ArrayBufferView): Uint8Array {
  if (ArrayBuffer.isView(bytes)) return bytesOf(bytes).slice();
  return bytes.byteLength >= 0 ? new Uint8Array(bytes).slice() : refuse('weights must be a URL or bytes');
}
