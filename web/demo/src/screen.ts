import type { BufferImage } from 'unspeckle';

import code from './screen.wgsl?raw';

/** A canvas that shows an HDR image in a buffer. */
export class Screen {
  readonly #device: GPUDevice;
  readonly #context: GPUCanvasContext;
  readonly #pipeline: GPURenderPipeline;
  readonly #bindings: GPUBindGroup;

  constructor(device: GPUDevice, canvas: HTMLCanvasElement, { data, width, height }: BufferImage) {
    const format = navigator.gpu.getPreferredCanvasFormat();
    const module = device.createShaderModule({ code });
    this.#device = device;
    this.#context = Object.assign(canvas, { width, height }).getContext('webgpu') as GPUCanvasContext;
    this.#context.configure({ device, format });
    this.#pipeline = device.createRenderPipeline({
      layout: 'auto',
      vertex: { module },
      fragment: { module, targets: [{ format }], constants: { WIDTH: width } },
    });
    this.#bindings = device.createBindGroup({
      layout: this.#pipeline.getBindGroupLayout(0),
      entries: [{ binding: 0, resource: { buffer: data } }],
    });
  }

  draw(): void {
    const encoder = this.#device.createCommandEncoder();
    const view = this.#context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: 'clear', storeOp: 'store' }] });
    pass.setPipeline(this.#pipeline);
    pass.setBindGroup(0, this.#bindings);
    pass.draw(3);
    pass.end();
    this.#device.queue.submit([encoder.finish()]);
  }
}
