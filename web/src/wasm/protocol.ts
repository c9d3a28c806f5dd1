// What passes between the caller's thread and a worker: calls of the functions in native/cpu.cpp, answered in order.
import type { Fault } from '../errors.js';
import type { Handle, Module } from '../module.js';
import type { NativeImage, NativeRun, Rect } from '../run.js';

export interface Range {
  begin: number;
  end: number;
}

/** Columns of an image. */
export interface Strip {
  input: Range;
  output: Range;
}

export type NetworkHandle = Handle<'StripNetwork'>;

export type Kernels = Module<{
  load(file: Uint8Array): NetworkHandle;
  split(network: NetworkHandle, region: Rect, width: number, most: number): Strip[];
  measureExposure(color: NativeImage, pixels: Uint8Array): number;
  /** Keeps a copy as the image of this number, and returns its address. */
  put(image: number, pixels: Uint8Array): number;
  take(image: number, firstByte: number, bytes: number): Uint8Array<ArrayBuffer>;
  operate(run: NativeRun): undefined;
  begin(network: NetworkHandle, run: NativeRun, memoryLimit: number): void;
  /** `rows` counts all that are finished. */
  nextBand(network: NetworkHandle): { rows: number; fraction: number; done: boolean };
  /** The census is of the strip's output columns. */
  finish(network: NetworkHandle): { stageMilliseconds: number[]; census: number[] };
  release(network: NetworkHandle): void;
}>;

/** The first message is the module. */
export type Question = WebAssembly.Module | { name: keyof Kernels; parameters: unknown[] };

export type Answer = { result: unknown } | { code: Fault; message: string };
