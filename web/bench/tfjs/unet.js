// The published U-Nets on TensorFlow.js, written as its users would: fused convolutions over NHWC tensors.
/* global tf */

/** The tensors of a TZA file, with kernels in TensorFlow's order. */
export function readWeights(file) {
  const view = new DataView(file);
  let at = view.getUint32(4, true);
  const take = (bytes) => (at += bytes) - bytes;
  const text = (bytes) => new TextDecoder().decode(new Uint8Array(file, take(bytes), bytes));
  const entries = Array.from({ length: view.getUint32(take(4), true) }, () => {
    const name = text(view.getUint16(take(2), true));
    const shape = Array.from({ length: view.getUint8(take(1)) }, () => view.getUint32(take(4), true));
    const Type = text(shape.length + 1).endsWith('h') ? Float16Array : Float32Array;
    const values = Float32Array.from(new Type(file, view.getUint32(take(8), true), tf.util.sizeFromShape(shape)));
    const stored = tf.tensor(values, shape);
    return [name, shape.length === 4 ? tf.transpose(stored, [2, 3, 1, 0]) : stored];
  });
  return Object.fromEntries(entries);
}

/** For the small and base models, and sides that are multiples of 16. */
export const unet = (weights, input) =>
  tf.tidy(() => {
    const conv = (name, x) =>
      tf.fused.conv2d({
        x,
        filter: weights[`${name}.weight`],
        bias: weights[`${name}.bias`],
        strides: 1,
        pad: 'same',
        activation: 'relu',
      });
    const skips = [input];
    let x = conv('enc_conv0', input);
    for (const stage of [1, 2, 3, 4]) skips.push((x = tf.maxPool(conv(`enc_conv${stage}`, x), 2, 2, 'valid')));
    x = conv('enc_conv5b', conv('enc_conv5a', x));
    for (const stage of [4, 3, 2, 1]) {
      const skip = skips[stage - 1];
      x = tf.concat([tf.image.resizeNearestNeighbor(x, skip.shape.slice(1, 3)), skip], 3);
      x = conv(`dec_conv${stage}b`, conv(`dec_conv${stage}a`, x));
    }
    return conv('dec_conv0', x);
  });
