import { DenoiseError, messageOf, refuse } from './errors.js';
import { builtin } from './node.js';

/** Relative to the page, or in Node to the working directory. */
export function absolute(place: string | URL, option = 'weights'): URL {
  const paths = builtin('node:url');
  // One letter before a colon is a drive.
  if (paths && typeof place === 'string' && !/^[a-z]{2,}:/i.test(place)) return paths.pathToFileURL(place);
  const { document, location } = globalThis as Partial<typeof globalThis>;
  try {
    return new URL(place, document?.baseURI ?? location?.href);
  } catch {
    return refuse(`${option} is '${String(place)}', which is not a URL`);
  }
}

export async function download(url: URL, signal?: AbortSignal): Promise<Uint8Array> {
  try {
    const files = builtin('node:fs/promises');
    if (files && url.protocol === 'file:') return await files.readFile(url);
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    return new Uint8Array(await response.arrayBuffer());
  } catch (cause) {
    signal?.throwIfAborted();
    throw new DenoiseError('download', `could not get ${url.href}: ${messageOf(cause)}`, { cause });
  }
}

export async function compileModule(url: URL): Promise<WebAssembly.Module> {
  const bytes = await download(url);
  try {
    return await WebAssembly.compile(bytes as Uint8Array<ArrayBuffer>);
  } catch (cause) {
    // Many servers answer any unknown path with their front page.
    if (bytes[0] !== 0) throw new DenoiseError('download', `${url.href} is not a WebAssembly module`, { cause });
    throw new DenoiseError('unsupported', `could not compile ${url.href}: ${messageOf(cause)}`, { cause });
  }
}
