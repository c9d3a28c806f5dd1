// The exports of oidn-web 0.4.0, over this package. docs/oidn-web.md lists the differences.
export { NativeUNetExecutor, type NativeUNetOptions, WebNNUNetExecutor, type WebNNUNetOptions } from './executor.js';
export type {
  ExecutableModelNode,
  GraphOptimizationOptions,
  ModelExecutionPlan,
  ModelNodeSpec,
  ModelValueShape,
  OptimizedModelGraph,
  UNetModelGraph,
  UNetModelSpec,
  ValidatedUNetModel,
} from './model-types.js';
export {
  detectUNetModelSpec,
  OIDN_UNET_LARGE_SPEC,
  OIDN_UNET_SMALL_SPEC,
  optimizeModelGraph,
  parseTZA,
  planModelExecution,
  validateUNetModel,
} from './model.js';
export {
  type NativeUNetExecutionProfile,
  type NativeUNetKernel,
  type NativeUNetKernelSetting,
  type NativeUNetLayerTiming,
  type NativeUNetPrecision,
  type NativeUNetPrecisionSetting,
  type OIDNResourceKind,
  type OIDNResourceSnapshot,
  type OIDNResourceStats,
  resolveNativeUNetPrecision,
} from './session.js';
export type { DynamicTileOptions, DynamicTileSetting, UNetExecutionStats } from './tiles.js';
export { initUNetFromBuffer, initUNetFromURL, UNet, type UNetEngineSetting, type UNetOptions } from './unet.js';
export type { WebNNRuntimeSupport } from './webnn.js';
