// oidn-web's functions on weights and graphs. The core does the work; here it only gets Maps and defaults.
import { bytesOf } from '../module.js';
import { core } from './bindings.js';
import type {
  GraphOptimizationOptions,
  HostTensor,
  ModelExecutionPlan,
  OptimizedModelGraph,
  TensorDataType,
  TensorDesc,
  UNetModelGraph,
  UNetModelSpec,
  ValidatedUNetModel,
} from './model-types.js';

export type Tensors = ReadonlyMap<string, HostTensor>;

export const { small: OIDN_UNET_SMALL_SPEC, large: OIDN_UNET_LARGE_SPEC } = core.publishedSpecs();

class Desc implements TensorDesc {
  paddedDims: number[];

  constructor(
    public dims: number[],
    public layout: TensorDesc['layout'],
    public dataType: TensorDataType,
  ) {
    this.paddedDims = [...dims];
  }

  getByteSize(): number {
    return this.paddedDims.reduce((bytes, size) => bytes * size, this.dataType === 'Float16' ? 2 : 4);
  }
}

export function parseTZA(file: ArrayBuffer | ArrayBufferView): Map<string, HostTensor> {
  const tensors = core.parseTensors(ArrayBuffer.isView(file) ? bytesOf(file) : new Uint8Array(file));
  return new Map(
    tensors.map(({ name, dims, layout, dataType, data }) => [name, { desc: new Desc(dims, layout, dataType), data }]),
  );
}

export function detectUNetModelSpec(
  tensors: Tensors,
  specs: readonly UNetModelSpec[] = [OIDN_UNET_SMALL_SPEC, OIDN_UNET_LARGE_SPEC],
): UNetModelSpec {
  return core.detectSpec([...tensors.keys()], specs);
}

export function validateUNetModel(tensors: Tensors, spec = detectUNetModelSpec(tensors)): ValidatedUNetModel {
  const { values, convs, ...summary } = core.validateTensors([...tensors], spec);
  return {
    spec,
    ...summary,
    channelsByValue: new Map(values.map(({ name, channels }) => [name, channels])),
    convChannels: new Map(
      convs.map(({ id, inputChannels, outputChannels }) => [id, { inputChannels, outputChannels }]),
    ),
    convTensors: new Map(convs.map(({ id, ...conv }) => [id, { ...conv, kernelHeight: 3, kernelWidth: 3 }])),
  };
}

function withDefaults({ fuseConvPool = true, fuseUpsampleConcatConv = true }: GraphOptimizationOptions = {}) {
  return { fuseConvPool, fuseUpsampleConcatConv };
}

export function optimizeModelGraph({ spec }: UNetModelGraph, options?: GraphOptimizationOptions): OptimizedModelGraph {
  const nodes = core.fuseSpec(spec, withDefaults(options));
  const count = (op: string) => nodes.filter((node) => node.op === op).length;
  const fusions = { convPool: count('fusedConvReluMaxPool2d'), upsampleConcatConv: count('fusedUpsampleConcatConv2d') };
  return { spec, nodes, fusions };
}

export function planModelExecution(
  graph: UNetModelGraph,
  width: number,
  height: number,
  options?: GraphOptimizationOptions,
): ModelExecutionPlan {
  const inputShape = { width, height, channels: graph.inputChannels };
  const convChannels = graph.spec.nodes.map(({ id }) => graph.convChannels.get(id)?.outputChannels);
  const plannedNodes = core.planSpec(graph.spec, withDefaults(options), inputShape, convChannels);
  const valueShapes = new Map([[graph.spec.input, inputShape]]);
  for (const { node, outputShape } of plannedNodes) valueShapes.set(node.id, outputShape);
  const nodes = plannedNodes.map(({ node }) => node);
  return { ...optimizeModelGraph(graph, options), nodes, inputShape, valueShapes, plannedNodes };
}
