// What tests do with WebGL's textures. It runs in a page and in a worker.

const TYPES = { 4: ['32F', 'FLOAT'], 2: ['16F', 'HALF_FLOAT'], 1: ['8', 'UNSIGNED_BYTE'] };
const ORDERS = ['RED', 'RG', 'RGB', 'RGBA'];

export const newContext = () => new OffscreenCanvas(1, 1).getContext('webgl2');

/** Its filters are left as they come, which makes it incomplete to anyone who brings no sampler. */
export function toGlTexture(gl, { data, width, height }, format) {
  const [bits, type] = data instanceof Int8Array ? ['8_SNORM', 'BYTE'] : TYPES[data.BYTES_PER_ELEMENT];
  const order = ORDERS[data.length / (width * height) - 1];
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
  format ??= order.replace('RED', 'R') + bits;
  gl.texImage2D(gl.TEXTURE_2D, 0, gl[format], width, height, 0, gl[order], gl[type], data);
  return { data: texture, width, height };
}

/** As RGBA. */
export function readGlTexture(gl, { data, width, height }, Type = Float32Array) {
  const framebuffer = gl.createFramebuffer();
  gl.bindFramebuffer(gl.READ_FRAMEBUFFER, framebuffer);
  gl.framebufferTexture2D(gl.READ_FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, data, 0);
  const bytes = Type.BYTES_PER_ELEMENT === 1;
  const values = new (bytes ? Type : Float32Array)(4 * width * height);
  gl.readPixels(0, 0, width, height, gl.RGBA, bytes ? gl.UNSIGNED_BYTE : gl.FLOAT, values);
  gl.deleteFramebuffer(framebuffer);
  return Type === Uint16Array ? new Uint16Array(Float16Array.from(values).buffer) : values;
}

/** Makes a context report less than it has. */
export function limit(gl, limits) {
  const real = gl.getParameter.bind(gl);
  const fake = new Map(Object.entries(limits).map(([name, value]) => [gl[name], value]));
  gl.getParameter = (name) => fake.get(name) ?? real(name);
  return gl;
}

/** All the state that the context will tell of. */
export function stateOf(gl) {
  const state = new Map();
  const ask = (label, name) => {
    const value = gl.getParameter(gl[name]);
    state.set(label, ArrayBuffer.isView(value) || Array.isArray(value) ? value.join() : value);
  };
  const STATE = /_BINDING|^(UN)?PACK_(?!COLORSPACE)|_WRITEMASK$|_CLEAR_VALUE$|^(BLEND|CULL_FACE|DITHER|VIEWPORT)$/;
  const MORE = /^(ACTIVE_TEXTURE|CURRENT_PROGRAM|SCISSOR_(TEST|BOX)|RASTERIZER_DISCARD|(DEPTH|STENCIL)_TEST)$/;
  for (const name in gl) {
    if ((STATE.test(name) && !/ATTRIB|BLOCK/.test(name)) || MORE.test(name)) ask(name, name);
  }
  ask('paused', 'TRANSFORM_FEEDBACK_PAUSED');
  for (let index = 0; index < 16; index++) {
    gl.activeTexture(gl.TEXTURE0 + index);
    for (const name of ['TEXTURE_BINDING_2D', 'TEXTURE_BINDING_2D_ARRAY', 'SAMPLER_BINDING']) ask(name + index, name);
    for (const name of ['BINDING', 'START', 'SIZE'])
      state.set(`block ${name}${index}`, gl.getIndexedParameter(gl[`UNIFORM_BUFFER_${name}`], index));
  }
  gl.activeTexture(state.get('ACTIVE_TEXTURE'));
  return state;
}

export const differences = (a, b) => [...a.keys()].filter((name) => a.get(name) !== b.get(name));

/** Sets everything that could spoil a draw, an upload or a read-back, differently for each `turn`. */
export function spoil(gl, turn, texture) {
  if (gl.getParameter(gl.TRANSFORM_FEEDBACK_ACTIVE)) gl.endTransformFeedback();
  const buffer = (kind) => {
    const made = gl.createBuffer();
    gl.bindBuffer(kind, made);
    gl.bufferData(kind, 1024, gl.STATIC_DRAW);
    return made;
  };
  for (const name of ['BLEND', 'CULL_FACE', 'DEPTH_TEST', 'STENCIL_TEST', 'SCISSOR_TEST', 'RASTERIZER_DISCARD'])
    gl.enable(gl[name]);
  gl.enable(gl.SAMPLE_ALPHA_TO_COVERAGE);
  if (turn % 3 === 2) {
    gl.disable(gl.BLEND);
    gl.getExtension('OES_draw_buffers_indexed').enableiOES(gl.BLEND, 1);
  }
  gl.blendFunc(gl.ZERO, gl.ZERO);
  gl.cullFace(gl.FRONT_AND_BACK);
  gl.depthFunc(gl.NEVER);
  gl.stencilFunc(gl.NEVER, 0, 0);
  gl.scissor(turn, 1, 2, 3);
  gl.viewport(turn, 2, 3, 4);
  gl.colorMask(false, turn % 2, false, true);
  for (const kind of ['PACK', 'UNPACK']) {
    for (const name of ['ROW_LENGTH', 'SKIP_ROWS', 'SKIP_PIXELS']) gl.pixelStorei(gl[`${kind}_${name}`], 1 + turn);
    gl.pixelStorei(gl[`${kind}_ALIGNMENT`], 8);
    buffer(gl[`PIXEL_${kind}_BUFFER`]);
  }
  gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true);
  gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);

  for (let index = 0; index < 16; index++) {
    gl.activeTexture(gl.TEXTURE0 + index);
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.bindTexture(gl.TEXTURE_2D_ARRAY, gl.createTexture());
    gl.bindSampler(index, gl.createSampler());
    if (index % 2) gl.bindBufferBase(gl.UNIFORM_BUFFER, index, buffer(gl.UNIFORM_BUFFER));
    else gl.bindBufferRange(gl.UNIFORM_BUFFER, index, buffer(gl.UNIFORM_BUFFER), 256, 16 + 16 * turn);
  }
  buffer(gl.UNIFORM_BUFFER);
  gl.bindVertexArray(turn % 2 ? gl.createVertexArray() : null);
  gl.enableVertexAttribArray(0); // with no buffer
  for (const kind of [gl.DRAW_FRAMEBUFFER, gl.READ_FRAMEBUFFER]) gl.bindFramebuffer(kind, gl.createFramebuffer());

  const program = gl.createProgram();
  for (const [kind, body] of [
    [gl.VERTEX_SHADER, 'gl_Position = vec4(0);'],
    [gl.FRAGMENT_SHADER, ''],
  ]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, `#version 300 es\nvoid main() { ${body} }`);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.transformFeedbackVaryings(program, ['gl_Position'], gl.SEPARATE_ATTRIBS);
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.bindBufferBase(gl.TRANSFORM_FEEDBACK_BUFFER, 0, buffer(gl.TRANSFORM_FEEDBACK_BUFFER));
  gl.beginTransformFeedback(gl.POINTS);
}

/** Undoes what would keep this file's other functions, or the next test, from working. */
export function unspoil(gl) {
  gl.endTransformFeedback();
  for (const kind of ['PACK', 'UNPACK']) {
    for (const name of ['ROW_LENGTH', 'SKIP_ROWS', 'SKIP_PIXELS']) gl.pixelStorei(gl[`${kind}_${name}`], 0);
    gl.bindBuffer(gl[`PIXEL_${kind}_BUFFER`], null);
  }
  gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, false);
  gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, false);
}
