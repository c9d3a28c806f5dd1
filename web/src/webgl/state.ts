// The caller's context may be in any state. This lends it in a known one, and gives it back as it was.
import type { Gl } from './context.js';

// The most that a draw binds: usp::kMaxSources, and all that WebGL2 promises.
export const TEXTURE_UNITS = 6;
const UNIFORM_BLOCKS = 12;

/** Inside `calls` nothing blends or discards pixels, and any binding, the viewport and the mask may be changed. */
export function borrow<Result>(gl: Gl, calls: () => Result): Result {
  const undo: (() => void)[] = [];
  const keep = (name: GLenum, set: (value: never) => void) => {
    const value = gl.getParameter(name) as never;
    undo.push(set.bind(gl, value));
  };
  try {
    if (gl.getParameter(gl.TRANSFORM_FEEDBACK_ACTIVE) && !gl.getParameter(gl.TRANSFORM_FEEDBACK_PAUSED)) {
      gl.pauseTransformFeedback();
      undo.push(gl.resumeTransformFeedback.bind(gl));
    }
    // A deleted program lives only as long as it is in use.
    const program = gl.getParameter(gl.CURRENT_PROGRAM) as WebGLProgram | null;
    undo.push(gl.useProgram.bind(gl, program && !gl.getProgramParameter(program, gl.DELETE_STATUS) ? program : null));

    keep(gl.VERTEX_ARRAY_BINDING, gl.bindVertexArray.bind(gl));
    keep(gl.DRAW_FRAMEBUFFER_BINDING, gl.bindFramebuffer.bind(gl, gl.DRAW_FRAMEBUFFER));
    keep(gl.READ_FRAMEBUFFER_BINDING, gl.bindFramebuffer.bind(gl, gl.READ_FRAMEBUFFER));
    undo.push(gl.viewport.bind(gl, ...(gl.getParameter(gl.VIEWPORT) as [number, number, number, number])));
    undo.push(gl.colorMask.bind(gl, ...(gl.getParameter(gl.COLOR_WRITEMASK) as [boolean, boolean, boolean, boolean])));

    // Depth, stencil and coverage do nothing in a framebuffer that has only plain colour.
    for (const capability of [gl.BLEND, gl.CULL_FACE, gl.DITHER, gl.RASTERIZER_DISCARD, gl.SCISSOR_TEST]) {
      if (gl.isEnabled(capability)) undo.push(gl.enable.bind(gl, capability));
      gl.disable(capability);
    }
    // With OES_draw_buffers_indexed, later targets may blend when the first does not. Browsers skip a repeated disable.
    gl.enable(gl.BLEND);
    gl.disable(gl.BLEND);

    keep(gl.PIXEL_PACK_BUFFER_BINDING, gl.bindBuffer.bind(gl, gl.PIXEL_PACK_BUFFER));
    keep(gl.PIXEL_UNPACK_BUFFER_BINDING, gl.bindBuffer.bind(gl, gl.PIXEL_UNPACK_BUFFER));
    gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, null);
    keep(gl.UNIFORM_BUFFER_BINDING, gl.bindBuffer.bind(gl, gl.UNIFORM_BUFFER));
    for (let index = 0; index < UNIFORM_BLOCKS; index++) undo.push(blockRestorer(gl, index));

    keep(gl.ACTIVE_TEXTURE, gl.activeTexture.bind(gl));
    for (let unit = 0; unit < TEXTURE_UNITS; unit++) {
      gl.activeTexture(gl.TEXTURE0 + unit);
      keep(gl.TEXTURE_BINDING_2D, gl.bindTexture.bind(gl, gl.TEXTURE_2D));
      keep(gl.TEXTURE_BINDING_2D_ARRAY, gl.bindTexture.bind(gl, gl.TEXTURE_2D_ARRAY));
      keep(gl.SAMPLER_BINDING, gl.bindSampler.bind(gl, unit));
      undo.push(gl.activeTexture.bind(gl, gl.TEXTURE0 + unit));
    }
    return calls();
  } finally {
    for (const restore of undo.reverse()) restore();
  }
}

/** Runs an upload or a read-back of whole, packed rows. Its questions are too slow for every borrow(). */
export function transfer(gl: Gl, direction: 'PACK' | 'UNPACK', call: () => void): void {
  const alignment = gl[`${direction}_ALIGNMENT`];
  const names: GLenum[] = (['ROW_LENGTH', 'SKIP_PIXELS', 'SKIP_ROWS'] as const).map(
    (name) => gl[`${direction}_${name}`],
  );
  const before = new Map<GLenum, number>();
  for (const name of [alignment, ...names, gl.UNPACK_FLIP_Y_WEBGL, gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL]) {
    before.set(name, gl.getParameter(name) as number);
    gl.pixelStorei(name, name === alignment ? 1 : 0);
  }
  try {
    call();
  } finally {
    for (const [name, value] of before) gl.pixelStorei(name, value);
  }
}

function blockRestorer(gl: Gl, index: number): () => void {
  const buffer = gl.getIndexedParameter(gl.UNIFORM_BUFFER_BINDING, index) as WebGLBuffer | null;
  const size = buffer && (gl.getIndexedParameter(gl.UNIFORM_BUFFER_SIZE, index) as number);
  if (!size) return gl.bindBufferBase.bind(gl, gl.UNIFORM_BUFFER, index, buffer);
  const start = gl.getIndexedParameter(gl.UNIFORM_BUFFER_START, index) as number;
  return gl.bindBufferRange.bind(gl, gl.UNIFORM_BUFFER, index, buffer, start, size);
}
