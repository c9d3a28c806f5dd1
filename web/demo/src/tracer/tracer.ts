import type { BufferImage } from 'unspeckle';

import type { Pose } from './camera.js';
import scene from './scene.wgsl?raw';
import trace from './trace.wgsl?raw';

export interface Size {
  width: number;
  height: number;
}

const FRAME_BYTES = 48; // of the shader's Frame
const GROUP_SIDE = 8;

/** Of four floats a pixel. */
export function createImage(device: GPUDevice, { width, height }: Size): BufferImage {
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  return { data: device.createBuffer({ size: 16 * width * height, usage }), width, height };
}

export class Tracer {
  readonly color: BufferImage;
  readonly albedo: BufferImage;
  readonly normal: BufferImage;
  /** Per pixel, in the images as they are. */
  samples = 0;

  readonly #device: GPUDevice;
  readonly #frame: GPUBuffer;
  readonly #pipeline: Promise<GPUComputePipeline>;
  #seed = 0;

  constructor(device: GPUDevice, size: Size) {
    this.color = createImage(device, size);
    this.albedo = createImage(device, size);
    this.normal = createImage(device, size);
    this.#device = device;
    this.#frame = device.createBuffer({ size: FRAME_BYTES, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
    const module = device.createShaderModule({ code: scene + trace });
    this.#pipeline = device.createComputePipelineAsync({ layout: 'auto', compute: { module } });
  }

  /** Resolves when the GPU is done. */
  async trace({ eye, focus, seconds }: Pose, samples: number, accumulate: boolean): Promise<void> {
    const pipeline = await this.#pipeline;
    const { width, height } = this.color;
    const earlier = accumulate ? this.samples : 0;
    this.samples = earlier + samples;

    const floats = new Float32Array(FRAME_BYTES / 4);
    const words = new Uint32Array(floats.buffer);
    floats.set([...eye, seconds], 0);
    words.set([width, height, samples, earlier], 4);
    floats.set(focus, 8);
    words.set([this.#seed++], 11);
    this.#device.queue.writeBuffer(this.#frame, 0, floats);

    const buffers = [this.#frame, this.color.data, this.albedo.data, this.normal.data];
    const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
    const encoder = this.#device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, this.#device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(Math.ceil(width / GROUP_SIDE), Math.ceil(height / GROUP_SIDE));
    pass.end();
    this.#device.queue.submit([encoder.finish()]);
    await this.#device.queue.onSubmittedWorkDone();
  }
}
