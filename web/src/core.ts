// The small WebAssembly module: the engine, and WebGPU's shaders and commands. Its functions are in web/native.
import { compileModule } from './download.js';
import type { Calibration, ModelHandle, Stage } from './model.js';
import { type Handle, instantiate, type Module } from './module.js';
import type { NativeImage, NativeRun, Rect, Size, Work } from './run.js';
import type { Finding } from './types.js';

export interface Capabilities {
  half: boolean;
  largestBinding: number;
  largestBuffer: number;
  matrices: boolean;
  smallestSubgroup?: number;
  largestSubgroup?: number;
}

/** How much work a run is, in multiply-adds. */
export interface Extent {
  bandRows: number;
  work: number;
  workPerRow: number;
}

/** How far a run has come. */
export interface Position {
  workDone: number;
  rows: number;
  done: boolean;
}

export interface Plan {
  extent: Extent;
  /** The sizes of the working buffers. */
  buffers: number[];
  /** The buffer that in the end begins with the census or the measurement. */
  result: number;
  resultBytes: number;
}

export interface Band {
  /** Its commands, good until the next call into the core. */
  words: Uint8Array<ArrayBuffer>;
  params: Uint8Array<ArrayBuffer>;
  /** Once it is through. */
  position: Position;
}

/** The arguments of usp::narrowed() and usp::choose_models(). */
export interface ModelQuery {
  network: number;
  fitted?: number;
  precision: number;
  hasPyramid: boolean;
  kind: number;
  guides: number;
  cleanGuides: boolean;
  quality: number;
}

/** A usp::Request with its passes and effects. The images are by usp::ImageId. */
export interface NativeFrame {
  kind: number;
  images: NativeImage[];
  passes: { isAlpha?: boolean; sum?: number; ownWeights?: boolean; isKept?: boolean }[];
  exposure?: number;
  region?: Rect;
  prefilter: boolean;
  fireflies: boolean;
  wrapsX: boolean;
  wrapsY: boolean;
  noiseKept: number;
}

/** A usp::RunList. The scratch images follow the frame's own. */
export interface RunList {
  scratch: { slot: number; channels: number }[];
  slots: Size[];
  /** `role` is the usp::ModelRole of a network's run. */
  steps: { work: Work & { role?: number; takesMeasured?: boolean }; reads: number[]; writes: number[] }[];
}

/** `kind` is a usp::FindingKind, and `input` a usp::Input. */
export type NativeFinding = Omit<Finding, 'kind' | 'input'> & { kind: number; input: number };

/** What gives a WebGPU runner its commands. */
export type Commander = Handle<'Commander'>;

export type Core = Module<{
  modelFromTza(file: ArrayBufferView): ModelHandle;
  /** The main model, and then OIDN's if that runs beside ours. */
  chooseModels(query: ModelQuery): [string, string?];
  /** From and to a usp::Precision. */
  choosePrecision(wanted: number, hasOwnWeights: boolean, hasCalibration: boolean): number;
  stagesOf(model: ModelHandle): Stage[];
  checkSize(width: number, height: number, name: string): void;
  checkPassCount(passes: number): void;
  /** Throws unless it is valid. */
  frame(frame: NativeFrame): Handle<'Frame'>;
  listFrame(frame: Handle<'Frame'>, main: ModelHandle, hasSecond: boolean): RunList;
  /** From the census of each step of the frame's list. */
  findings(frame: Handle<'Frame'>, censuses: ArrayLike<number>[], dropsAlpha: boolean): NativeFinding[];

  matrixProbe(): string;
  hasUsableMatrices(device: Capabilities): boolean;
  shaderNetwork(model: ModelHandle, device: Capabilities, half: boolean, calibration?: Calibration): Commander;
  shaderOperator(device: Capabilities): Commander;
  shaderSources(commander: Commander): string[];
  shaderWeights(commander: Commander): Uint8Array<ArrayBuffer>[];
  shaderBegin(commander: Commander, run: NativeRun, memoryLimit: number): Plan;
  shaderNextBand(commander: Commander, rows: number): Band;
  /** Of a usp::shader::Summary. */
  exposureIn(summary: Uint32Array): number;

  pacer(): Handle<'Pacer'>;
  pacerRows(pacer: Handle<'Pacer'>, workPerRow: number, seconds: number): number;
  pacerRecord(pacer: Handle<'Pacer'>, work: number, seconds: number, latency: number): void;
  pacerWorkInFlight(pacer: Handle<'Pacer'>, latency: number): number;
}>;

let loaded: Promise<Core> | undefined;

/** One instance serves all denoisers. A failed download is tried again by the next call. */
export function loadCore(): Promise<Core> {
  loaded ??= compileModule(new URL('../assets/core.wasm', import.meta.url))
    .then(instantiate<Core>)
    .catch((error: unknown) => {
      loaded = undefined;
      throw error;
    });
  return loaded;
}
