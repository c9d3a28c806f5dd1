// Array images, on their way into textures and out of them. No value is converted on the caller's thread.
import type { HostImage } from '../image.js';
import type { Pass } from '../pass.js';
import type { Gl } from './context.js';
import { transfer } from './state.js';

const ELEMENTS = { float32: Float32Array, float16: Uint16Array, uint8: Uint8Array };
const BITS = { ...ELEMENTS, float32: Uint32Array };

export function upload(gl: Gl, { data, width, height, format, channels }: HostImage, texture: WebGLTexture): void {
  const order = [gl.RED, gl.RG, gl.RGB][channels - 1] ?? gl.RGBA;
  const type = { float32: gl.FLOAT, float16: gl.HALF_FLOAT, uint8: gl.UNSIGNED_BYTE }[format];
  const elements = new ELEMENTS[format](data.buffer as ArrayBuffer, data.byteOffset, data.length);
  gl.bindTexture(gl.TEXTURE_2D, texture);
  transfer(gl, 'UNPACK', () => {
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, width, height, order, type, elements);
  });
}

/** `words` are whole rows, with the bits of four values for each pixel. */
export function paste(words: Uint32Array, firstRow: number, image: HostImage, written: Pass['channels']): void {
  const { data, width, format, channels } = image;
  const bits = new BITS[format](data.buffer as ArrayBuffer, data.byteOffset, data.length);
  const start = firstRow * width * channels;
  if (written === 'rgb+alpha') {
    bits.set(words, start);
    return;
  }
  const [first, end] = written === 'alpha' ? [3, 4] : [0, Math.min(channels, 3)];
  for (let from = 0, to = start; from < words.length; from += 4, to += channels)
    for (let c = first; c < end; c++) bits[to + c] = words[from + c] as number;
}
