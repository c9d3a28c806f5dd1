// Getting a context. Apart from this file, only a denoiser that runs on WebGL2 loads the folder.
import { DenoiseError } from '../errors.js';

export type Gl = WebGL2RenderingContext;

const SOFTWARE = /SwiftShader|llvmpipe|softpipe|Basic Render|Software/i;

export function rendererOf(gl: Gl): string {
  const unmasked = gl.getExtension('WEBGL_debug_renderer_info')?.UNMASKED_RENDERER_WEBGL;
  return String(gl.getParameter(unmasked ?? gl.RENDERER));
}

export const isEmulated = (gl: Gl): boolean => SOFTWARE.test(rendererOf(gl));

export function newContext(): Gl {
  const canvas = typeof OffscreenCanvas === 'undefined' ? undefined : new OffscreenCanvas(1, 1);
  const gl = canvas?.getContext('webgl2', { antialias: false, depth: false, powerPreference: 'high-performance' });
  if (!gl) throw new DenoiseError('unsupported', 'WebGL2 is not available here');
  return gl;
}

/** A page may have only a few, and past that the browser takes away its oldest. */
export function destroyContext(gl: Gl): void {
  gl.getExtension('WEBGL_lose_context')?.loseContext();
}
