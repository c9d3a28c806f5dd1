// Array images, on their way into textures and out of them. No value is converted on the caller's thread.
import type { AnyImage, HostImage } from '../image.js';
import { regionOf, type Run, writtenPart } from '../run.js';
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
export function paste(words: Uint32Array, firstRow: number, image: HostImage, run: Run<AnyImage>): void {
  const { data, width, format, channels } = image;
  const bits = new BITS[format](data.buffer as ArrayBuffer, data.byteOffset, data.length);
  const [first, end] = writtenPart(run, image);
  const [left, right, top, bottom] = regionOf(run);
  for (let y = Math.max(top, firstRow); y < Math.min(bottom, firstRow + words.length / 4 / width); y++) {
    const row = words.subarray(4 * ((y - firstRow) * width + left), 4 * ((y - firstRow) * width + right));
    const start = (y * width + left) * channels;
    if (end - first === 4) bits.set(row, start);
    else {
      for (let from = 0, to = start; from < row.length; from += 4, to += channels)
        for (let c = first; c < end; c++) bits[to + c] = row[from + c] as number;
    }
  }
}
