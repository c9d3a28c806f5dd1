// Runs one model on a WebGPU device. The core decides every shader, buffer and command.
import type { Calibration } from '../calibration.js';
import type { Band, Core, ModelHandle, Plan } from '../core.js';
import { DenoiseError, disposed } from '../errors.js';
import { viewOf } from '../image.js';
import { bytesOf, type Handle } from '../module.js';
import {
  type Control,
  type EngineSettings,
  layerTimes,
  type Network,
  type Pacing,
  type Pass,
  type Report,
  ROLES,
  toNative,
} from '../pass.js';
import { abortable, ignore } from '../queue.js';
import type { LayerTime, Precision } from '../types.js';
import { Buffers, WORKING } from './buffers.js';
import { CommandRunner, type Resources } from './commands.js';
import { capabilitiesOf, checked, lossOf } from './device.js';
import { type DeviceImage, Mirrors } from './mirrors.js';
import { compilePipeline, pipelineNow } from './pipelines.js';
import { Profiler } from './profiler.js';
import { TextureUsage } from './usage.js';

export type Position = Pick<Band, 'workDone' | 'rows' | 'done'>;

/** A pass that has been begun. It is good until the network begins another. */
export interface Job {
  readonly plan: Plan;
  /** Submits about this many more rows, in as few bands as it takes. Infinity submits all that is left. */
  submit(rows: number): Position;
  /** Waits for what has been submitted. Undefined unless the pass is profiled and the device can. */
  layerTimes(): Promise<LayerTime[] | undefined>;
}

/** Another engine's work on the working buffers, between two slices. */
export type Interlude = (working: readonly (GPUBuffer | undefined)[]) => Promise<void>;

export class GpuNetwork implements Network {
  private readonly handle: Handle<'ShaderNetwork'>;
  private readonly pacer: Handle<'Pacer'>;
  private readonly stageNames: string[];
  private readonly lost: AbortSignal;
  private readonly fixed: Buffers;
  private readonly temporary: Buffers;
  private readonly views = new WeakMap<GPUTexture, GPUTextureView>();
  private pipelines: GPUComputePipeline[] | undefined;
  private constants: ReturnType<GpuNetwork['makeConstants']> | undefined;
  private working: (GPUBuffer | undefined)[] = [];
  private mirrors: Mirrors;
  private disposed = false;

  /** It copies the model. */
  constructor(
    private readonly core: Core,
    private readonly device: GPUDevice,
    model: ModelHandle,
    private readonly settings: EngineSettings & { precision: Precision; calibration?: Calibration },
  ) {
    this.stageNames = core.stageNames(model);
    const capabilities = capabilitiesOf(device, settings.subgroupMatrices);
    this.handle = core.shaderNetwork(model, capabilities, settings.precision === 'fp16', settings.calibration);
    this.pacer = core.pacer();
    this.lost = lossOf(device);
    this.fixed = new Buffers(device, settings.ledger);
    this.temporary = new Buffers(device, settings.ledger);
    this.mirrors = new Mirrors(this.temporary);
  }

  async compile(): Promise<void> {
    this.checkAlive();
    const { device } = this;
    const pipelines = Promise.all(this.core.shaderSources(this.handle).map((wgsl) => compilePipeline(device, wgsl)));
    const uploaded = checked(device, () => (this.constants ??= this.makeConstants()));
    const [compiled] = await this.settled(Promise.all([pipelines, uploaded]));
    this.pipelines ??= compiled;
  }

  /** For a caller that drives the slices itself. If compile() is not through, it compiles the slow way. */
  begin(pass: Pass<DeviceImage>): Job {
    this.checkAlive();
    const { core, device, handle } = this;
    const plan = core.shaderBegin(handle, toNative(pass), this.settings.memoryLimit);
    const { runner } = (this.constants ??= this.makeConstants());
    const resources = this.resourcesFor(pass, plan, this.constants);
    const profiler = pass.profile && device.features.has('timestamp-query') ? new Profiler(this.temporary) : undefined;
    const milliseconds: number[] = [];
    runner.restart();

    return {
      plan,
      submit: (rows) => {
        this.checkAlive();
        // Whole bands, where there is time for one, because a frame cut like the last reuses its bind groups.
        for (let bands = Math.round(rows / plan.bandRows); ; bands--) {
          const band = core.shaderNextBand(handle, rows);
          runner.submit(band, resources, profiler);
          if (band.done || bands <= 1) return band;
        }
      },
      layerTimes: async () => {
        await profiler?.collect(milliseconds);
        return profiler && layerTimes(this.stageNames, milliseconds);
      },
    };
  }

  // Only one slice is in the queue at a time, so the page's own frames never wait for more than that. No timer or
  // animation frame comes between slices, since a hidden tab gets few of those.
  async run(pass: Pass, { pacing, signal, onProgress }: Control, interlude?: Interlude): Promise<Report> {
    const { device } = this;
    let job: Job | undefined;
    let position: Position = { workDone: 0, rows: 0, done: false };
    try {
      for (let slices = 1; ; slices++) {
        signal?.throwIfAborted();
        const before = position;
        const othersDone = device.queue.onSubmittedWorkDone().then(() => performance.now());
        othersDone.catch(ignore);
        const start = performance.now();
        const submitted = checked(device, () => {
          job ??= this.begin(this.mirrors.upload(pass));
          position = job.submit(this.pacedRows(job.plan, pacing));
          const layers = job.layerTimes();
          const wanted = pass.output.memory === 'array' && position.rows > before.rows ? pass.output : undefined;
          const done = wanted
            ? this.mirrors.download(wanted, before.rows, position.rows, signal)
            : device.queue.onSubmittedWorkDone();
          const results = Promise.all([layers, done]);
          results.catch(ignore);
          return { results, work: job.plan.work };
        });
        const encoding = performance.now() - start;
        const { results, work } = await this.settled(submitted, signal);
        const [[layers], othersEnd] = await this.settled(Promise.all([results, othersDone]), signal);
        this.checkAlive();

        // The caller's own work, queued ahead of the slice, is not held against it.
        const seconds = (performance.now() - othersEnd + encoding) / 1000;
        this.core.pacerRecord(this.pacer, position.workDone - before.workDone, seconds);
        onProgress?.({ fraction: position.done ? 1 : (0.999 * position.workDone) / work, rows: position.rows });
        if (position.done) return { slices, layers };
        if (interlude && !signal?.aborted) await this.settled(interlude(this.working));
      }
    } catch (error) {
      // An abort may leave a download pending, and an error may leave buffers and bind groups that are invalid.
      if (!signal?.aborted || pass.output.memory === 'array') this.release();
      throw error;
    }
  }

  release(): void {
    this.temporary.freeAll();
    this.working = [];
    this.mirrors = new Mirrors(this.temporary);
    this.constants?.runner.forget();
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.release();
    this.fixed.freeAll();
    this.core.destroy(this.handle);
    this.core.destroy(this.pacer);
  }

  private checkAlive(): void {
    if (this.disposed) throw disposed();
    this.lost.throwIfAborted();
  }

  // A lost device fulfils some promises as if all were well, and rejects others with no word of the cause.
  private async settled<Result>(promise: Promise<Result>, signal?: AbortSignal): Promise<Result> {
    try {
      const result = await abortable(promise, signal, this.lost);
      this.checkAlive();
      return result;
    } catch (cause) {
      signal?.throwIfAborted();
      this.checkAlive();
      throw cause instanceof DenoiseError
        ? cause
        : new DenoiseError('device', `WebGPU reports: ${String(cause)}`, { cause });
    }
  }

  private pacedRows(plan: Plan, { budgetMs, fewestRows = 0, mostRows = Infinity }: Pacing): number {
    return Math.min(Math.max(this.core.pacerRows(this.pacer, plan.workPerRow, budgetMs / 1000), fewestRows), mostRows);
  }

  private makeConstants() {
    const { fixed, device } = this;
    const spare = device.createTexture({ size: [1], format: 'r8unorm', usage: TextureUsage.TEXTURE_BINDING });
    return {
      spareView: fixed.own('gpu-texture', spare).createView(),
      runner: new CommandRunner(fixed),
      weights: this.core.shaderWeights(this.handle).map((bytes) => fixed.filled(bytes)),
      neutralAlbedo: fixed.filled(bytesOf(Float32Array.of(0.5))),
    };
  }

  private resourcesFor(
    pass: Pass<DeviceImage>,
    plan: Plan,
    constants: NonNullable<GpuNetwork['constants']>,
  ): Resources {
    // The old go first, so that the two plans never add up.
    const kept = this.working.map((buffer, i) => {
      if (buffer?.size === plan.buffers[i]) return buffer;
      this.temporary.free(buffer);
      return undefined;
    });
    this.working = kept;
    for (const [i, size] of plan.buffers.entries()) if (size > 0) kept[i] ??= this.temporary.create(size, WORKING);

    const images = ROLES.map((role) => pass[role]);
    const textures = images.map((image) => (image?.memory === 'texture' ? image.data : undefined));
    return {
      pipelines: (this.pipelines ??= this.core
        .shaderSources(this.handle)
        .map((wgsl) => pipelineNow(this.device, wgsl))),
      bindables: [
        this.working,
        constants.weights,
        images.map((image) => (image?.memory === 'buffer' ? image.data : constants.neutralAlbedo)),
        textures.slice(0, -1).map((texture) => texture && this.viewOf(texture)),
        images.map(() => constants.spareView),
      ],
      textures,
    };
  }

  private viewOf(texture: GPUTexture): GPUTextureView {
    const view = this.views.get(texture) ?? viewOf(texture);
    this.views.set(texture, view);
    return view;
  }
}
