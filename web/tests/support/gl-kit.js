// What tests do with WebGL's textures. It runs in a page and in a worker.

const TYPES = { 4: ['32F', 'FLOAT'], 2: ['16F', 'HALF_FLOAT'], 1: ['8', 'UNSIGNED_BYTE'] };
const ORDERS = ['RED', 'RG', 'RGB', 'RGBA'];

export const newContext = () => new OffscreenCanvas(1, 1).getContext('webgl2');

/** Its filters are left as they come, which makes it incomplete to anyone who brings no sampler. */
export function toGlTexture(gl, { data, width, height }, format) {
  const [bits, type] = TYPES[data.BYTES_PER_ELEMENT];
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
