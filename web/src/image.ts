// The images that callers bring, checked and brought into one form.
import { choice, DenoiseError, refuse } from './errors.js';
import type {
  AlbedoEncoding,
  ArrayImage,
  BufferImage,
  NormalEncoding,
  OutputImage,
  PixelArray,
  PixelFormat,
  WebGlImage,
} from './types.js';
import { BufferUsage, TextureUsage } from './webgpu/usage.js';

// The order is that of usp::Format.
export const FORMATS = ['float32', 'float16', 'uint8'] as const;
const ELEMENT_BYTES = { float32: 4, float16: 2, uint8: 1 };

// The core addresses an image with 32-bit signed integers.
const MOST_BYTES = 2 ** 31 - 4;

export interface Layout {
  width: number;
  height: number;
  format: PixelFormat;
  /** As stored: the fourth is alpha. */
  channels: number;
  offset: number;
  bytesPerRow: number;
  blueFirst?: boolean;
  /** The channels that are meant, from the first and up to the second. Default: all but alpha. */
  part?: [number, number];
  /** Of a guide, if it is not the default. */
  encoding?: AlbedoEncoding | NormalEncoding;
}

export type HostImage = Layout & { memory: 'array'; data: PixelArray };
export type GpuImage = Layout & ({ memory: 'buffer'; data: GPUBuffer } | { memory: 'texture'; data: GPUTexture });
export type Image = HostImage | GpuImage;
/** Only the caller's textures have a `role`, for messages. */
export type GlImage = Layout & { memory: 'gl-texture'; data: WebGLTexture; role?: string };
export type AnyImage = Image | GlImage;

/** Only their context knows anything of WebGL's textures. */
export interface GlTextures {
  describe(given: WebGlImage, role: string): GlImage;
  like(image: GlImage): WebGlImage;
  free(image: GlImage): void;
}

const ARRAY_FORMATS: Partial<Record<string, PixelFormat>> = {
  Float32Array: 'float32',
  Float16Array: 'float16',
  Uint8Array: 'uint8',
  Uint8ClampedArray: 'uint8',
};

// Textures that can be written. Any other is only sampled, which gives linear RGBA.
const PLAIN_TEXELS = /^(r|rg|rgba|bgra)(32float|16float|8unorm)$/;
const SAMPLED_TEXELS = /^(\w+-srgb|\w+ufloat|rgba8snorm)$/;

export const isPlain = (texture: GPUTexture): boolean => PLAIN_TEXELS.test(texture.format);

/** The level and layer that an image is in. */
export const viewOf = (texture: GPUTexture): GPUTextureView =>
  texture.createView({ dimension: '2d', mipLevelCount: 1, arrayLayerCount: 1 });

// Node has no global classes to ask `instanceof` about, and another frame has its own.
const has = (value: unknown, key: string) => typeof value === 'object' && value !== null && key in value;
export const isTexture = (value: unknown): value is GPUTexture => has(value, 'createView');
export const isBuffer = (value: unknown): value is GPUBuffer => has(value, 'mapAsync');
const isGlTexture = (value: unknown) => Object.prototype.toString.call(value) === '[object WebGLTexture]';

export const pixelBytes = (image: Pick<Layout, 'format' | 'channels'>): number =>
  ELEMENT_BYTES[image.format] * image.channels;

/** From the start of its memory to the end of its last pixel, in whole words. */
export function extent(image: Layout): number {
  const bytes = image.offset + (image.height - 1) * image.bytesPerRow + image.width * pixelBytes(image);
  return image.width * image.height > 0 ? Math.ceil(bytes / 4) * 4 : 0;
}

export const partOf = (image: Layout): [number, number] => image.part ?? [0, Math.min(image.channels, 3)];

// Arrays are views, and several can be of one memory.
export const memoryOf = (image: AnyImage): unknown => (image.memory === 'array' ? image.data.buffer : image.data);
export const startOf = (image: AnyImage): number => (image.memory === 'array' ? image.data.byteOffset : image.offset);

/** Whether each pixel of one has the bytes of that pixel of the other. */
export const isSame = (a: AnyImage, b: AnyImage): boolean =>
  memoryOf(a) === memoryOf(b) &&
  startOf(a) === startOf(b) &&
  a.bytesPerRow === b.bytesPerRow &&
  pixelBytes(a) === pixelBytes(b);

/** Throws unless the image can serve as the `role`, such as 'color'. One that ends in 'output' is written. */
export function describe(given: OutputImage, role: string): Image;
export function describe(given: OutputImage, role: string, textures: GlTextures | undefined): AnyImage;
export function describe(given: OutputImage, role: string, textures?: GlTextures): AnyImage {
  const name = `the ${role} image`;
  if (isBuffer(given)) refuse(`${name} is a bare GPUBuffer; pass { data, width, height }`);
  if (isGlTexture(given)) refuse(`${name} is a bare WebGLTexture; pass { data, width, height }`);
  if (!isTexture(given) && !has(given, 'data'))
    refuse(
      `${name} must be { data, width, height } or a GPUTexture${role.endsWith('output') ? '' : ', or a canvas or bitmap'}`,
    );
  const { width, height } = given;
  if (!isCount(width) || !isCount(height)) refuse(`${name} is ${width}x${height}, which are not whole numbers`);

  const data = isTexture(given) ? given : given.data;
  if (isTexture(data)) return describeTexture(data, width, height, name, role.endsWith('output'));
  if (isGlTexture(data)) {
    if (textures) return textures.describe({ data, width, height } as WebGlImage, role);
    throw new DenoiseError('unsupported', `${name} is a WebGLTexture, which needs the engine webgl2 on its context`);
  }
  const image = isBuffer(data) ? describeBuffer(given as BufferImage, name) : describeArray(given as ArrayImage, name);
  if (extent(image) > MOST_BYTES) throw new DenoiseError('unsupported', `${name} is past the limit of 2 GiB`);
  return image;
}

const isCount = (value: number) => Number.isInteger(value) && value >= 0;

function describeArray({ data, width, height, format: stated }: ArrayImage, name: string): HostImage {
  const type = Object.prototype.toString.call(data).slice('[object '.length, -1);
  if (type === 'Uint16Array' && stated !== 'float16')
    refuse(`${name} is a Uint16Array; if it holds halves, say format: 'float16'`);
  const format = type === 'Uint16Array' ? 'float16' : ARRAY_FORMATS[type];
  if (!format) refuse(`${name}'s data is of type ${type}, not one of ${Object.keys(ARRAY_FORMATS).join(', ')}`);
  if (stated && stated !== format) refuse(`${name} is a ${type}, which cannot have the format '${stated}'`);

  const channels = width * height === 0 && data.length === 0 ? 4 : data.length / (width * height);
  if (![1, 2, 3, 4].includes(channels))
    refuse(`${name} is ${width}x${height}, so its ${data.length} values are not 1, 2, 3 or 4 a pixel`);
  const bytesPerRow = width * pixelBytes({ format, channels });
  return { memory: 'array', data, width, height, format, channels, offset: 0, bytesPerRow };
}

function describeBuffer(given: BufferImage, name: string): GpuImage {
  const { data, width, height, format = 'float32', channels = 4, offset = 0 } = given;
  choice(`${name}'s format`, format, FORMATS);
  if (![1, 2, 3, 4].includes(channels)) refuse(`${name} has ${channels} channels; it must have 1 to 4`);
  const { bytesPerRow = width * pixelBytes({ format, channels }) } = given;
  const element = ELEMENT_BYTES[format];
  if (!isCount(offset / element) || !isCount(bytesPerRow / element))
    refuse(`${name}'s offset and bytesPerRow must be multiples of ${element}`);

  const image = { memory: 'buffer', data, width, height, format, channels, offset, bytesPerRow } as const;
  if (extent(image) > data.size) refuse(`${name} needs ${extent(image)} bytes, but its buffer has ${data.size}`);
  if (!(data.usage & BufferUsage.STORAGE)) refuse(`${name}'s buffer needs the usage STORAGE`);
  return image;
}

function describeTexture(data: GPUTexture, width: number, height: number, name: string, written: boolean): GpuImage {
  if (!isPlain(data) && (written || !SAMPLED_TEXELS.test(data.format)))
    refuse(`${name} is a ${data.format} texture; use a 32float, 16float or 8unorm one`);
  if (width > data.width || height > data.height)
    refuse(`${name} is ${width}x${height}, but its texture is ${data.width}x${data.height}`);
  const needed = written ? TextureUsage.COPY_SRC | TextureUsage.COPY_DST : TextureUsage.TEXTURE_BINDING;
  if ((data.usage & needed) !== needed)
    refuse(`${name}'s texture needs the usage ${written ? 'COPY_SRC and COPY_DST' : 'TEXTURE_BINDING'}`);

  const [, order = 'rgba', type = '16float'] = PLAIN_TEXELS.exec(data.format) ?? [];
  const format = type === '32float' ? 'float32' : type === '16float' ? 'float16' : 'uint8';
  const channels = order.length;
  const bytesPerRow = width * pixelBytes({ format, channels });
  return {
    memory: 'texture',
    data,
    width,
    height,
    format,
    channels,
    offset: 0,
    bytesPerRow,
    blueFirst: order === 'bgra',
  };
}
