// The new image that a call returns when the caller brings none.
import { refuse } from './errors.js';
import { extent, type Image, isPlain, isTexture, pixelBytes } from './image.js';
import type { BufferImage, OutputImage, PixelArray } from './types.js';
import { BufferUsage, TextureUsage } from './webgpu/usage.js';

/** `image` is the description of `color`. On the GPU, the result has the same usages, and can be copied. */
export function imageLike(color: OutputImage, image: Image, owner: GPUDevice | undefined): OutputImage {
  const { width, height, format, channels } = image;
  if (image.memory === 'array') {
    const data = newArrayLike(image.data);
    if (typeof ImageData !== 'undefined' && color instanceof ImageData)
      return new ImageData(data as ImageDataArray, width, height, color);
    return { data, width, height, ...('format' in color && { format }) };
  }
  const device = owner as GPUDevice;
  if (image.memory === 'buffer') {
    const size = extent({ ...image, offset: 0, bytesPerRow: width * pixelBytes(image) });
    const data = device.createBuffer({ size, usage: image.data.usage | BufferUsage.COPY_SRC | BufferUsage.COPY_DST });
    return { data, width, height, format, channels } as BufferImage;
  }
  if (width * height === 0) refuse('a texture cannot be empty');
  const data = device.createTexture({
    size: [width, height],
    format: isPlain(image.data) ? image.data.format : 'rgba16float',
    usage: image.data.usage | TextureUsage.COPY_SRC | TextureUsage.COPY_DST,
  });
  return isTexture(color) ? data : { data, width, height };
}

// Not by its constructor, which for Node's Buffer is deprecated.
function newArrayLike(array: PixelArray): PixelArray {
  const type = array[Symbol.toStringTag];
  return new (globalThis[type] as new (length: number) => PixelArray)(array.length);
}
