// The part of the W3C's Web Neural Network API that is used here. TypeScript's library has none of it.

export type DataType = 'float16' | 'float32';
export type InputLayout = 'nchw' | 'nhwc';

export interface Descriptor {
  dataType: DataType;
  shape: readonly number[];
}

export type MLOperand = Readonly<Descriptor>;

export interface MLTensor {
  destroy(): void;
}

export interface MLGraph {
  destroy(): void;
}

/** Whatever touches an operand of the graph. Each is also a member of the limits. */
export const OPERATORS = [
  'concat',
  'conv2d',
  'maxPool2d',
  'pad',
  'relu',
  'resample2d',
  'reshape',
  'slice',
  'transpose',
] as const;

export interface TensorLimits {
  dataTypes: string[];
}

export type SupportLimits = {
  preferredInputLayout: InputLayout;
  maxTensorByteLength: number;
} & Record<'input' | 'constant' | 'output', TensorLimits> &
  Partial<Record<(typeof OPERATORS)[number], Record<string, TensorLimits>>>;

export interface MLContext {
  readonly lost: Promise<{ message: string }>;
  opSupportLimits(): SupportLimits;
  createTensor(descriptor: Descriptor & { readable?: boolean; writable?: boolean }): Promise<MLTensor>;
  writeTensor(tensor: MLTensor, bytes: ArrayBuffer): void;
  readTensor(tensor: MLTensor): Promise<ArrayBuffer>;
  dispatch(graph: MLGraph, inputs: Record<string, MLTensor>, outputs: Record<string, MLTensor>): void;
  destroy(): void;

  /** Not in every browser. */
  createExportableTensor(descriptor: Descriptor, device: GPUDevice): Promise<MLTensor>;
  /** The tensor is WebGPU's until the buffer is destroyed. Earlier versions of Chromium return a promise. */
  exportToGPU(tensor: MLTensor): GPUBuffer | Promise<GPUBuffer>;
}

export interface MLGraphBuilder {
  input(name: string, descriptor: Descriptor): MLOperand;
  constant(descriptor: Descriptor, bytes: Uint8Array): MLOperand;
  build(outputs: Record<string, MLOperand>): Promise<MLGraph>;

  concat(inputs: MLOperand[], axis: number): MLOperand;
  conv2d(
    input: MLOperand,
    filter: MLOperand,
    options: { label: string; padding: number[]; inputLayout: InputLayout; filterLayout: 'oihw'; bias: MLOperand },
  ): MLOperand;
  maxPool2d(
    input: MLOperand,
    options: { windowDimensions: number[]; strides: number[]; layout: InputLayout },
  ): MLOperand;
  pad(input: MLOperand, beginningPadding: number[], endingPadding: number[]): MLOperand;
  relu(input: MLOperand): MLOperand;
  resample2d(input: MLOperand, options: { mode: 'nearest-neighbor'; scales: number[]; axes: number[] }): MLOperand;
  reshape(input: MLOperand, newShape: readonly number[]): MLOperand;
  slice(input: MLOperand, starts: number[], sizes: number[]): MLOperand;
  transpose(input: MLOperand, options: { permutation: number[] }): MLOperand;
}

export interface Globals {
  navigator?: {
    ml?: { createContext(options: { powerPreference: 'high-performance'; deviceType: 'gpu' }): Promise<MLContext> };
  };
  MLGraphBuilder: new (context: MLContext) => MLGraphBuilder;
}
