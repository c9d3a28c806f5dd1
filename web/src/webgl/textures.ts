// The caller's textures. They say nothing of themselves, so a framebuffer is asked for their format.
import { DenoiseError, refuse } from '../errors.js';
import { type GlImage, type GlTextures, pixelBytes } from '../image.js';
import type { PixelFormat, WebGlImage } from '../types.js';
import type { Gl } from './context.js';
import { canDraw, framebufferOf, imageTexture } from './objects.js';
import { Session } from './session.js';

export function texturesOf(gl: Gl): GlTextures {
  return {
    describe: (given, role) => Session.of(gl).borrow(() => describe(gl, given, role)),
    like: (image) => Session.of(gl).borrow(() => like(gl, image)),
    free: ({ data }) => {
      if (gl.isTexture(data)) gl.deleteTexture(data);
    },
  };
}

export function checkExists(gl: Gl, texture: WebGLTexture, role: string): void {
  if (!gl.isTexture(texture))
    refuse(`the ${role} image's texture is deleted, has never been bound, or is of another or a lost context`);
}

function describe(gl: Gl, { data, width, height }: WebGlImage, role: string): GlImage {
  checkExists(gl, data, role);
  const largest = gl.getParameter(gl.MAX_TEXTURE_SIZE) as number;
  if (Math.max(width, height) > largest)
    refuse(`the ${role} image is ${width}x${height}, but a texture has at most ${largest} pixels a side`);

  const framebuffer = framebufferOf(gl, data);
  try {
    const texels = attachedTexels(gl);
    if (!texels) refuse(`the ${role} image's texture must be a 2D one of floats, halves or 8-bit normalised values`);
    if (role.endsWith('output') && !canDraw(gl))
      throw new DenoiseError('unsupported', "the context cannot draw to the output image's texture; make it RGBA");
    return {
      memory: 'gl-texture',
      role,
      data,
      width,
      height,
      ...texels,
      offset: 0,
      bytesPerRow: width * pixelBytes(texels),
    };
  } finally {
    gl.deleteFramebuffer(framebuffer);
  }
}

// Packed floats, signed bytes and sRGB are read and written as linear values, and count as halves.
function attachedTexels(gl: Gl): { format: PixelFormat; channels: number } | undefined {
  const ask = (name: GLenum) =>
    gl.getFramebufferAttachmentParameter(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, name) as number;
  if (ask(gl.FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) === gl.NONE) return undefined;
  const bits = ask(gl.FRAMEBUFFER_ATTACHMENT_RED_SIZE);
  if (!bits) return undefined;
  const later = [
    gl.FRAMEBUFFER_ATTACHMENT_ALPHA_SIZE,
    gl.FRAMEBUFFER_ATTACHMENT_BLUE_SIZE,
    gl.FRAMEBUFFER_ATTACHMENT_GREEN_SIZE,
  ];
  const missing = later.findIndex(ask);
  const channels = missing < 0 ? 1 : 4 - missing;

  const type = ask(gl.FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
  if (type === gl.FLOAT || type === gl.SIGNED_NORMALIZED)
    return { format: bits === 32 ? 'float32' : 'float16', channels };
  if (type !== gl.UNSIGNED_NORMALIZED || bits !== 8) return undefined;
  return { format: ask(gl.FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING) === gl.SRGB ? 'float16' : 'uint8', channels };
}

function like(gl: Gl, image: GlImage): WebGlImage {
  const { width, height } = image;
  if (width * height === 0) refuse('a texture cannot be empty');
  // No context draws to three floats, and some draw to no floats at all.
  const format = image.format === 'float32' && !Session.of(gl).drawsFloats ? 'float16' : image.format;
  const data = imageTexture(gl, { ...image, format, channels: image.channels === 3 ? 4 : image.channels });
  for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER])
    gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
  if (image.channels === 3) {
    const framebuffer = framebufferOf(gl, data);
    gl.colorMask(true, true, true, true);
    gl.clearBufferfv(gl.COLOR, 0, [0, 0, 0, 1]);
    gl.deleteFramebuffer(framebuffer);
  }
  return { data, width, height };
}
