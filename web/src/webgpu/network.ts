// Runs one model, or the operations on images, on a WebGPU device. The core decides every shader, buffer and command.
import type { Commander, Core, Plan, Position } from '../core.js';
import { DenoiseError, disposed } from '../errors.js';
import { viewOf } from '../image.js';
import type { Calibration, ModelHandle, Stage } from '../model.js';
import { bytesOf } from '../module.js';
import {
  type Control,
  type EngineSettings,
  imagesOf,
  isOutput,
  layerTimes,
  type Network,
  type Run,
  type Report,
  toNative,
  writesArrays,
} from '../run.js';
import { abortable, ignore } from '../queue.js';
import { type Slice, Slicer } from '../slicer.js';
import type { LayerTime, Precision } from '../types.js';
import { Buffers, WORKING } from './buffers.js';
import { CommandRunner, type Resources } from './commands.js';
import { capabilitiesOf, checked, latencyOf, lossOf, scoped } from './device.js';
import { type DeviceImage, Mirrors } from './mirrors.js';
import { compilePipeline, pipelineNow } from './pipelines.js';
import { Profiler } from './profiler.js';
import { TextureUsage } from './usage.js';

/** A run that has been begun. It is good until the network begins another. */
export interface Job {
  readonly plan: Plan;
  /** Submits up to this many more bands, of up to this many rows. By default that is all that is left. */
  submit(bands?: number, rows?: number): Position;
  /** Waits for what has been submitted. Undefined unless the run is profiled and the device can. */
  layerTimes(): Promise<LayerTime[] | undefined>;
}

/** Another engine's work on the working buffers, between two slices. */
export type Interlude = (working: readonly (GPUBuffer | undefined)[]) => Promise<void>;

export class GpuNetwork implements Network {
  readonly queues = true;
  private readonly slicer: Slicer;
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
  static of(
    core: Core,
    device: GPUDevice,
    model: ModelHandle,
    settings: EngineSettings & { precision: Precision; calibration?: Calibration },
  ): GpuNetwork {
    const capabilities = capabilitiesOf(device, settings.subgroupMatrices);
    const handle = core.shaderNetwork(model, capabilities, settings.precision === 'fp16', settings.calibration);
    return new GpuNetwork(core, device, handle, settings, core.stagesOf(model));
  }

  /** It owns the handle. */
  constructor(
    private readonly core: Core,
    private readonly device: GPUDevice,
    private readonly handle: Commander,
    private readonly settings: Pick<EngineSettings, 'ledger' | 'memoryLimit'>,
    private readonly stages: Stage[] = [],
  ) {
    this.slicer = new Slicer(core, latencyOf(device));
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
    const [compiled] = await this.settled(Promise.all([pipelines, uploaded, latencyOf(device).measured]));
    this.pipelines ??= compiled;
  }

  /** For a caller that drives the slices itself. If compile() is not through, it compiles the slow way. */
  begin(run: Run<DeviceImage>): Job {
    this.checkAlive();
    const { core, device, handle } = this;
    const plan = core.shaderBegin(handle, toNative(run), this.settings.memoryLimit);
    const { runner } = (this.constants ??= this.makeConstants());
    const resources = this.resourcesFor(run, plan, this.constants);
    const profiler = run.profile && device.features.has('timestamp-query') ? new Profiler(this.temporary) : undefined;
    const milliseconds: number[] = [];
    runner.restart();

    return {
      plan,
      submit: (bands = Infinity, rows = Infinity) => {
        this.checkAlive();
        for (let left = bands; ; left--) {
          const band = core.shaderNextBand(handle, rows);
          runner.submit(band, resources, profiler);
          if (band.position.done || left <= 1) return band.position;
        }
      },
      layerTimes: async () => {
        await profiler?.collect(milliseconds);
        return profiler && layerTimes(this.stages, milliseconds);
      },
    };
  }

  async run(run: Run, control: Control, interlude?: Interlude): Promise<Report> {
    const { device } = this;
    const { signal } = control;
    const check = () => {
      signal?.throwIfAborted();
      this.checkAlive();
    };
    let results: Uint32Array | undefined;
    let layers: LayerTime[] | undefined;
    try {
      check();
      const begun = scoped(device, () => this.begin(this.mirrors.upload(run)));
      const job = begun.result;

      const { extent, result: resultBuffer, resultBytes } = job.plan;
      const readResults = () =>
        this.mirrors.read(this.working[resultBuffer] as GPUBuffer, 0, resultBytes, (bytes) => {
          results = new Uint32Array(bytes.slice(0));
        });

      const submit = (bands: number, rows: number, before: Position): Slice => {
        const { result, verdict } = scoped(device, () => {
          const position = job.submit(bands, rows);
          const reads = Promise.all([
            job.layerTimes().then((times) => (layers = times)),
            this.mirrors.download(run, before.rows, position.rows, signal) ?? device.queue.onSubmittedWorkDone(),
            position.done && resultBytes > 0 && readResults(),
          ]);
          reads.catch(ignore);
          return { position, reads };
        });
        // The first of these to fail knows the cause.
        const settled = begun.verdict.then(() => verdict).then(() => result.reads);
        return { position: result.position, settled };
      };
      const wait = <Result>(promise: Promise<Result>) => this.settled(promise, signal);
      const between = interlude && (() => this.settled(interlude(this.working)));
      const slices = await this.slicer.run({ extent, submit, check, wait, between }, control);
      return run.measures && results
        ? { slices, exposure: this.core.exposureIn(results) }
        : { slices, layers, census: results };
    } catch (error) {
      // An abort may leave a download pending, and an error may leave buffers and bind groups that are invalid.
      if (!signal?.aborted || writesArrays(run)) this.release();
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
    this.slicer.dispose();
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

  private resourcesFor(run: Run<DeviceImage>, plan: Plan, constants: NonNullable<GpuNetwork['constants']>): Resources {
    // The old go first, so that the two plans never add up.
    const kept = this.working.map((buffer, i) => {
      if (buffer?.size === plan.buffers[i]) return buffer;
      this.temporary.free(buffer);
      return undefined;
    });
    this.working = kept;
    for (const [i, size] of plan.buffers.entries()) if (size > 0) kept[i] ??= this.temporary.create(size, WORKING);

    const images = imagesOf(run);
    const textures = images.map((image) => (image?.memory === 'texture' ? image.data : undefined));
    return {
      pipelines: (this.pipelines ??= this.core
        .shaderSources(this.handle)
        .map((wgsl) => pipelineNow(this.device, wgsl))),
      bindables: [
        this.working,
        constants.weights,
        images.map((image) => (image?.memory === 'buffer' ? image.data : constants.neutralAlbedo)),
        textures.map((texture, index) => (texture && !isOutput(index) ? this.viewOf(texture) : undefined)),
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
