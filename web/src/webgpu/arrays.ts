// Arrays reach the shaders as buffers with the same bytes, so no pixel is converted on the caller's thread.
import { extent, type GpuImage, type HostImage, type Image } from '../image.js';
import { bytesOf } from '../module.js';
import { keepsOutput, type Pass } from '../pass.js';
import { type Buffers, MAPPABLE, WORKING } from './buffers.js';
import { MAP_MODE_READ } from './usage.js';

/** Its buffers stay for the next frame. */
export class ArrayMirrors {
  private readonly mirrors = new Map<string, GPUBuffer>();

  constructor(private readonly buffers: Buffers) {}

  upload(pass: Pass): Pass<GpuImage> {
    const { color, albedo, normal, output } = pass;
    return {
      ...pass,
      color: this.mirror('color', color, true),
      albedo: albedo && this.mirror('albedo', albedo, true),
      normal: normal && this.mirror('normal', normal, true),
      output: this.mirror('output', output, keepsOutput(pass)),
    };
  }

  /** Brings these rows of the output home, as all that is submitted leaves them. After an abort it writes nothing. */
  async download(output: HostImage, firstRow: number, endRow: number, signal?: AbortSignal): Promise<void> {
    const [begin, end] = [firstRow * output.bytesPerRow, endRow * output.bytesPerRow];
    const skipped = begin % 4;
    const size = Math.ceil(end / 4) * 4 - (begin - skipped);
    const mappable = this.buffer('download', extent(output), MAPPABLE);
    const { device } = this.buffers;
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(this.buffer('output', extent(output), WORKING), begin - skipped, mappable, 0, size);
    device.queue.submit([encoder.finish()]);

    await mappable.mapAsync(MAP_MODE_READ, 0, size);
    if (!signal?.aborted)
      bytesOf(output.data).set(new Uint8Array(mappable.getMappedRange(0, size), skipped, end - begin), begin);
    mappable.unmap();
  }

  private buffer(name: string, size: number, usage: number): GPUBuffer {
    const buffer = this.buffers.resized(this.mirrors.get(name), size, usage);
    this.mirrors.set(name, buffer);
    return buffer;
  }

  private mirror(role: string, image: Image, withPixels: boolean): GpuImage {
    if (image.memory !== 'array') return image;
    const data = this.buffer(role, extent(image), WORKING);
    if (withPixels) {
      // Writes are of whole words.
      const bytes = bytesOf(image.data);
      const whole = bytes.length - (bytes.length % 4);
      const { queue } = this.buffers.device;
      queue.writeBuffer(data, 0, bytes, 0, whole);
      if (whole < bytes.length) queue.writeBuffer(data, whole, Uint8Array.of(...bytes.subarray(whole), 0, 0, 0), 0, 4);
    }
    return { ...image, memory: 'buffer', data };
  }
}
