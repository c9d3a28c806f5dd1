// Brings a texture of words home, without holding up the page.
import type { OwnBuffer, Surface } from './objects.js';
import type { Session } from './session.js';
import { transfer } from './state.js';

export const TEXEL_WORDS = 4;

/** Fills `words` with whole rows, as all that has been drawn so far leaves them. */
export async function readRows(
  session: Session,
  { surface, width, firstRow, layer = 0 }: { surface: Surface; width: number; firstRow: number; layer?: number },
  { buffer }: OwnBuffer,
  words: Uint32Array,
): Promise<void> {
  session.borrow((gl) => {
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
    gl.bufferData(gl.PIXEL_PACK_BUFFER, words.byteLength, gl.STREAM_READ);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, surface.framebuffer ?? null);
    gl.readBuffer(gl.COLOR_ATTACHMENT0 + layer);
    transfer(gl, 'PACK', () => {
      gl.readPixels(0, firstRow, width, words.length / TEXEL_WORDS / width, gl.RGBA_INTEGER, gl.UNSIGNED_INT, 0);
    });
  });
  await session.finished();
  session.borrow((gl) => {
    // It is gone if the denoiser was disposed of meanwhile.
    if (!gl.isBuffer(buffer)) return;
    gl.bindBuffer(gl.PIXEL_PACK_BUFFER, buffer);
    gl.getBufferSubData(gl.PIXEL_PACK_BUFFER, 0, words);
  });
}
