import { type Core, loadCore } from './core.js';
import { Denoiser } from './denoiser.js';
import { checkKeys, choice, DenoiseError, refuse } from './errors.js';
import { warnOnceOfEach } from './findings.js';
import { Ledger } from './ledger.js';
import { Models, NETWORKS, PRECISIONS } from './models.js';
import { DEFAULT_MEMORY_LIMIT_MB, type Engine, type EngineSettings } from './run.js';
import type * as api from './types.js';
import { destroyContext, isEmulated, newContext } from './webgl/context.js';
import { isSoftware, requestAdapter, requestDevice } from './webgpu/device.js';
import { webGpuEngine } from './webgpu/engine.js';
import { Weights } from './weights.js';

export { DenoiseError, type Fault } from './errors.js';
export type * from './types.js';

const MOST_THREADS = 1024;

const OPTIONS = {
  engine: true,
  device: true,
  context: true,
  network: true,
  quality: true,
  cleanGuides: true,
  prefilter: true,
  precision: true,
  calibration: true,
  subgroupMatrices: true,
  weights: true,
  budgetMs: true,
  memoryLimitMB: true,
  threads: true,
  onFinding: true,
} as const;

export async function createDenoiser(options: api.DenoiserOptions = {}): Promise<api.Denoiser> {
  checkKeys('the options', options, OPTIONS);
  const {
    engine = 'auto',
    prefilter = false,
    budgetMs = 16,
    memoryLimitMB = DEFAULT_MEMORY_LIMIT_MB,
    threads = 0,
    onFinding = warnOnceOfEach(),
  } = options;
  const quality = choice('quality', options.quality ?? 'high', ['high', 'balanced', 'fast']);
  choice('engine', engine, ['auto', 'webgpu', 'webgl2', 'wasm', 'webnn']);
  const network = choice('network', options.network ?? 'auto', NETWORKS);
  const wanted = choice('precision', options.precision ?? 'auto', PRECISIONS);
  if (!(budgetMs > 0)) refuse(`budgetMs is ${budgetMs}; it must be above 0`);
  if (!(memoryLimitMB >= 0)) refuse(`memoryLimitMB is ${memoryLimitMB}; it must be 0 or more`);
  if (!(Number.isInteger(threads) && threads >= 0 && threads <= MOST_THREADS))
    refuse(`threads is ${threads}; it must be a whole number from 0 to ${MOST_THREADS}`);
  if (typeof onFinding !== 'function') refuse('onFinding is not a function');
  if (options.device && !('createBuffer' in (options.device as object))) refuse('device is not a GPUDevice');
  if (options.context && typeof options.context.fenceSync !== 'function')
    refuse('context is not a WebGL2RenderingContext');

  const core = await loadCore();
  const weights = new Weights(core, options);
  const precision = core.choosePrecision(wanted, weights.custom, Boolean(options.calibration));
  const ledger = new Ledger();
  const opened = await openEngine(core, engine, options, {
    ledger,
    precision: PRECISIONS[precision] ?? 'auto',
    memoryLimit: Math.min(memoryLimitMB * 1e6, Number.MAX_SAFE_INTEGER),
    subgroupMatrices: options.subgroupMatrices,
    threads: threads > 0 ? threads : undefined,
  });
  if (opened.lacksPyramid && options.network === 'unspeckle') {
    opened.dispose();
    throw new DenoiseError('unsupported', `here the engine ${opened.info.engine} runs only the network 'oidn'`);
  }
  const cleanGuides = prefilter || (options.cleanGuides ?? false);
  const query = { network, precision, hasPyramid: !opened.lacksPyramid, cleanGuides, quality };
  const models = new Models(core, opened, weights, query);
  return new Denoiser(core, opened, models, ledger, { budgetMs, prefilter, onFinding });
}

async function openEngine(
  core: Core,
  name: api.EngineName | 'auto',
  { device, context }: api.DenoiserOptions,
  settings: EngineSettings,
): Promise<Engine> {
  const onDevice = async (adapter?: GPUAdapter) =>
    webGpuEngine(core, device ?? (await requestDevice(adapter)), !device, settings);
  const onContext = async (gl: WebGL2RenderingContext) =>
    (await import('./webgl/engine.js')).webGlEngine(core, gl, !context, settings);
  const onCpu = async () => (await import('./wasm/engine.js')).wasmEngine(core, settings);

  const int8 = settings.precision === 'int8';
  if (name === 'webgpu' || (name === 'auto' && (device || (int8 && !context)))) return onDevice();
  if (int8) throw new DenoiseError('unsupported', 'int8 needs the engine webgpu');
  if (name === 'webgl2' || (name === 'auto' && context)) return onContext(context ?? newContext());
  if (name === 'wasm') return onCpu();
  if (name === 'webnn') return (await import('./webnn/engine.js')).webNNEngine(device, settings);

  // The CPU kernels far outrun an emulated GPU.
  const hardwareDevice = async () => {
    const adapter = await requestAdapter();
    return adapter && !isSoftware(adapter.info) ? onDevice(adapter) : undefined;
  };
  const hardwareContext = async () => {
    const gl = newContext();
    if (!isEmulated(gl)) return onContext(gl);
    destroyContext(gl);
    return undefined;
  };
  return (await hardwareDevice().catch(passOver)) ?? (await hardwareContext().catch(passOver)) ?? onCpu();
}

// A file that is missing is the page's fault, which a slower engine should not hide.
function passOver(error: unknown): undefined {
  if (error instanceof DenoiseError && error.code === 'download') throw error;
  return undefined;
}
