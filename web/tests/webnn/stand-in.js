// A stand-in for navigator.ml, after the W3C's specification: its checks, its timeline and its lifetimes. It has the
// float types and the operators of operators.js. Tensors are shared with a real WebGPU device.
//
// One departure: a script cannot make a WebGPU queue wait, so exportToGPU returns a promise, as earlier versions of
// Chromium always do, while there is work on the tensor still to be done.
import { count, dictionary, need, operators } from './operators.js';

const BYTES = { float32: 4, float16: 2 };
const LENT_USAGE = 128 | 4 | 8; // STORAGE, COPY_SRC and COPY_DST
const READBACK_USAGE = 1 | 8; // MAP_READ and COPY_DST

// Every half that is not negative, in the order of its bits.
const HALVES = Float32Array.from({ length: 0x8000 }, (_, bits) => {
  if (bits >= 0x7c00) return bits === 0x7c00 ? Infinity : NaN;
  return bits < 0x400 ? bits * 2 ** -24 : (0x400 + (bits & 0x3ff)) * 2 ** ((bits >> 10) - 25);
});

// To nearest, ties to even, and past the largest to infinity.
function halfBits(value) {
  if (Number.isNaN(value)) return 0x7e00;
  const magnitude = Math.min(Math.abs(value), 65536);
  const exponent = 31 - Math.clz32(Math.max(magnitude * 2 ** 14, 1));
  const steps = (magnitude * 2 ** 24) / (1 << exponent);
  const rounded = steps % 2 === 0.5 ? Math.floor(steps) : Math.round(steps);
  return (value < 0 ? 0x8000 : 0) + (exponent << 10) + rounded;
}

const fromHalf = (bits) => (bits & 0x8000 ? -1 : 1) * HALVES[bits & 0x7fff];
const decode = (type, bytes) =>
  type === 'float32' ? new Float32Array(bytes) : Float32Array.from(new Uint16Array(bytes), fromHalf);
const encode = (type, values) => (type === 'float32' ? values.slice() : Uint16Array.from(values, halfBits)).buffer;
const rounded = (type, values) => (type === 'float32' ? values : values.map((value) => fromHalf(halfBits(value))));

const byteLength = ({ dataType, shape }) => BYTES[dataType] * count(shape);
const nextTask = () => new Promise(setImmediate);

function copyOfBytes(source, descriptor) {
  const isView = ArrayBuffer.isView(source);
  const suits = ['Uint8Array', descriptor.dataType === 'float32' ? 'Float32Array' : 'Uint16Array'];
  need(!isView || suits.includes(source[Symbol.toStringTag]), 'the view is of another type');
  need(source.byteLength === byteLength(descriptor), `${source.byteLength} bytes are not ${byteLength(descriptor)}`);
  const bytes = isView ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength) : new Uint8Array(source);
  return bytes.slice().buffer;
}

// What the specification calls internal slots.
const slots = new WeakMap();
const of = (object) => (need(slots.has(object), 'not an object of WebNN'), slots.get(object));

function make(Interface, state, attributes = {}) {
  const object = Object.assign(new Interface(), attributes);
  slots.set(object, state);
  return Object.freeze(object);
}

function checkDescriptor({ platform }, { dataType, shape }, use) {
  need(dataType in BYTES && !(dataType === 'float16' && platform.withoutHalves.includes(use)), `${use}: ${dataType}`);
  need(
    shape.every((size) => Number.isInteger(size) && size > 0 && size < 2 ** 31),
    `the shape is [${shape}]`,
  );
  need(byteLength({ dataType, shape }) <= platform.maxTensorByteLength, `[${shape}] is too large`);
}

// Runs `step` on the context's timeline, and settles in a later task.
function enqueue(context, step) {
  const done = context.timeline.then(nextTask).then(() => {
    need(!context.isLost, 'the context is lost', 'InvalidStateError');
    return step();
  });
  context.timeline = done.catch(() => undefined);
  return done;
}

function enqueueOn(context, tensors, step) {
  for (const tensor of tensors) tensor.busy++;
  return enqueue(context, step).finally(() => tensors.forEach((tensor) => tensor.busy--));
}

// Once made, an object is on its way to the caller whatever happens to its context.
async function deliver(platform, kind, state, object) {
  platform.made.push({ kind, state });
  await platform.onMade?.(kind);
  return object;
}

function usable(context, tensor) {
  const state = of(tensor);
  need(state.context === context, 'the tensor is of another context');
  need(!state.destroyed, 'the tensor was destroyed');
  need(!state.exported, 'the tensor is exported');
  return state;
}

class MLOperand {}

export class MLTensor {
  destroy() {
    Object.assign(of(this), { destroyed: true, released: true });
  }
}

export class MLGraph {
  destroy() {
    Object.assign(of(this), { destroyed: true, released: true });
  }
}

async function createTensor(context, given, device) {
  need(!context.isLost, 'the context is lost', 'InvalidStateError');
  const descriptor = dictionary(given, { dataType: undefined, shape: undefined, readable: false, writable: false });
  checkDescriptor(context, descriptor, 'tensor');
  const state = { ...descriptor, context, device, busy: 0 };
  await enqueue(context, () => {
    state.bytes = new ArrayBuffer(byteLength(descriptor));
    context.children.push(state);
  });
  return deliver(context.platform, 'ml-tensor', state, make(MLTensor, state, descriptor));
}

function lend(tensor) {
  const { device, context } = tensor;
  const size = tensor.bytes.byteLength;
  const buffer = device.createBuffer({ size, usage: LENT_USAGE });
  device.queue.writeBuffer(buffer, 0, tensor.bytes);
  const destroy = buffer.destroy.bind(buffer);
  buffer.destroy = () => {
    const copy = device.createBuffer({ size, usage: READBACK_USAGE });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, size);
    device.queue.submit([encoder.finish()]);
    (buffer.destroy = destroy)();
    tensor.exported = false;
    const takeBack = async () => {
      await copy.mapAsync(1);
      tensor.bytes = copy.getMappedRange().slice(0);
      copy.destroy();
    };
    enqueueOn(context, [tensor], takeBack).catch(() => undefined);
  };
  return buffer;
}

export class MLContext {
  get lost() {
    return of(this).lost;
  }

  opSupportLimits() {
    const { layout, maxTensorByteLength, withoutHalves, missing } = of(this).platform;
    const limits = (use) => ({
      dataTypes: withoutHalves.includes(use) ? ['float32'] : ['float32', 'float16'],
      rankRange: { min: 0, max: 5 },
    });
    const operands = { concat: ['inputs', 'output'], conv2d: ['input', 'filter', 'bias', 'output'] };
    const ofOperator = (name) =>
      Object.fromEntries((operands[name] ?? ['input', 'output']).map((operand) => [operand, limits(name)]));
    const present = Object.keys(operators).filter((name) => !missing.includes(name));
    return {
      preferredInputLayout: layout,
      maxTensorByteLength,
      ...Object.fromEntries(['input', 'constant', 'output'].map((use) => [use, limits(use)])),
      ...Object.fromEntries(present.map((name) => [name, ofOperator(name)])),
    };
  }

  createTensor(descriptor) {
    return createTensor(of(this), descriptor);
  }

  async createExportableTensor(descriptor, device) {
    need(device?.queue, 'not a GPUDevice');
    need(byteLength(descriptor) <= of(this).platform.largestShared, 'it cannot be shared', 'NotSupportedError');
    return createTensor(of(this), descriptor, device);
  }

  exportToGPU(given) {
    const context = of(this);
    need(!context.isLost, 'the context is lost', 'InvalidStateError');
    const tensor = usable(context, given);
    need(tensor.device, 'the tensor is not exportable');
    tensor.exported = true;
    context.platform.calls.push('exportToGPU');
    return tensor.busy ? enqueue(context, () => lend(tensor)) : lend(tensor);
  }

  writeTensor(given, source) {
    const tensor = usable(of(this), given);
    need(tensor.writable, 'the tensor is not writable');
    const bytes = copyOfBytes(source, tensor);
    of(this).platform.calls.push('writeTensor');
    enqueueOn(of(this), [tensor], () => (tensor.bytes = bytes)).catch(() => undefined);
  }

  async readTensor(given) {
    const tensor = usable(of(this), given);
    need(tensor.readable, 'the tensor is not readable');
    of(this).platform.calls.push('readTensor');
    const bytes = await enqueue(of(this), () => tensor.bytes.slice(0));
    need(!tensor.destroyed, 'the tensor was destroyed', 'InvalidStateError');
    return bytes;
  }

  dispatch(given, inputs, outputs) {
    const [context, graph] = [of(this), of(given)];
    need(graph.context === context, 'the graph is of another context');
    need(!graph.destroyed, 'the graph was destroyed', 'InvalidStateError');
    const tensors = [inputs, outputs].flatMap(Object.values).map((tensor) => usable(context, tensor));
    need(new Set(tensors).size === tensors.length, 'a tensor is there twice');
    const signature = (named) =>
      String(
        Object.entries(named)
          .map(([name, { dataType, shape }]) => `${name}: ${dataType} ${shape}`)
          .sort(),
      );
    need(signature(inputs) === signature(graph.inputs), `the inputs must be ${signature(graph.inputs)}`);
    need(signature(outputs) === signature(graph.outputs), `the outputs must be ${signature(graph.outputs)}`);

    const known = new Map();
    const evaluate = (operand) => {
      const { name, dataType, operands, compute } = operand;
      if (name) return decode(dataType, of(inputs[name]).bytes);
      if (!known.has(operand)) known.set(operand, rounded(dataType, compute(...operands.map(evaluate))));
      return known.get(operand);
    };
    const run = () => {
      for (const [name, operand] of Object.entries(graph.outputs))
        of(outputs[name]).bytes = encode(operand.dataType, evaluate(operand));
    };
    context.platform.calls.push('dispatch');
    enqueueOn(context, tensors, run).catch((error) => need(context.isLost, `the stand-in failed: ${error.stack}`));
    context.platform.onDispatch?.();
  }

  destroy() {
    of(this).released = true;
    of(this).lose('destroy() was called');
  }
}

function checkCanBuild({ context, hasBuilt }) {
  need(!hasBuilt && !context.isLost, 'the builder cannot build', 'InvalidStateError');
}

function addOperand(builder, use, given, rest) {
  checkCanBuild(builder);
  const descriptor = dictionary(given, { dataType: undefined, shape: undefined });
  checkDescriptor(builder.context, descriptor, use);
  const attributes = { ...descriptor, shape: Object.freeze([...descriptor.shape]) };
  return make(MLOperand, { ...attributes, builder, use, operands: [], ...rest }, attributes);
}

export class MLGraphBuilder {
  constructor(context) {
    slots.set(this, { context: of(context), names: new Set() });
    checkCanBuild(of(this));
  }

  input(name, descriptor) {
    const { names } = of(this);
    need(name && !names.has(name), `the name '${name}' is empty or taken`);
    names.add(name);
    return addOperand(of(this), 'input', descriptor, { name });
  }

  constant(descriptor, source = undefined) {
    const bytes = copyOfBytes(source, descriptor);
    return addOperand(of(this), 'constant', descriptor, { compute: () => decode(descriptor.dataType, bytes) });
  }

  async build(named) {
    const builder = of(this);
    const { context } = builder;
    checkCanBuild(builder);
    const graph = { context, inputs: {}, outputs: {} };
    need(Object.keys(named).length > 0, 'there are no outputs');
    for (const [name, given] of Object.entries(named)) {
      const operand = (graph.outputs[name] = of(given));
      need(name && operand.builder === builder && operand.operands.length > 0, `'${name}' cannot be an output`);
      checkDescriptor(context, operand, 'output');
    }
    const reached = new Set(Object.values(graph.outputs));
    for (const operand of reached) {
      if (operand.name) graph.inputs[operand.name] = operand;
      for (const source of operand.operands) reached.add(source);
    }
    builder.hasBuilt = true;
    await enqueue(context, () => {
      need(!context.platform.failsToBuild, 'the graph could not be compiled', 'OperationError');
      context.children.push(graph);
    });
    return deliver(context.platform, 'ml-graph', graph, make(MLGraph, graph));
  }
}

for (const [name, operator] of Object.entries(operators)) {
  const method = function (...given) {
    checkCanBuild(of(this));
    const { shape, compute, ...made } = operator(...given);
    const operands = made.operands.map(of);
    const { dataType } = operands[0];
    for (const operand of operands)
      need(operand.builder === of(this) && operand.dataType === dataType, 'an operand is of another builder or type');
    return addOperand(of(this), name, { dataType, shape }, { operands, compute });
  };
  // The options are optional.
  MLGraphBuilder.prototype[name] = Object.defineProperty(method, 'length', { value: operator.length - 1 });
}

/**
 * Puts a new implementation in the globals. It returns the settings, which may be changed at any time, along with what
 * happened: `made`, `calls`, and `live()`, the kinds of the objects on which nobody has called destroy().
 */
export function install(settings = {}) {
  const platform = {
    layout: 'nchw',
    maxTensorByteLength: 2 ** 31 - 1,
    withoutHalves: [], // operators, or 'input', 'constant' or 'output'
    missing: [], // operators that the limits leave out
    largestShared: Infinity, // in bytes
    hasInterop: true, // whether the methods exist
    failsToBuild: false,
    onMade: undefined, // awaited between the making of an object and its delivery
    onDispatch: undefined,
    ...settings,
    made: [],
    calls: [],
    all: (kind) => platform.made.filter((made) => made.kind === kind).map(({ state }) => state),
    live: () => platform.made.filter(({ state }) => !state.released).map(({ kind }) => kind),
  };
  const createContext = async (options) => {
    // `deviceType` is Chromium's.
    const { powerPreference } = dictionary(options, { powerPreference: 'default', accelerated: true, deviceType: '' });
    need(['default', 'high-performance', 'low-power'].includes(powerPreference), 'no such power preference');
    const state = { platform, timeline: Promise.resolve(), children: [] };
    state.lost = new Promise((resolve) => {
      state.lose = (message) => {
        state.isLost = true;
        resolve({ message });
        for (const child of state.children) child.destroyed = true;
      };
    });
    await nextTask();
    const hidden = platform.hasInterop ? {} : { createExportableTensor: undefined, exportToGPU: undefined };
    return deliver(platform, 'ml-context', state, make(MLContext, state, hidden));
  };
  globalThis.navigator.ml = { createContext };
  globalThis.MLGraphBuilder = MLGraphBuilder;
  return platform;
}
