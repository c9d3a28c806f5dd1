// Runs a WebAssembly module of web/native. native/js.h is the other side.
import { DenoiseError, FAULTS } from './errors.js';

/** A C++ object that JavaScript owns until it calls `destroy`. */
export type Handle<Class extends string> = number & { readonly handleOf: Class };

/** A module's functions. They throw what C++ throws, as a DenoiseError. */
export type Module<Functions> = Functions & { destroy(handle: Handle<string>): void };

interface Runtime {
  memory: WebAssembly.Memory;
  _initialize: () => void;
}

export async function instantiate<Functions>(compiled: WebAssembly.Module): Promise<Module<Functions>> {
  const decoder = new TextDecoder();
  const encoder = new TextEncoder();
  const call: { values: unknown[]; result?: unknown; error?: DenoiseError } = { values: [] };
  const keep = (value: unknown) => (value === undefined || value === null ? 0 : call.values.push(value) - 1);
  const record = (index: number) => (call.values[index] ?? {}) as Record<string, unknown>;
  const heap = (at: number, length: number) => new Uint8Array(exports.memory.buffer, at, length);
  // Decoding each key anew would take most of a frame's time on this thread.
  const keys = new Map<number, string>();
  const keyAt = (at: number) => {
    if (!keys.has(at)) keys.set(at, decoder.decode(heap(at, new Uint8Array(exports.memory.buffer, at).indexOf(0))));
    return keys.get(at) as string;
  };

  const js = {
    number: keep,
    boolean: (truth: number) => keep(truth !== 0),
    text: (at: number, length: number) => keep(decoder.decode(heap(at, length))),
    bytes: (at: number, length: number, copied: number) => keep(copied ? heap(at, length).slice() : heap(at, length)),
    object: () => keep({}),
    array: () => keep([]),
    set: (object: number, key: number, value: number) => {
      record(object)[keyAt(key)] = call.values[value];
    },
    push: (array: number, value: number) => (call.values[array] as unknown[]).push(call.values[value]),
    get: (object: number, key: number) => keep(record(object)[keyAt(key)]),
    at: (array: number, index: number) => keep(record(array)[index]),
    toNumber: (value: number) => Number(call.values[value]),
    toUtf8: (value: number) => keep(encoder.encode(String(call.values[value]))),
    copyOut: (array: number, at: number) => {
      const bytes = bytesOf(call.values[array] as ArrayBufferView);
      heap(at, bytes.length).set(bytes);
    },
    resolve: (value: number) => (call.result = call.values[value]),
    reject: (fault: number, message: number) =>
      (call.error = new DenoiseError(FAULTS[fault] ?? 'device', call.values[message] as string)),
  };
  const instance = await WebAssembly.instantiate(compiled, {
    js,
    env: { emscripten_notify_memory_growth: () => undefined },
    wasi_snapshot_preview1: {
      clock_time_get: (_clock: number, _precision: bigint, at: number) => {
        new DataView(exports.memory.buffer).setBigUint64(at, BigInt(Math.round(performance.now() * 1e6)), true);
      },
    },
  });
  const exports = instance.exports as unknown as Runtime;
  const functions = instance.exports as Record<string, () => void>;
  exports._initialize();

  const wrap =
    (exported: () => void) =>
    (...parameters: unknown[]) => {
      Object.assign(call, { values: [undefined, parameters], error: undefined });
      exported();
      call.values = [];
      if (call.error) throw call.error;
      return call.result;
    };
  return Object.fromEntries(Object.entries(functions).map(([name, f]) => [name, wrap(f)])) as Module<Functions>;
}

export function bytesOf(view: ArrayBufferView): Uint8Array<ArrayBuffer> {
  return new Uint8Array(view.buffer as ArrayBuffer, view.byteOffset, view.byteLength);
}
