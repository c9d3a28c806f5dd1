// The core with the functions of native/webnn.cpp, as a module of its own so that other engines do not download them.
import type { Capabilities, Commander, Core } from '../core.js';
import { compileModule } from '../download.js';
import type { ModelHandle } from '../model.js';
import { instantiate } from '../module.js';
import type { Size } from '../run.js';

export interface Constant {
  shape: number[];
  bytes: Uint8Array;
}

/** A usp::Program: tensor 0 is the input, and tensor i + 1 is the result of step i. */
export interface Program {
  inputChannels: number;
  channelBlock: number;
  steps: {
    name: string;
    sources: { tensor: number; upsampled: boolean }[];
    weight: Constant;
    bias: Constant;
    relu: boolean;
    pooled: boolean;
  }[];
}

export type WindowedCore = Core & {
  /** Its runs bring their `window`. The first two working buffers are the graph's input and its result. */
  windowedNetwork(model: ModelHandle, device: Capabilities, half: boolean): Commander;
  windowedProgram(network: Commander): Program;
  windowFor(
    network: Commander,
    image: Size,
    limits: { memoryLimit: number; largestTensor: number; tile?: number },
  ): Size;
};

export async function loadWindowedCore(): Promise<WindowedCore> {
  return instantiate<WindowedCore>(await compileModule(new URL('../../assets/webnn.wasm', import.meta.url)));
}
