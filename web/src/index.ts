import { type Core, loadCore } from './core.js';
import { Denoiser } from './denoiser.js';
import { choice, refuse } from './errors.js';
import { Ledger } from './ledger.js';
import { DEFAULT_MEMORY_LIMIT_MB, type Engine, type EngineSettings } from './pass.js';
import type * as api from './types.js';
import { isSoftware, requestAdapter, requestDevice } from './webgpu/device.js';
import { webGpuEngine } from './webgpu/engine.js';
import { Weights } from './weights.js';

export { DenoiseError, type Fault } from './errors.js';
export type * from './types.js';

export async function createDenoiser(options: api.DenoiserOptions = {}): Promise<api.Denoiser> {
  const {
    engine = 'auto',
    precision = 'auto',
    budgetMs = 16,
    memoryLimitMB = DEFAULT_MEMORY_LIMIT_MB,
    threads,
  } = options;
  const quality = choice('quality', options.quality ?? 'high', ['high', 'balanced', 'fast']);
  choice('engine', engine, ['auto', 'webgpu', 'wasm']);
  choice('precision', precision, ['auto', 'fp32', 'fp16']);
  if (!(budgetMs > 0)) refuse(`budgetMs is ${budgetMs}; it must be above 0`);
  if (!(memoryLimitMB >= 0)) refuse(`memoryLimitMB is ${memoryLimitMB}; it must be 0 or more`);
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1 && threads <= 256))
    refuse(`threads is ${threads}; it must be a whole number from 1 to 256`);
  if (options.device && !('createBuffer' in (options.device as object))) refuse('device is not a GPUDevice');

  const core = await loadCore();
  const weights = new Weights(core, options.weights);
  const ledger = new Ledger();
  const opened = await openEngine(core, engine, options.device, {
    ledger,
    // Only the trained models are known to stay within the range of half precision.
    precision: precision === 'auto' && weights.custom ? 'fp32' : precision,
    memoryLimit: Math.min(memoryLimitMB * 1e6, Number.MAX_SAFE_INTEGER),
    subgroupMatrices: options.subgroupMatrices,
    threads,
  });
  const settings = { quality, budgetMs, cleanGuides: options.cleanGuides ?? false };
  return new Denoiser(core, opened, weights, ledger, settings);
}

async function openEngine(
  core: Core,
  name: api.EngineName | 'auto',
  device: GPUDevice | undefined,
  settings: EngineSettings,
): Promise<Engine> {
  if (name !== 'wasm' && device) return webGpuEngine(core, device, false, settings);
  if (name === 'webgpu') return webGpuEngine(core, await requestDevice(), true, settings);
  if (name === 'auto') {
    // The CPU kernels far outrun an emulated GPU.
    const adapter = await requestAdapter();
    if (adapter && !isSoftware(adapter.info)) return webGpuEngine(core, await requestDevice(adapter), true, settings);
  }
  const { wasmEngine } = await import('./wasm/engine.js');
  return wasmEngine(core, settings);
}
