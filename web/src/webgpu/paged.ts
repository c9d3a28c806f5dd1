import type { Buffers } from './buffers.js';
import { capabilitiesOf } from './device.js';

/** The part of a range that lies in one page. */
interface Span {
  page: GPUBuffer;
  inPage: number;
  inRange: number;
  size: number;
}

/** Bytes in as many buffers as the device's maxBufferSize makes it take. Ranges are of whole words. */
export class PagedBuffer {
  readonly pages: GPUBuffer[] = [];
  private readonly pageSize: number;
  private gathered: GPUBuffer | undefined;

  constructor(
    private readonly buffers: Buffers,
    readonly size: number,
    private readonly usage: number,
  ) {
    const { maxBufferSize } = buffers.device.limits;
    this.pageSize = maxBufferSize - (maxBufferSize % 4);
    for (let at = 0; at < size; at += this.pageSize)
      this.pages.push(buffers.create(Math.min(size - at, this.pageSize), usage));
  }

  /** What a shader binds in place of a range, which may cross pages. */
  get window(): GPUBuffer {
    return (this.gathered ??= this.buffers.create(capabilitiesOf(this.buffers.device).largestBinding, this.usage));
  }

  spans(offset: number, size: number): Span[] {
    return this.pages.flatMap((page, index) => {
      const first = index * this.pageSize;
      const [begin, end] = [Math.max(offset, first), Math.min(offset + size, first + page.size)];
      return begin < end ? [{ page, inPage: begin - first, inRange: begin - offset, size: end - begin }] : [];
    });
  }

  write(offset: number, bytes: Uint8Array<ArrayBuffer>): void {
    for (const { page, inPage, inRange, size } of this.spans(offset, bytes.length))
      this.buffers.device.queue.writeBuffer(page, inPage, bytes, inRange, size);
  }

  toWindow(encoder: GPUCommandEncoder, offset: number, bytes: number): void {
    for (const { page, inPage, inRange, size } of this.spans(offset, bytes))
      encoder.copyBufferToBuffer(page, inPage, this.window, inRange, size);
  }

  fromWindow(encoder: GPUCommandEncoder, offset: number, bytes: number): void {
    for (const { page, inPage, inRange, size } of this.spans(offset, bytes))
      encoder.copyBufferToBuffer(this.window, inRange, page, inPage, size);
  }

  free(): void {
    for (const buffer of [...this.pages, this.gathered]) this.buffers.free(buffer);
  }
}
