// Compiles shaders without holding up the page.
import { DenoiseError } from '../errors.js';
import type { Gl } from './context.js';
import type { Session } from './session.js';

interface Linking {
  program: WebGLProgram;
  shaders: WebGLShader[];
  fragment: string;
}

export function programsFor(session: Session, vertex: string, fragments: string[]): Promise<WebGLProgram[]> {
  const { programs } = session;
  const missing = [...new Set(fragments)].filter((fragment) => !programs.has(fragment));
  if (missing.length > 0) {
    const batch = missing.map((fragment) => startLinking(session, vertex, fragment));
    const linked = whenLinked(session, batch);
    for (const { fragment, program } of batch)
      programs.set(
        fragment,
        linked.then(() => program),
      );
  }
  return Promise.all(fragments.map((fragment) => programs.get(fragment) as Promise<WebGLProgram>));
}

function startLinking(session: Session, vertex: string, fragment: string): Linking {
  const { gl } = session;
  const program = gl.createProgram();
  const shaders = [vertex, fragment].map((source) => {
    const shader = gl.createShader(source === vertex ? gl.VERTEX_SHADER : gl.FRAGMENT_SHADER) as WebGLShader;
    session.checkAlive();
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
    return shader;
  });
  gl.linkProgram(program);
  return { program, shaders, fragment };
}

// Without the extension, nearly any question blocks until the whole batch is linked. With it, one about a program does.
async function whenLinked(session: Session, batch: Linking[]): Promise<void> {
  const { gl, parallel } = session;
  await session.finished();
  if (parallel) {
    for (const { program } of batch)
      await session.until(() => gl.getProgramParameter(program, parallel.COMPLETION_STATUS_KHR));
  }

  session.borrow(() => {
    for (const { program, shaders, fragment } of batch) {
      if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
        const log = [...shaders.map((shader) => gl.getShaderInfoLog(shader)), gl.getProgramInfoLog(program)];
        throw new DenoiseError('device', `WebGL2 could not compile a shader: ${log.join(' ').trim()}`);
      }
      for (const shader of shaders) gl.deleteShader(shader);
      numberBindings(gl, program, fragment);
    }
  });
}

// GLSL ES 3.0 cannot state them, so they go by the order of the declarations.
function numberBindings(gl: Gl, program: WebGLProgram, source: string): void {
  const names = (pattern: RegExp) => (source.match(pattern) ?? []).map((text) => text.split(' ').at(-1) as string);
  gl.useProgram(program);
  for (const [unit, name] of names(/uniform u?sampler\w+ \w+/g).entries())
    gl.uniform1i(gl.getUniformLocation(program, name), unit);
  for (const [binding, name] of names(/\(std140\) uniform \w+/g).entries())
    gl.uniformBlockBinding(program, gl.getUniformBlockIndex(program, name), binding);
}
