// Counted textures and buffers. They are made, drawn to and read while the context is borrowed.
import { DenoiseError } from '../errors.js';
import { type Layout, pixelBytes } from '../image.js';
import { type Ledger, Owner } from '../ledger.js';
import type { Gl } from './context.js';
import type { TextureShape } from './planner.js';
import type { Session } from './session.js';

/** A texture as draws know it. */
export interface Surface {
  kind: GLenum;
  texture: WebGLTexture;
  /** Of all its layers, if it is drawn to. */
  framebuffer?: WebGLFramebuffer;
}

export type OwnSurface = Surface & { destroy(): void };

export interface OwnBuffer {
  buffer: WebGLBuffer;
  destroy(): void;
}

// The order is that of usp::shader::TextureShape::Texel.
export const TEXELS = ['RGBA32F', 'RGBA16F', 'RGBA32UI'] as const;

const CHANNELS = ['R', 'RG', 'RGB', 'RGBA'] as const;
const BITS = { float32: '32F', float16: '16F', uint8: '8' } as const;

/** A 2D texture for such pixels. It is left bound. */
export function imageTexture(gl: Gl, { width, height, format, channels }: Layout): WebGLTexture {
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texStorage2D(gl.TEXTURE_2D, 1, gl[`${CHANNELS[channels - 1] ?? 'RGBA'}${BITS[format]}`], width, height);
  return allocated(gl, gl.TEXTURE_2D, texture);
}

// Not by getError(), which would take the caller's errors too.
function allocated(gl: Gl, kind: GLenum, texture: WebGLTexture): WebGLTexture {
  if (gl.getTexParameter(kind, gl.TEXTURE_IMMUTABLE_FORMAT)) return texture;
  gl.deleteTexture(texture);
  throw new DenoiseError('out-of-memory', 'the GPU has no room for a texture');
}

/** It is left bound, both to draw to and to read. */
export function framebufferOf(gl: Gl, texture: WebGLTexture, layers?: number): WebGLFramebuffer {
  const framebuffer = gl.createFramebuffer();
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  const attachments = Array.from({ length: layers ?? 1 }, (_, layer) => gl.COLOR_ATTACHMENT0 + layer);
  for (const [layer, attachment] of attachments.entries()) {
    if (layers) gl.framebufferTextureLayer(gl.FRAMEBUFFER, attachment, texture, 0, layer);
    else gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, texture, 0);
  }
  gl.drawBuffers(attachments);
  return framebuffer;
}

export const canDraw = (gl: Gl): boolean => gl.checkFramebufferStatus(gl.FRAMEBUFFER) === gl.FRAMEBUFFER_COMPLETE;

/** Objects that go together. */
export class Objects extends Owner {
  constructor(
    readonly session: Session,
    ledger: Ledger,
  ) {
    super(ledger);
  }

  /** Its framebuffer is left bound. */
  layered({ width, height, layers, texel }: TextureShape): OwnSurface {
    const { gl } = this.session;
    const format = TEXELS[texel] ?? 'RGBA32UI';
    const texture = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D_ARRAY, texture);
    gl.texStorage3D(gl.TEXTURE_2D_ARRAY, 1, gl[format], width, height, layers);
    const framebuffer = framebufferOf(gl, allocated(gl, gl.TEXTURE_2D_ARRAY, texture), layers);
    const bytes = width * height * layers * (format === 'RGBA16F' ? 8 : 16);
    return this.surface({ kind: gl.TEXTURE_2D_ARRAY, texture, framebuffer }, bytes);
  }

  image(layout: Layout): OwnSurface {
    const { gl } = this.session;
    const bytes = layout.width * layout.height * pixelBytes(layout);
    return this.surface({ kind: gl.TEXTURE_2D, texture: imageTexture(gl, layout) }, bytes);
  }

  /** Whoever fills it gives it its size. */
  buffer(bytes: number): OwnBuffer {
    const { gl } = this.session;
    const buffer = gl.createBuffer();
    const destroy = () => {
      if (!this.session.lost) gl.deleteBuffer(buffer);
    };
    return this.own('gpu-buffer', { buffer, destroy }, bytes);
  }

  // A restored context takes it amiss to be handed what a lost one made.
  private surface(surface: Surface, bytes: number): OwnSurface {
    const { session } = this;
    const destroy = () => {
      if (session.lost) return;
      session.gl.deleteFramebuffer(surface.framebuffer ?? null);
      session.gl.deleteTexture(surface.texture);
    };
    return this.own('gpu-texture', { ...surface, destroy }, bytes);
  }
}
