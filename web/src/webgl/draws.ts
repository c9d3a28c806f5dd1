// Says the core's draws to a borrowed context.
import type { Gl } from './context.js';
import type { OwnBuffer, Surface } from './objects.js';
import type { Draws } from './planner.js';

// The layout of usp::shader::Draw, in bytes and then in words.
const DRAW_BYTES = 768;
const PARAMS_AT = 256;
const [STAGE, TEXTURES, PAGES] = [1, 10, 16];
type Head = [
  shader: number,
  stage: number,
  target: number,
  left: number,
  right: number,
  top: number,
  bottom: number,
  mask: number,
  textures: number,
  pages: number,
];

/** What a network keeps on the GPU for as long as the context lives. */
export interface Constants {
  programs: WebGLProgram[];
  pages: OwnBuffer[];
  params: OwnBuffer;
}

const wordsOf = (draws: Draws, at: number) => new Int32Array(draws.buffer, draws.byteOffset + at, PARAMS_AT / 4);

/** `surfaces` are by usp::shader::TextureIndex. */
export function draw(gl: Gl, draws: Draws, constants: Constants, surfaces: (Surface | undefined)[]): void {
  const { programs, pages, params } = constants;
  gl.bindBuffer(gl.UNIFORM_BUFFER, params.buffer);
  gl.bufferData(gl.UNIFORM_BUFFER, draws, gl.STREAM_DRAW);

  for (let at = 0, lastShader = -1, lastTarget = -1; at < draws.length; at += DRAW_BYTES) {
    const words = wordsOf(draws, at);
    const [shader, , target, left, right, top, bottom, mask, textureCount, pageCount] = words as unknown as Head;
    if (shader !== lastShader || target !== lastTarget) {
      gl.useProgram(programs[shader] ?? null);
      gl.bindFramebuffer(gl.DRAW_FRAMEBUFFER, surfaces[target]?.framebuffer ?? null);
      gl.colorMask((mask & 1) > 0, (mask & 2) > 0, (mask & 4) > 0, (mask & 8) > 0);
      [lastShader, lastTarget] = [shader, target];
    }
    for (const [unit, index] of words.subarray(TEXTURES, TEXTURES + textureCount).entries()) {
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(surfaces[index]?.kind ?? gl.TEXTURE_2D, surfaces[index]?.texture ?? null);
    }
    gl.bindBufferRange(gl.UNIFORM_BUFFER, 0, params.buffer, at + PARAMS_AT, DRAW_BYTES - PARAMS_AT);
    for (const [block, page] of words.subarray(PAGES, PAGES + pageCount).entries())
      gl.bindBufferBase(gl.UNIFORM_BUFFER, 1 + block, pages[page]?.buffer ?? null);
    gl.viewport(left, top, right - left, bottom - top);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }
}

/** The stretches of draws that are of one usp::Stage. */
export function* byStage(draws: Draws): Generator<[stage: number, draws: Draws]> {
  const stageAt = (at: number) => wordsOf(draws, at)[STAGE] as number;
  for (let begin = 0, end = 0; begin < draws.length; begin = end) {
    while (end < draws.length && stageAt(end) === stageAt(begin)) end += DRAW_BYTES;
    yield [stageAt(begin), draws.subarray(begin, end)];
  }
}
