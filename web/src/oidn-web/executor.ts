// The network alone: no transfer curve, exposure or pacing.
import { disposed, refuse } from '../errors.js';
import { describe, type GpuImage } from '../image.js';
import type { Network } from '../run.js';
import { Queue } from '../queue.js';
import { MAPPABLE } from '../webgpu/buffers.js';
import { checked } from '../webgpu/device.js';
import type { GpuNetwork } from '../webgpu/network.js';
import { MAP_MODE_READ } from '../webgpu/usage.js';
import { PIXEL_BYTES } from './converter.js';
import { checkImageSize } from './images.js';
import type { HostTensor, ValidatedUNetModel } from './model-types.js';
import {
  ENCODED,
  type NativeUNetExecutionProfile,
  type NativeUNetKernelSetting,
  type NativeUNetPrecision,
  type NativeUNetPrecisionSetting,
  nativeSession,
  type OIDNResourceSnapshot,
  type Session,
} from './session.js';
import type { Size } from './tiles.js';
import { type LateWebNN, type WebNNRuntimeSupport, webNNSession } from './webnn.js';

export interface NativeUNetOptions {
  precision?: NativeUNetPrecisionSetting;
  /** A hint. The kernel of each layer is chosen for the device. */
  kernel?: NativeUNetKernelSetting;
  /** For how many sizes a result stays valid. Default: 2. */
  shapeCacheSize?: number;
}

export interface WebNNUNetOptions {
  /** Only fp16 is possible. */
  precision?: NativeUNetPrecisionSetting;
  /** For how many sizes a graph is kept and a result stays valid. Default: 2. */
  shapeCacheSize?: number;
}

const INPUTS = ['color', 'albedo', 'normal'];

function tensorsOf({ spec, convTensors }: ValidatedUNetModel): Map<string, HostTensor> {
  const tensors = new Map<string, HostTensor>();
  for (const node of spec.nodes) {
    const conv = convTensors.get(node.id);
    if (conv && node.op === 'conv2d') tensors.set(node.weight, conv.weight).set(node.bias, conv.bias);
  }
  return tensors;
}

abstract class Executor<Runner extends Network> {
  readonly precision: NativeUNetPrecision;

  protected readonly queue = new Queue();
  private readonly roles: string[];

  constructor(
    protected readonly session: Session<Runner>,
    model: ValidatedUNetModel,
    private readonly sizesKept = 2,
  ) {
    this.roles = INPUTS.slice(0, model.inputChannels / 3);
    this.precision = session.precision;
  }

  prepare(): Promise<void> {
    return this.session.prepare();
  }

  getResourceInfo(): OIDNResourceSnapshot {
    return this.session.resources();
  }

  dispose(): void {
    this.queue.close(disposed('the executor'));
    this.session.dispose();
  }

  protected check(size: Size): void {
    this.queue.closed.throwIfAborted();
    checkImageSize(size);
  }

  protected runOver(buffers: readonly GPUBuffer[], size: Size) {
    const { session, roles } = this;
    this.check(size);
    if (buffers.length !== roles.length) refuse(`the model takes ${roles.length} buffers, but got ${buffers.length}`);
    const images = buffers.map((data, i) => describe({ data, ...size }, roles[i] ?? ''));
    const [color, albedo, mapped] = images as [GpuImage, GpuImage?, GpuImage?];
    const normal = mapped && session.signedNormals(mapped);
    const output = session.output(color, this.sizesKept);
    return { kind: ENCODED, exposure: 1, color, albedo, normal, output } as const;
  }

  /** From interleaved channels to buffers, which are good until the next call. */
  protected upload(values: Float32Array, { width, height }: Size): GPUBuffer[] {
    const { session, roles } = this;
    const [pixels, channels] = [width * height, 3 * roles.length];
    this.check({ width, height });
    if (values.length !== pixels * channels)
      refuse(
        `${width}x${height} with ${channels} channels takes ${pixels * channels} values, but got ${values.length}`,
      );
    const rgba = new Float32Array(4 * pixels);
    return roles.map((role, image) => {
      for (let i = 0; i < rgba.length; i++) rgba[i] = values[(i >> 2) * channels + 3 * image + (i & 3)] ?? 0;
      const { data } = session.scratch(role, { width, height });
      session.device.queue.writeBuffer(data, 0, rgba);
      return data;
    });
  }

  /** The interleaved RGB of the buffer that `compute` gives. Its copy is submitted before this returns. */
  protected async download(compute: () => GPUBuffer, { width, height }: Size): Promise<Float32Array> {
    const { device, buffers } = this.session;
    this.check({ width, height });
    let copy: GPUBuffer | undefined;
    try {
      const filled = await checked(device, () => {
        const result = compute();
        copy = buffers.create(width * height * PIXEL_BYTES, MAPPABLE);
        const encoder = device.createCommandEncoder();
        encoder.copyBufferToBuffer(result, 0, copy, 0, copy.size);
        device.queue.submit([encoder.finish()]);
        return copy;
      });
      await filled.mapAsync(MAP_MODE_READ);
      const rgba = new Float32Array(filled.getMappedRange());
      return new Float32Array(3 * width * height).map((_, i) => rgba[i + Math.floor(i / 3)] ?? 0);
    } finally {
      buffers.free(copy);
    }
  }
}

export class NativeUNetExecutor extends Executor<GpuNetwork> {
  readonly kernelSetting: NativeUNetKernelSetting;
  readonly maxSpatialInputBlocks: number = 0;
  readonly subgroupsAvailable: boolean;

  constructor(device: GPUDevice, model: ValidatedUNetModel, options: NativeUNetOptions = {}) {
    super(nativeSession(device, tensorsOf(model), model.spec, options.precision), model, options.shapeCacheSize);
    this.kernelSetting = options.kernel ?? 'auto';
    this.subgroupsAvailable = device.features.has('subgroups');
  }

  /** Takes a buffer of four floats a pixel for each three channels. All work is submitted when it returns. */
  execute(buffers: readonly GPUBuffer[], width: number, height: number): GPUBuffer {
    const { session } = this;
    const run = this.runOver(buffers, { width, height });
    const profile = session.takeProfileRequest();
    const job = session.network.begin({ ...run, profile });
    job.submit();
    if (profile) session.recordProfile(job.layerTimes());
    return run.output.data;
  }

  /** From interleaved channels to interleaved RGB. */
  executeCPU(values: Float32Array, width: number, height: number): Promise<Float32Array> {
    const size = { width, height };
    return this.download(() => this.execute(this.upload(values, size), width, height), size);
  }

  profileNextExecution(): boolean {
    return this.session.requestProfile();
  }

  getLastExecutionProfile(): Promise<NativeUNetExecutionProfile> | undefined {
    return this.session.lastProfile;
  }
}

/** Experimental. Calls run one after the other, so leave their inputs unchanged until they settle. */
export class WebNNUNetExecutor extends Executor<LateWebNN> {
  /** Filled in by prepare(). */
  readonly support: WebNNRuntimeSupport;

  constructor(device: GPUDevice, model: ValidatedUNetModel, { precision, shapeCacheSize }: WebNNUNetOptions = {}) {
    super(webNNSession(device, tensorsOf(model), model.spec, precision, shapeCacheSize), model, shapeCacheSize);
    this.support = this.session.network.support;
  }

  /** Builds the graphs for images of these sizes. */
  async prewarm(sizes: readonly Size[]): Promise<void> {
    for (const size of sizes) this.check(size);
    await this.inTurn(async () => {
      for (const size of sizes) await this.session.network.prewarm(size);
    });
  }

  /** Takes a buffer of four floats a pixel for each three channels. */
  execute(buffers: readonly GPUBuffer[], width: number, height: number): Promise<GPUBuffer> {
    return this.inTurn((signal) => this.run(() => buffers, { width, height }, signal));
  }

  /** From interleaved channels to interleaved RGB. */
  executeCPU(values: Float32Array, width: number, height: number): Promise<Float32Array> {
    const size = { width, height };
    return this.inTurn(async (signal) => {
      const result = await this.run(() => this.upload(values, size), size, signal);
      return this.download(() => result, size);
    });
  }

  private inTurn<Result>(body: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    return this.queue.add(async (signal) => {
      await this.prepare();
      return body(signal);
    });
  }

  private async run(inputs: () => readonly GPUBuffer[], size: Size, signal: AbortSignal): Promise<GPUBuffer> {
    const { device, network } = this.session;
    const run = await checked(device, () => this.runOver(inputs(), size));
    await network.run(run, { pacing: { budgetMs: Infinity }, signal });
    return run.output.data;
  }
}
