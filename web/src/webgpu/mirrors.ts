// Copies of the images that shaders cannot use where they are. They have the same bytes, so no pixel is converted on
// the caller's thread.
import { refuse } from '../errors.js';
import { extent, type GpuImage, type HostImage, type Image, isSame, type Layout } from '../image.js';
import { bytesOf } from '../module.js';
import { imagesOf, isOutput, keepsSome, mapImages, type Run } from '../run.js';
import { type Buffers, MAPPABLE, WORKING } from './buffers.js';
import { PagedBuffer } from './paged.js';
import { BufferUsage, MAP_MODE_READ } from './usage.js';

/** An image as shaders reach it. */
export type DeviceImage = GpuImage | (Layout & { memory: 'buffer'; data: PagedBuffer });

/** Its buffers stay for the next frame. */
export class Mirrors {
  private readonly mirrors = new Map<number, PagedBuffer>(); // by the images' numbers
  private readonly spareMappables: GPUBuffer[] = [];

  constructor(private readonly buffers: Buffers) {}

  upload(run: Run): Run<DeviceImage> {
    const { color, output } = run;
    // Alpha goes from one to the other in a dispatch, and none may both read and write a buffer.
    const isInTheWay = run.copiesAlpha && color.data === output.data && !isSame(color, output);
    return mapImages(run, (image, index) => {
      if (index === 0 && isInTheWay && image.memory === 'buffer') return this.setAside(image);
      return this.mirror(index, image, !isOutput(index) || keepsSome(run, image));
    });
  }

  /**
   * Brings these rows of the outputs that are arrays home, as all that is submitted leaves them. After an abort it writes
   * nothing. Undefined if there is nothing to bring.
   */
  download(run: Run, firstRow: number, endRow: number, signal?: AbortSignal): Promise<unknown> | undefined {
    const reads = imagesOf(run).flatMap((image, index) =>
      isOutput(index) && image?.memory === 'array' && endRow > firstRow
        ? this.readRows(index, image, [firstRow, endRow], signal)
        : [],
    );
    return reads.length > 0 ? Promise.all(reads) : undefined;
  }

  private readRows(index: number, output: HostImage, [firstRow, endRow]: [number, number], signal?: AbortSignal) {
    const [begin, end] = [firstRow * output.bytesPerRow, endRow * output.bytesPerRow];
    const first = begin - (begin % 4);
    const mirror = this.mirrors.get(index) as PagedBuffer;
    return mirror.spans(first, Math.ceil(end / 4) * 4 - first).map(({ page, inPage, inRange, size }) =>
      this.read(page, inPage, size, (bytes) => {
        const at = first + inRange;
        const skipped = Math.max(begin - at, 0);
        if (!signal?.aborted) bytesOf(output.data).set(new Uint8Array(bytes).subarray(skipped, end - at), at + skipped);
      }),
    );
  }

  /** Shows `use` a part of a buffer, as all that is submitted leaves it. Several reads may be under way. */
  async read<Result>(
    from: GPUBuffer,
    offset: number,
    size: number,
    use: (bytes: ArrayBuffer) => Result,
  ): Promise<Result> {
    const { buffers, spareMappables } = this;
    // Slices differ in height, and only a few sizes let them share their buffers.
    const room = Math.min(2 ** Math.ceil(Math.log2(size)), from.size);
    const spare = spareMappables.findIndex((buffer) => buffer.size === room);
    const mappable = spare < 0 ? buffers.create(room, MAPPABLE) : (spareMappables.splice(spare, 1)[0] as GPUBuffer);
    const encoder = buffers.device.createCommandEncoder();
    encoder.copyBufferToBuffer(from, offset, mappable, 0, size);
    buffers.device.queue.submit([encoder.finish()]);

    await mappable.mapAsync(MAP_MODE_READ, 0, size);
    const result = use(mappable.getMappedRange(0, size));
    mappable.unmap();
    spareMappables.push(mappable);
    return result;
  }

  private buffer(index: number, size: number): PagedBuffer {
    const old = this.mirrors.get(index);
    // The images of one frame take turns in an operation's places, and have from one channel to four.
    if (old && old.size >= size && old.size <= 4 * size) return old;
    old?.free();
    for (const spare of this.spareMappables.splice(0)) this.buffers.free(spare);
    const buffer = new PagedBuffer(this.buffers, size, WORKING);
    this.mirrors.set(index, buffer);
    return buffer;
  }

  private mirror(index: number, image: Image, withPixels: boolean): DeviceImage {
    if (image.memory !== 'array') return image;
    const data = this.buffer(index, extent(image));
    if (withPixels) {
      // Writes are of whole words.
      const bytes = bytesOf(image.data);
      const whole = bytes.length - (bytes.length % 4);
      data.write(0, bytes.subarray(0, whole));
      if (whole < bytes.length) data.write(whole, Uint8Array.of(...bytes.subarray(whole), 0, 0, 0).subarray(0, 4));
    }
    return inBuffer(image, data);
  }

  private setAside(color: GpuImage & { memory: 'buffer' }): DeviceImage {
    if (!(color.data.usage & BufferUsage.COPY_SRC))
      refuse("the color image's buffer needs the usage COPY_SRC, to hold the output elsewhere than in its place");
    const layout = { ...color, offset: color.offset % 4 };
    const copy = this.buffer(0, extent(layout));
    const { device } = this.buffers;
    const encoder = device.createCommandEncoder();
    for (const { page, inRange, size } of copy.spans(0, copy.size))
      encoder.copyBufferToBuffer(color.data, color.offset - layout.offset + inRange, page, 0, size);
    device.queue.submit([encoder.finish()]);
    return inBuffer(layout, copy);
  }
}

// A single page is bound as it is.
function inBuffer(layout: Layout, data: PagedBuffer): DeviceImage {
  const [page, another] = data.pages;
  return page && !another ? { ...layout, memory: 'buffer', data: page } : { ...layout, memory: 'buffer', data };
}
