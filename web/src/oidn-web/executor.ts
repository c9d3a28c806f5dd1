// The network alone: no transfer curve, exposure or pacing.
import { disposed, refuse } from '../errors.js';
import { describe, type GpuImage } from '../image.js';
import { MAPPABLE } from '../webgpu/buffers.js';
import { checked } from '../webgpu/device.js';
import { MAP_MODE_READ } from '../webgpu/usage.js';
import { checkImageSize } from './images.js';
import type { HostTensor, ValidatedUNetModel } from './model-types.js';
import {
  ENCODED,
  type NativeUNetExecutionProfile,
  type NativeUNetKernelSetting,
  type NativeUNetPrecision,
  type NativeUNetPrecisionSetting,
  type OIDNResourceSnapshot,
  Session,
} from './session.js';

export interface NativeUNetOptions {
  precision?: NativeUNetPrecisionSetting;
  /** A hint. The kernel of each layer is chosen for the device. */
  kernel?: NativeUNetKernelSetting;
  /** For how many sizes a result stays valid. Default: 2. */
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

export class NativeUNetExecutor {
  readonly precision: NativeUNetPrecision;
  readonly kernelSetting: NativeUNetKernelSetting;
  readonly maxSpatialInputBlocks: number = 0;
  readonly subgroupsAvailable: boolean;

  private readonly session: Session;
  private readonly roles: string[];
  private readonly sizesKept: number;
  private disposed = false;

  constructor(device: GPUDevice, model: ValidatedUNetModel, options: NativeUNetOptions = {}) {
    this.session = new Session(device, tensorsOf(model), model.spec, options.precision);
    this.roles = INPUTS.slice(0, model.inputChannels / 3);
    this.sizesKept = options.shapeCacheSize ?? 2;
    this.precision = this.session.precision;
    this.kernelSetting = options.kernel ?? 'auto';
    this.subgroupsAvailable = device.features.has('subgroups');
  }

  prepare(): Promise<void> {
    return this.session.prepare();
  }

  /** Takes a buffer of four floats a pixel for each three channels. All work is submitted when it returns. */
  execute(buffers: readonly GPUBuffer[], width: number, height: number): GPUBuffer {
    const { session, roles } = this;
    this.check(width, height);
    if (buffers.length !== roles.length) refuse(`the model takes ${roles.length} buffers, but got ${buffers.length}`);
    const images = buffers.map((data, i) => describe({ data, width, height }, roles[i] ?? ''));
    const [color, albedo, normal] = images as [GpuImage, GpuImage?, GpuImage?];

    const output = session.output(color, this.sizesKept);
    const profile = session.takeProfileRequest();
    const pass = { kind: ENCODED, exposure: 1, color, albedo, output, channels: 'rgb', profile } as const;
    const job = session.network.begin({ ...pass, normal: normal && session.signedNormals(normal) });
    job.submit(Infinity);
    if (profile) session.recordProfile(job.layerTimes());
    return output.data;
  }

  /** From interleaved channels to interleaved RGB. */
  async executeCPU(values: Float32Array, width: number, height: number): Promise<Float32Array> {
    const { session, roles } = this;
    const { device } = session;
    const [pixels, channels] = [width * height, 3 * roles.length];
    this.check(width, height);
    if (values.length !== pixels * channels)
      refuse(
        `${width}x${height} with ${channels} channels takes ${pixels * channels} values, but got ${values.length}`,
      );

    const rgba = new Float32Array(4 * pixels);
    const copy = session.buffers.create(rgba.byteLength, MAPPABLE);
    try {
      await checked(device, () => {
        const buffers = roles.map((role, image) => {
          for (let i = 0; i < rgba.length; i++) rgba[i] = values[(i >> 2) * channels + 3 * image + (i & 3)] ?? 0;
          const { data } = session.scratch(role, { width, height });
          device.queue.writeBuffer(data, 0, rgba);
          return data;
        });
        const encoder = device.createCommandEncoder();
        encoder.copyBufferToBuffer(this.execute(buffers, width, height), 0, copy, 0, copy.size);
        device.queue.submit([encoder.finish()]);
      });
      await copy.mapAsync(MAP_MODE_READ);
      rgba.set(new Float32Array(copy.getMappedRange()));
    } finally {
      session.buffers.free(copy);
    }
    return new Float32Array(3 * pixels).map((_, i) => rgba[i + Math.floor(i / 3)] ?? 0);
  }

  profileNextExecution(): boolean {
    return this.session.requestProfile();
  }

  getLastExecutionProfile(): Promise<NativeUNetExecutionProfile> | undefined {
    return this.session.lastProfile;
  }

  getResourceInfo(): OIDNResourceSnapshot {
    return this.session.resources();
  }

  dispose(): void {
    this.disposed = true;
    this.session.dispose();
  }

  private check(width: number, height: number): void {
    if (this.disposed) throw disposed('the executor');
    checkImageSize({ width, height });
  }
}
