// What a UNet and a bare executor share: a network on a device, the buffers around it, and its profile.
import { choice } from '../errors.js';
import { describe, type GpuImage } from '../image.js';
import { Ledger } from '../ledger.js';
import { DEFAULT_MEMORY_LIMIT_MB, KINDS, type Network } from '../run.js';
import { ignore } from '../queue.js';
import type { LayerTime, ResourceCount } from '../types.js';
import { Buffers, WORKING } from '../webgpu/buffers.js';
import { resolvePrecision } from '../webgpu/device.js';
import { GpuNetwork } from '../webgpu/network.js';
import { core } from './bindings.js';
import { Converter, PIXEL_BYTES } from './converter.js';
import type { UNetModelSpec } from './model-types.js';
import type { Tensors } from './model.js';
import type { Size } from './tiles.js';

export type NativeUNetPrecision = 'fp16' | 'fp32';
export type NativeUNetPrecisionSetting = NativeUNetPrecision | 'auto';
export type NativeUNetKernel = 'direct' | 'implicit-gemm' | 'spatial' | 'subgroup';
export type NativeUNetKernelSetting = NativeUNetKernel | 'auto';

export interface NativeUNetLayerTiming {
  id: string;
  durationMs: number;
}

export interface NativeUNetExecutionProfile {
  totalMs: number;
  layers: NativeUNetLayerTiming[];
}

export type OIDNResourceKind = 'gpu-buffer' | 'gpu-query-set' | 'gpu-texture' | 'ml-context' | 'ml-graph' | 'ml-tensor';
export type OIDNResourceStats = ResourceCount;

export interface OIDNResourceSnapshot extends OIDNResourceStats {
  pending: number;
  byKind: Partial<Record<OIDNResourceKind, OIDNResourceStats>>;
}

export type BufferPixels = GpuImage & { memory: 'buffer' };

/** usp::Kind::kEncoded, which follows the public kinds: the network's own values, with no curve and no cap. */
export const ENCODED = KINDS.length;

const SMALLEST_OUTPUT_BYTES = 80; // what oidn-web's callers may count on

export function resolveNativeUNetPrecision(
  device: GPUDevice,
  setting: NativeUNetPrecisionSetting = 'auto',
): NativeUNetPrecision {
  choice('precision', setting, ['auto', 'fp16', 'fp32']);
  return resolvePrecision(device, setting === 'auto' && device.features.has('shader-f16') ? 'fp16' : setting);
}

export class Session<Runner extends Network = Network> {
  readonly network: Runner;
  readonly buffers: Buffers;
  readonly converter: Converter;
  lastProfile: Promise<NativeUNetExecutionProfile> | undefined;

  private readonly ledger = new Ledger();
  private readonly scratches = new Map<string, GPUBuffer>();
  private readonly outputs = new Map<string, GPUBuffer>(); // by size, the most recent last
  private compiled: Promise<unknown> | undefined;
  private profileWanted = false;

  constructor(
    readonly device: GPUDevice,
    private readonly spec: UNetModelSpec,
    readonly precision: NativeUNetPrecision,
    makeNetwork: (settings: { ledger: Ledger; precision: NativeUNetPrecision; memoryLimit: number }) => Runner,
  ) {
    this.network = makeNetwork({ ledger: this.ledger, precision, memoryLimit: DEFAULT_MEMORY_LIMIT_MB * 1e6 });
    this.buffers = new Buffers(device, this.ledger);
    this.converter = new Converter(this.buffers);
  }

  async prepare(): Promise<void> {
    await (this.compiled ??= Promise.all([this.network.compile(), this.converter.compile()]));
  }

  /** The same buffer for the same size, as long as that is among the last `sizesKept`. */
  output({ width, height }: Size, sizesKept: number): BufferPixels {
    const key = `${width}x${height}`;
    const kept = this.outputs.get(key);
    this.outputs.delete(key);
    for (const [oldKey, old] of this.outputs) {
      if (this.outputs.size < sizesKept) break;
      this.outputs.delete(oldKey);
      this.buffers.free(old);
    }
    const data = kept ?? this.buffers.create(Math.max(width * height * PIXEL_BYTES, SMALLEST_OUTPUT_BYTES), WORKING);
    this.outputs.set(key, data);
    return describe({ data, width, height }, 'output') as BufferPixels;
  }

  /** Good until the next call with that name. */
  scratch(name: string, { width, height }: Size): BufferPixels {
    const old = this.scratches.get(name);
    this.scratches.delete(name);
    const data = this.buffers.resized(old, width * height * PIXEL_BYTES, WORKING);
    this.scratches.set(name, data);
    return describe({ data, width, height }, name) as BufferPixels;
  }

  /** oidn-web's callers map normals to 0..1 themselves. */
  signedNormals(normal: GpuImage): BufferPixels {
    const signed = this.scratch('signed normal', normal);
    this.converter.convert('signNormal', normal, signed.data);
    return signed;
  }

  requestProfile(): boolean {
    return (this.profileWanted = this.network instanceof GpuNetwork && this.device.features.has('timestamp-query'));
  }

  takeProfileRequest(): boolean {
    const wanted = this.profileWanted;
    this.profileWanted = false;
    return wanted;
  }

  /** A pool's time is in its convolution's, and all that is outside the network counts as 'input-pack'. */
  recordProfile(times: Promise<LayerTime[] | undefined>): void {
    this.lastProfile = times.then((stages = []) => {
      const sum = (some: LayerTime[]) => some.reduce((total, { milliseconds }) => total + milliseconds, 0);
      const steps = stages.slice(2, -2); // between encoding and decoding
      const nodes = this.spec.nodes.filter(({ op }) => op === 'conv2d' || op === 'maxPool2d');
      const layers = nodes.map(({ id }) => ({ id, durationMs: sum(steps.filter(({ name }) => name === id)) }));
      const outside = sum(stages.filter((stage) => !steps.includes(stage)));
      return { totalMs: sum(stages), layers: [{ id: 'input-pack', durationMs: outside }, ...layers] };
    });
    this.lastProfile.catch(ignore); // nobody has to ask for it
  }

  resources(): OIDNResourceSnapshot {
    const { live, created, destroyed, peakLive, byKind } = this.ledger.counts();
    return { live, created, destroyed, peakLive, pending: this.ledger.pending, byKind };
  }

  dispose(): void {
    this.network.dispose();
    this.buffers.freeAll();
  }
}

export function nativeSession(
  device: GPUDevice,
  tensors: Tensors,
  spec: UNetModelSpec,
  setting?: NativeUNetPrecisionSetting,
): Session<GpuNetwork> {
  return new Session(device, spec, resolveNativeUNetPrecision(device, setting), (settings) => {
    const model = core.modelFromTensors([...tensors], spec);
    try {
      return GpuNetwork.of(core, device, model, settings);
    } finally {
      core.destroy(model);
    }
  });
}
