// The path tracer's frames, denoised on the device that made them.
import type { ArrayImage, BufferImage, Denoiser } from 'unspeckle';

import { element, type Drawn, type View } from './page.js';
import { Screen } from './screen.js';
import type { Settings } from './settings.js';
import { Camera } from './tracer/camera.js';
import { createImage, Tracer, type Size } from './tracer/tracer.js';

const CONVERGED_SAMPLES = 1024;

export class LiveView implements View {
  readonly #device: GPUDevice;
  readonly #camera: Camera;
  readonly #tracer: Tracer;
  readonly #denoised: BufferImage;
  readonly #screens: Screen[];

  constructor(device: GPUDevice, size: Size) {
    const noisy = element('live-noisy', HTMLCanvasElement);
    this.#device = device;
    this.#camera = new Camera(noisy);
    this.#tracer = new Tracer(device, size);
    this.#denoised = createImage(device, size);
    this.#screens = [
      new Screen(device, noisy, this.#tracer.color),
      new Screen(device, element('live-denoised', HTMLCanvasElement), this.#denoised),
    ];
  }

  takeChange({ motion }: Settings): boolean {
    const isConverging = motion === 'converging' && this.#tracer.samples < CONVERGED_SAMPLES;
    return motion === 'moving' || isConverging || this.#camera.wasDragged;
  }

  prepare(denoiser: Denoiser): Promise<void> {
    return denoiser.prepare({ albedo: true, normal: true });
  }

  async draw(denoiser: Denoiser, { samples, motion }: Settings, profile: boolean): Promise<Drawn> {
    const accumulate = motion === 'converging' && !this.#camera.wasDragged;
    // Waiting here keeps the tracer's time out of the denoiser's figure.
    await this.#tracer.trace(this.#camera.nextPose(motion === 'moving'), Number(samples), accumulate);

    const { color, albedo, normal } = this.#tracer;
    if (denoiser.info.engine === 'webgpu') {
      await denoiser.denoise({ color, albedo, normal, output: this.#denoised, profile });
    } else {
      const copies = await Promise.all([this.#readBack(color), this.#readBack(albedo), this.#readBack(normal)]);
      const result = await denoiser.denoise({ color: copies[0], albedo: copies[1], normal: copies[2], profile });
      this.#device.queue.writeBuffer(this.#denoised.data, 0, result.data);
    }
    for (const screen of this.#screens) screen.draw();

    const count = this.#tracer.samples;
    return { ...color, noisyLabel: `${count} ${count === 1 ? 'sample' : 'samples'} per pixel` };
  }

  async #readBack({ data, width, height }: BufferImage): Promise<ArrayImage<Float32Array<ArrayBuffer>>> {
    const copy = this.#device.createBuffer({
      size: data.size,
      usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
    });
    const encoder = this.#device.createCommandEncoder();
    encoder.copyBufferToBuffer(data, 0, copy, 0, data.size);
    this.#device.queue.submit([encoder.finish()]);
    await copy.mapAsync(GPUMapMode.READ);
    const pixels = new Float32Array(copy.getMappedRange().slice(0));
    copy.destroy();
    return { data: pixels, width, height };
  }
}
