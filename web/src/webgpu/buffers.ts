import { DenoiseError } from '../errors.js';
import { type Ledger, Owner } from '../ledger.js';
import { BufferUsage } from './usage.js';

export const WORKING = BufferUsage.STORAGE | BufferUsage.COPY_SRC | BufferUsage.COPY_DST;
export const MAPPABLE = BufferUsage.MAP_READ | BufferUsage.COPY_DST;

/** Counted buffers that go together. */
export class Buffers extends Owner {
  constructor(
    readonly device: GPUDevice,
    ledger: Ledger,
  ) {
    super(ledger);
  }

  create(size: number, usage: number): GPUBuffer {
    const largest = this.device.limits.maxBufferSize;
    if (size > largest)
      throw new DenoiseError('out-of-memory', `a buffer of ${size} bytes is needed, and the device allows ${largest}`);
    return this.own('gpu-buffer', this.device.createBuffer({ label: 'unspeckle', size, usage }), size);
  }

  /** The buffer itself if it has that size, and otherwise one to replace it. */
  resized(buffer: GPUBuffer | undefined, size: number, usage: number): GPUBuffer {
    if (buffer?.size === size) return buffer;
    this.free(buffer);
    return this.create(size, usage);
  }

  filled(bytes: Uint8Array<ArrayBuffer>): GPUBuffer {
    const buffer = this.create(bytes.length, WORKING);
    this.device.queue.writeBuffer(buffer, 0, bytes);
    return buffer;
  }
}
