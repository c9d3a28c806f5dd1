// The data through which oidn-web describes weights, graphs and plans.

export type TensorDataType = 'Float16' | 'Float32';

export interface TensorDesc {
  dims: number[];
  paddedDims: number[];
  layout: 'oihw' | 'x';
  dataType: TensorDataType;
  getByteSize(): number;
}

export interface HostTensor {
  desc: TensorDesc;
  data: Uint8Array;
}

interface Conv2dNodeSpec {
  op: 'conv2d';
  id: string;
  input: string;
  weight: string;
  bias: string;
  activation: 'relu' | 'identity';
  padding: 'same';
}

interface MaxPool2dNodeSpec {
  op: 'maxPool2d';
  id: string;
  input: string;
  size: 2;
  stride: 2;
  padding: 'same';
}

interface Upsample2dNodeSpec {
  op: 'upsample2d';
  id: string;
  input: string;
  scale: 2;
  mode: 'nearest';
}

interface ConcatNodeSpec {
  op: 'concat';
  id: string;
  inputs: readonly string[];
  axis: 'channels';
}

/** A node's id also names its result. */
export type ModelNodeSpec = Conv2dNodeSpec | MaxPool2dNodeSpec | Upsample2dNodeSpec | ConcatNodeSpec;

export interface UNetModelSpec {
  schemaVersion: 1;
  id: string;
  family: string;
  input: string;
  output: string;
  /** Not used: bands need no overlap. */
  receptiveField: number;
  /** In execution order. */
  nodes: readonly ModelNodeSpec[];
  allowAdditionalTensors?: boolean;
}

interface ConvChannels {
  inputChannels: number;
  outputChannels: number;
}

export interface ConvTensors extends ConvChannels {
  weight: HostTensor;
  bias: HostTensor;
  kernelHeight: number;
  kernelWidth: number;
}

export interface UNetModelGraph extends ConvChannels {
  spec: UNetModelSpec;
  channelsByValue: ReadonlyMap<string, number>;
  convChannels: ReadonlyMap<string, ConvChannels>;
}

export interface ValidatedUNetModel extends UNetModelGraph {
  tensorDataType: TensorDataType;
  convTensors: ReadonlyMap<string, ConvTensors>;
}

export type ExecutableModelNode =
  | ModelNodeSpec
  | { op: 'fusedConvReluMaxPool2d'; id: string; input: string; conv: Conv2dNodeSpec; pool: MaxPool2dNodeSpec }
  | {
      op: 'fusedUpsampleConcatConv2d';
      id: string;
      inputs: readonly { value: string; upsample?: Upsample2dNodeSpec }[];
      conv: Conv2dNodeSpec;
    };

/** Both default to true. */
export interface GraphOptimizationOptions {
  fuseConvPool?: boolean;
  fuseUpsampleConcatConv?: boolean;
}

export interface OptimizedModelGraph {
  spec: UNetModelSpec;
  nodes: readonly ExecutableModelNode[];
  fusions: { convPool: number; upsampleConcatConv: number };
}

export interface ModelValueShape {
  width: number;
  height: number;
  channels: number;
}

export interface PlannedNode {
  node: ExecutableModelNode;
  outputShape: ModelValueShape;
  /** The index of the last node that reads it; for the output, the number of nodes. */
  lastUse: number;
}

export interface ModelExecutionPlan extends OptimizedModelGraph {
  inputShape: ModelValueShape;
  valueShapes: ReadonlyMap<string, ModelValueShape>;
  plannedNodes: readonly PlannedNode[];
}
