// The WebAssembly module that decides every shader, texture and draw. Its functions are in native/glsl.cpp.
import type { Extent, Position } from '../core.js';
import { compileModule } from '../download.js';
import { type Handle, instantiate, type Module } from '../module.js';
import type { NativeRun, Report } from '../run.js';

/** What gives the runner its draws: a network, or the operations on images. */
export type Drafter = Handle<'Drafter'>;

/** An array of usp::shader::Draw. */
export type Draws = Uint8Array<ArrayBuffer>;

export interface ContextLimits {
  renderTargets: number;
  largestTexture: number;
  largestUniformBlock: number;
}

export interface TextureShape {
  width: number;
  height: number;
  layers: number;
  /** A usp::shader::TextureShape::Texel. */
  texel: number;
}

export interface DrawPlan {
  extent: Extent;
  /** The number of the first of `textures`, which takes the sizes of the caller's. */
  firstTexture: number;
  textures: TextureShape[];
  /** The corner of a texture whose last layer in the end has the census or the measurement. */
  result: { texture: number; width: number; height: number };
}

export type Planner = Module<{
  load(file: Uint8Array, limits: ContextLimits, half: boolean): Drafter;
  loadOperator(): Drafter;
  vertexShader(): string;
  fragmentShaders(drafter: Drafter): string[];
  /** Undefined past the last. */
  weightPage(drafter: Drafter, page: number): Uint8Array<ArrayBuffer> | undefined;
  /** `words` says of each image whether, as an output, its texture is RGBA32UI. */
  begin(drafter: Drafter, run: NativeRun & { words: boolean[] }, memoryLimit: number): DrawPlan;
  /** Puts the sizes of the first few textures, at most four, in the texels of the plan's first. */
  measure(count: number): Draws;
  nextBand(drafter: Drafter, rows: number): { position: Position; draws: Draws };
  results(drafter: Drafter, words: Uint32Array): Pick<Report, 'census' | 'exposure'>;
}>;

export const loadPlanner = async (): Promise<Planner> =>
  instantiate<Planner>(await compileModule(new URL('../../assets/glsl.wasm', import.meta.url)));
