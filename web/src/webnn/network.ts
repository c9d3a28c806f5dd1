// Runs one model on WebNN, window by window. All that is not the network is done by the shaders of the WebGPU engine.
import type { Commander } from '../core.js';
import { disposed } from '../errors.js';
import type { ModelHandle } from '../model.js';
import type { Control, Network, Report, Run, Size } from '../run.js';
import { abortable } from '../queue.js';
import { capabilitiesOf } from '../webgpu/device.js';
import { GpuNetwork } from '../webgpu/network.js';
import { Execution, type Platform } from './execution.js';
import type { WindowedCore } from './module.js';

export interface WindowSettings {
  /** In bytes. */
  memoryLimit: number;
  /** For how many sizes of window a graph is kept. Default: 2. */
  graphsKept?: number;
}

const ONE_TURN = { budgetMs: Infinity, mostRows: 1 };

export class WebNNNetwork implements Network {
  private readonly shaders: GpuNetwork;
  private readonly executions = new Map<string, Execution>(); // by size, the most recent last
  private readonly handle: Commander; // the shaders own it
  private disposed = false;

  /** It copies the model, which must be of this core. */
  constructor(
    private readonly core: WindowedCore,
    private readonly platform: Platform,
    model: ModelHandle,
    private readonly settings: WindowSettings,
  ) {
    const { device, ledger, precision } = platform;
    this.handle = core.windowedNetwork(model, capabilitiesOf(device, false), precision === 'fp16');
    this.shaders = new GpuNetwork(core, device, this.handle, { ledger, memoryLimit: settings.memoryLimit });
  }

  /** The graph must wait for the size of an image. */
  compile(): Promise<void> {
    return this.shaders.compile();
  }

  /** Builds the graph that a run over such an image will take. Not during a run, whose graph it might evict. */
  async prewarm(image: Size, tile?: number): Promise<void> {
    await this.executionFor(this.windowFor(image, tile)).built;
  }

  // An abort waits for the window in progress, so that no tensor is left lent and no buffer mapped.
  async run(run: Run, { pacing, signal, onProgress }: Control): Promise<Report> {
    const { context } = this.platform;
    const windowed = { ...run, profile: false, window: this.windowFor(run.color, pacing.tile) };
    const execution = this.executionFor(windowed.window);
    await abortable(execution.built, signal);

    const control: Control = {
      pacing: ONE_TURN,
      signal,
      onProgress: (progress) => {
        // A lost context leaves a shared tensor as it was, without a word.
        context.checkAlive();
        if (progress.fraction > 0) onProgress?.(progress);
      },
    };
    const { slices, census } = await this.shaders.run(windowed, control, async ([input, result]) => {
      try {
        await execution.run(input as GPUBuffer, result as GPUBuffer);
      } catch (error) {
        this.evict(execution);
        throw error;
      }
    });
    return { slices: slices - 1, census };
  }

  release(): void {
    this.shaders.release();
    for (const execution of this.executions.values()) this.evict(execution);
  }

  dispose(): void {
    this.disposed = true;
    this.release();
    this.shaders.dispose();
  }

  private windowFor({ width, height }: Size, tile: number | undefined): Size {
    const { context } = this.platform;
    if (this.disposed) throw disposed();
    context.checkAlive();
    const limits = { memoryLimit: this.settings.memoryLimit, largestTensor: context.limits.maxTensorByteLength, tile };
    return this.core.windowFor(this.handle, { width, height }, limits);
  }

  // The oldest goes first, so that there are never more than are kept. One that fails is built again when next needed.
  private executionFor(window: Size): Execution {
    const { executions } = this;
    const key = `${window.width}x${window.height}`;
    const kept = executions.get(key);
    executions.delete(key);
    for (const old of executions.values()) if (!(executions.size < (this.settings.graphsKept ?? 2))) this.evict(old);

    const execution = kept ?? new Execution(this.platform, this.core.windowedProgram(this.handle), window);
    executions.set(key, execution);
    execution.built.catch(() => {
      this.evict(execution);
    });
    return execution;
  }

  private evict(execution: Execution): void {
    execution.destroy();
    for (const [key, kept] of this.executions) if (kept === execution) this.executions.delete(key);
  }
}
