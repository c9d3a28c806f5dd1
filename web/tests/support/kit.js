// What tests do with images. It runs in Node, in a page and in a worker.
import { readGlTexture, toGlTexture } from './gl-kit.js';

export * from './gl-kit.js';

const COPY_SRC = 4;
const COPY_DST = 8;
const STORAGE = 128;
const MAP_READ = 1;
const TEXTURE_USAGE = 7; // COPY_SRC, COPY_DST and TEXTURE_BINDING

export function random(seed) {
  return () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/** A noisy render of lit, checkered waves, as float RGBA. Its alpha is a noisy disc. */
export function scene(width, height, brightness = 1) {
  const next = random(width * 1000 + height);
  const [color, albedo, normal] = [0, 1, 2].map(() => ({ data: new Float32Array(4 * width * height), width, height }));
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at += 4) {
      const slope = [0.6 * Math.sin(x / 7), 0.6 * Math.cos(y / 9)];
      const facing = Math.sqrt(1 - slope[0] ** 2 - slope[1] ** 2);
      const paint = ((x >> 4) + (y >> 4)) % 2 ? [0.8, 0.3, 0.2] : [0.2, 0.5, 0.7];
      const light = brightness * (0.2 + facing + slope[0]) * -Math.log(1 - next());
      const alpha = coverage(x, y, width, height);
      color.data.set(
        [...paint.map((value) => value * light), [0, 1, 2, 3].filter(() => next() < alpha).length / 4],
        at,
      );
      albedo.data.set(paint, at);
      normal.data.set([...slope, facing], at);
    }
  }
  return { color, albedo, normal };
}

export const coverage = (x, y, width, height) => Math.max(1 - 2 * Math.hypot(x / width - 0.5, y / height - 0.5), 0);

export const mapImages = (images, change) =>
  Object.fromEntries(Object.entries(images).map(([role, image]) => [role, change(image, role)]));

export const channel = (data, index) => data.filter((_, at) => at % 4 === index);
export const withoutAlpha = (image) => ({ ...image, data: image.data.filter((_, at) => at % 4 !== 3) });

export function toBytes(image, role) {
  const data = Uint8ClampedArray.from(image.data, (value) => 255 * (role === 'normal' ? (value + 1) / 2 : value));
  return { ...image, data };
}

export function fromBytes(image, role) {
  return {
    ...image,
    data: Float32Array.from(image.data, (byte) => (role === 'normal' ? byte / 127.5 - 1 : byte / 255)),
  };
}

// Both are for finite values. The first truncates.
export function toHalves(image) {
  const data = Uint16Array.from(image.data, (value) => {
    const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), -14);
    return (value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + Math.floor(Math.abs(value) * 2 ** (10 - exponent));
  });
  return { ...image, data, format: 'float16' };
}

export function fromHalves({ data, width, height }) {
  const value = (bits, exponent = Math.max((bits >> 10) & 31, 1)) =>
    (bits & 0x8000 ? -1 : 1) * ((bits & 0x7fff) - ((exponent - 1) << 10)) * 2 ** (exponent - 25);
  return { data: Float32Array.from(data, (bits) => value(bits)), width, height };
}

const formatOf = (data) => ({ 4: 'float32', 2: 'float16', 1: 'uint8' })[data.BYTES_PER_ELEMENT];

export function toBuffer(device, { data, width, height }) {
  const buffer = device.createBuffer({ size: data.byteLength, usage: STORAGE | COPY_SRC | COPY_DST });
  device.queue.writeBuffer(buffer, 0, data);
  return { data: buffer, width, height, format: formatOf(data) };
}

export function toTexture(device, { data, width, height }, format) {
  format ??= { float32: 'rgba32float', float16: 'rgba16float', uint8: 'rgba8unorm' }[formatOf(data)];
  const texture = device.createTexture({ size: [width, height], format, usage: TEXTURE_USAGE });
  device.queue.writeTexture({ texture }, data, { bytesPerRow: data.byteLength / height }, [width, height]);
  return texture;
}

/** An array image in the memory of that name. For 'gl-texture' the device is a context. */
export function placed(device, image, memory) {
  if (memory === 'gl-texture') return toGlTexture(device, image);
  return memory === 'buffer' ? toBuffer(device, image) : memory === 'texture' ? toTexture(device, image) : image;
}

/** The values of an RGBA image in any memory. */
export async function read(device, image, Type = Float32Array) {
  if (ArrayBuffer.isView(image.data)) return image.data;
  if (device.readPixels) return readGlTexture(device, image, Type);
  const rowBytes = image.width * 4 * Type.BYTES_PER_ELEMENT;
  const bytesPerRow = Math.ceil(rowBytes / 256) * 256;
  const buffer = device.createBuffer({
    size: image.data?.size ?? bytesPerRow * image.height,
    usage: MAP_READ | COPY_DST,
  });
  const encoder = device.createCommandEncoder();
  if (image.data) encoder.copyBufferToBuffer(image.data, 0, buffer, 0, buffer.size);
  else encoder.copyTextureToBuffer({ texture: image }, { buffer, bytesPerRow }, [image.width, image.height]);
  device.queue.submit([encoder.finish()]);
  await buffer.mapAsync(MAP_READ);
  const mapped = new Uint8Array(buffer.getMappedRange());
  const bytes = image.data ? mapped.slice() : mapped.filter((_, at) => at % bytesPerRow < rowBytes);
  buffer.destroy();
  return new Type(bytes.buffer);
}

/** What a promise rejects with, as plain data. */
export const failure = (promise) =>
  promise.then(
    () => 'no failure',
    ({ name, code, message }) => ({ name, code, message }),
  );
