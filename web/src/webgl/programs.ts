// Compiles shaders without holding up the page.
import { DenoiseError } from '../errors.js';
import type { Gl } from './context.js';
import type { Session } from './session.js';

export function programFor(session: Session, vertex: string, fragment: string): Promise<WebGLProgram> {
  const program = session.programs.get(fragment) ?? link(session, vertex, fragment);
  session.programs.set(fragment, program);
  return program;
}

async function link(session: Session, vertex: string, fragment: string): Promise<WebGLProgram> {
  const { gl } = session;
  const parallel = gl.getExtension('KHR_parallel_shader_compile');
  const program = gl.createProgram();
  const shaders = session.borrow(() => [
    attach(gl, program, gl.VERTEX_SHADER, vertex),
    attach(gl, program, gl.FRAGMENT_SHADER, fragment),
  ]);
  gl.linkProgram(program);

  // Any question about the program would block until it is linked.
  await session.finished();
  if (parallel) await session.until(() => gl.getProgramParameter(program, parallel.COMPLETION_STATUS_KHR));
  try {
    session.borrow(() => {
      if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
        const log = [...shaders.map((shader) => gl.getShaderInfoLog(shader)), gl.getProgramInfoLog(program)];
        gl.deleteProgram(program);
        throw new DenoiseError('device', `WebGL2 could not compile a shader: ${log.join(' ').trim()}`);
      }
      numberBindings(gl, program, fragment);
    });
  } finally {
    for (const shader of shaders) gl.deleteShader(shader);
  }
  return program;
}

function attach(gl: Gl, program: WebGLProgram, type: GLenum, source: string): WebGLShader {
  const shader = gl.createShader(type) as WebGLShader;
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  gl.attachShader(program, shader);
  return shader;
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
