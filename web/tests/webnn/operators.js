// WebNN's operators as the specification defines them. Each takes the descriptors of its operands, throws where the
// specification does, and returns { operands, shape, compute }. `compute` takes the operands' values as Float32Arrays.

export function need(condition, message, name = 'TypeError') {
  if (!condition) throw name === 'TypeError' ? new TypeError(message) : new DOMException(message, name);
}

/** Stricter than a browser, which would ignore a misspelt member and compute something else. */
export function dictionary(given = {}, defaults) {
  for (const key of Object.keys(given)) need(key in defaults, `there is no member ${key}`);
  return { ...defaults, ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)) };
}

export const count = (shape) => shape.reduce((product, size) => product * size, 1);
const isIndex = (value) => Number.isInteger(value) && value >= 0 && value < 2 ** 32;
const options = (given, defaults) => dictionary(given, { label: '', ...defaults });

function checkList(name, list, length, least = 0) {
  need(list.length === length && list.every((value) => isIndex(value) && value >= least), `${name} is [${list}]`);
}

function checkAxes(name, axes, length, rank) {
  checkList(name, axes, length);
  need(new Set(axes).size === length && axes.every((axis) => axis < rank), `${name} is [${axes}]`);
}

const stridesOf = (shape) => shape.map((_, axis) => count(shape.slice(axis + 1)));

// Builds a tensor from `offsetOf(axis, coordinate)`, the part of a source's index that each axis adds. NaN is outside.
function gather(values, shape, offsetOf, outside = 0) {
  let offsets = [0];
  for (const [axis, size] of shape.entries()) {
    const steps = Float64Array.from({ length: size }, (_, at) => offsetOf(axis, at));
    const next = new Float64Array(offsets.length * size);
    for (let i = 0; i < offsets.length; i++) for (let j = 0; j < size; j++) next[i * size + j] = offsets[i] + steps[j];
    offsets = next;
  }
  const result = new Float32Array(offsets.length);
  for (let i = 0; i < result.length; i++) result[i] = Number.isNaN(offsets[i]) ? outside : values[offsets[i]];
  return result;
}

const permuted = (list, permutation) => permutation.map((axis) => list[axis]);

function transposed(values, shape, permutation) {
  if (permutation.every((axis, i) => axis === i)) return values;
  const strides = permuted(stridesOf(shape), permutation);
  return gather(values, permuted(shape, permutation), (axis, at) => at * strides[axis]);
}

function padded(values, shape, before, after, value) {
  const strides = stridesOf(shape);
  const offsetOf = (axis, at) =>
    at < before[axis] || at >= before[axis] + shape[axis] ? NaN : (at - before[axis]) * strides[axis];
  return gather(
    values,
    shape.map((size, axis) => before[axis] + size + after[axis]),
    offsetOf,
    value,
  );
}

const between = (from, to) => [...to].map((letter) => from.indexOf(letter));

// What convolutions and pools share. `planes` gives the input as padded NCHW, and `restored` takes an NCHW result back.
function sliding(input, layout, kernel, { padding, strides, dilations }) {
  need(input.shape.length === 4, 'the input must have rank 4');
  need(['nchw', 'nhwc'].includes(layout), `the layout is ${layout}`);
  checkList('padding', padding, 4);
  checkList('strides', strides, 2, 1);
  checkList('dilations', dilations, 2, 1);
  const shape = permuted(input.shape, between(layout, 'nchw'));
  const [batches, channels] = shape;
  const [rows, columns] = [0, 1].map((i) => shape[2 + i] + padding[2 * i] + padding[2 * i + 1]);
  const [height, width] = [rows, columns].map((size, i) =>
    Math.floor((size - (kernel[i] - 1) * dilations[i] - 1) / strides[i] + 1),
  );
  const [before, after] = [0, 1].map((end) => [0, 0, padding[end], padding[2 + end]]);
  return {
    ...{ batches, channels, rows, columns, height, width },
    shapeWith: (outputs) => permuted([batches, outputs, height, width], between('nchw', layout)),
    planes: (values, fill) =>
      padded(transposed(values, input.shape, between(layout, 'nchw')), shape, before, after, fill),
    restored: (values, outputs) => transposed(values, [batches, outputs, height, width], between('nchw', layout)),
  };
}

const SLIDING = { padding: [0, 0, 0, 0], strides: [1, 1], dilations: [1, 1] };

// The weighted sum of the values at `taps` from each of four places, since a weight is then loaded once for all four.
function convolve(result, first, values, starts, weights, taps, bias) {
  const last = starts.length - 1;
  for (let i = 0; i <= last; i += 4) {
    const [p, q, r, s] = [0, 1, 2, 3].map((step) => starts[Math.min(i + step, last)]);
    let [a, b, c, d] = [bias, bias, bias, bias];
    for (let tap = 0; tap < taps.length; tap++) {
      const weight = weights[tap];
      const at = taps[tap];
      a += weight * values[p + at];
      b += weight * values[q + at];
      c += weight * values[r + at];
      d += weight * values[s + at];
    }
    result.set([a, b, c, d].slice(0, starts.length - i), first + i);
  }
}

const lattice = (shape, strides) => {
  const sizes = stridesOf(shape);
  return Int32Array.from({ length: count(shape) }, (_, i) =>
    shape.reduce((sum, size, axis) => sum + (Math.floor(i / sizes[axis]) % size) * strides[axis], 0),
  );
};

export const operators = {
  concat(inputs, axis, given) {
    options(given);
    need(inputs.length > 0 && isIndex(axis) && axis < inputs[0].shape.length, `the axis is ${axis}`);
    const others = ({ shape }) => String(shape.with(axis, 0));
    need(new Set(inputs.map(others)).size === 1, 'the inputs differ off the axis');
    const shape = inputs[0].shape.with(
      axis,
      inputs.reduce((sum, input) => sum + input.shape[axis], 0),
    );
    const compute = (...parts) => {
      const [result, runs] = [new Float32Array(count(shape)), count(shape.slice(0, axis))];
      for (let run = 0, at = 0; run < runs; run++) {
        for (const part of parts) {
          const length = part.length / runs;
          result.set(part.subarray(run * length, (run + 1) * length), at);
          at += length;
        }
      }
      return result;
    };
    return { operands: inputs, shape, compute };
  },

  conv2d(input, filter, given) {
    const set = options(given, { ...SLIDING, groups: 1, inputLayout: 'nchw', filterLayout: 'oihw', bias: undefined });
    const { groups, filterLayout, bias, strides, dilations } = set;
    need(filter.shape.length === 4, 'the filter must have rank 4');
    need(['oihw', 'hwio', 'ohwi', 'ihwo'].includes(filterLayout), `the filter's layout is ${filterLayout}`);
    const [outputs, inputs, ...kernel] = permuted(filter.shape, between(filterLayout, 'oihw'));
    const { batches, channels, rows, columns, height, width, ...to } = sliding(input, set.inputLayout, kernel, set);
    need(groups > 0 && channels === groups * inputs && outputs % groups === 0, 'the channels do not match');
    need(!bias || String(bias.shape) === String(outputs), 'the bias must have a value for each output channel');

    const compute = (values, stored, biases) => {
      const planes = to.planes(values, 0);
      const weights = transposed(stored, filter.shape, between(filterLayout, 'oihw'));
      const taps = lattice([inputs, ...kernel], [rows * columns, dilations[0] * columns, dilations[1]]);
      const starts = lattice([height, width], [strides[0] * columns, strides[1]]);
      const result = new Float32Array(batches * outputs * starts.length);
      for (let plane = 0; plane < batches * outputs; plane++) {
        const output = plane % outputs;
        const group = planes.subarray(Math.floor(plane / (outputs / groups)) * inputs * rows * columns);
        const own = weights.subarray(output * taps.length);
        convolve(result, plane * starts.length, group, starts, own, taps, biases?.[output] ?? 0);
      }
      return to.restored(result, outputs);
    };
    return { operands: [input, filter, ...(bias ? [bias] : [])], shape: to.shapeWith(outputs), compute };
  },

  maxPool2d(input, given) {
    const set = options(given, { ...SLIDING, windowDimensions: undefined, layout: 'nchw' });
    const { layout, strides, dilations } = set;
    const kernel = set.windowDimensions ?? permuted(input.shape, between(layout, 'hw'));
    checkList('windowDimensions', kernel, 2, 1);
    const { batches, channels, rows, columns, height, width, ...to } = sliding(input, layout, kernel, set);
    const compute = (values) => {
      const planes = to.planes(values, -Infinity);
      const taps = lattice(kernel, [dilations[0] * columns, dilations[1]]);
      const starts = lattice([batches * channels, height, width], [rows * columns, strides[0] * columns, strides[1]]);
      const largest = (start) => taps.reduce((most, tap) => Math.max(most, planes[start + tap]), -Infinity);
      return to.restored(Float32Array.from(starts, largest), channels);
    };
    return { operands: [input], shape: to.shapeWith(channels), compute };
  },

  pad(input, before, after, given) {
    const { mode, value } = options(given, { mode: 'constant', value: 0 });
    need(mode === 'constant', `the stand-in has no padding mode ${mode}`);
    checkList('beginningPadding', before, input.shape.length);
    checkList('endingPadding', after, input.shape.length);
    const shape = input.shape.map((size, axis) => before[axis] + size + after[axis]);
    return { operands: [input], shape, compute: (values) => padded(values, input.shape, before, after, value) };
  },

  relu(input, given) {
    options(given);
    return { operands: [input], shape: input.shape, compute: (values) => values.map((value) => Math.max(value, 0)) };
  },

  resample2d(input, given) {
    const defaults = { mode: 'nearest-neighbor', scales: [1, 1], sizes: undefined, axes: [2, 3] };
    const { mode, scales, sizes, axes } = options(given, defaults);
    need(input.shape.length === 4, 'the input must have rank 4');
    need(mode === 'nearest-neighbor', `the stand-in has no interpolation mode ${mode}`);
    need(scales.length === 2 && scales.every((scale) => scale > 0), `scales is [${scales}]`);
    if (sizes) checkList('sizes', sizes, 2, 1);
    checkAxes('axes', axes, 2, 4);
    const shape = [...input.shape];
    for (const [i, axis] of axes.entries()) shape[axis] = sizes?.[i] ?? Math.floor(shape[axis] * scales[i]);
    const strides = stridesOf(input.shape);
    const offsetOf = (axis, at) => {
      const coordinate = (at + 0.5) / (shape[axis] / input.shape[axis]) - 0.5;
      return Math.ceil(Math.min(Math.max(coordinate, 0), input.shape[axis] - 1) - 0.5) * strides[axis];
    };
    return { operands: [input], shape, compute: (values) => gather(values, shape, offsetOf) };
  },

  reshape(input, shape, given) {
    options(given);
    need(count(shape) === count(input.shape), `[${input.shape}] cannot become [${shape}]`);
    return { operands: [input], shape, compute: (values) => values };
  },

  slice(input, starts, sizes, given) {
    const rank = input.shape.length;
    const { strides: steps } = options(given, { strides: Array(rank).fill(1) });
    checkList('starts', starts, rank);
    checkList('sizes', sizes, rank, 1);
    checkList('strides', steps, rank, 1);
    need(
      input.shape.every((size, axis) => starts[axis] + sizes[axis] <= size),
      'the slice leaves the input',
    );
    const shape = sizes.map((size, axis) => Math.ceil(size / steps[axis]));
    const strides = stridesOf(input.shape);
    const offsetOf = (axis, at) => (starts[axis] + at * steps[axis]) * strides[axis];
    return { operands: [input], shape, compute: (values) => gather(values, shape, offsetOf) };
  },

  transpose(input, given) {
    const { shape } = input;
    const { permutation } = options(given, { permutation: [...shape.keys()].reverse() });
    checkAxes('permutation', permutation, shape.length, shape.length);
    const compute = (values) => transposed(values, shape, permutation);
    return { operands: [input], shape: permuted(shape, permutation), compute };
  },
};
