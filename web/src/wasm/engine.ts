// The CPU kernels as WebAssembly, in workers. Only a denoiser that needs this file loads it.
import type { Core } from '../core.js';
import { compileModule } from '../download.js';
import { DenoiseError } from '../errors.js';
import { Owner } from '../ledger.js';
import { builtin } from '../node.js';
import { type Engine, type EngineSettings, scratchLayout } from '../run.js';
import { WasmNetwork, WasmOperator } from './network.js';
import { Remote } from './remote.js';

// More would add little, since each computes its strip's overlap again.
const MOST_DEFAULT_THREADS = 8;

// A worker must hold the four images of an operation in its 2 GB, beside its networks.
const MOST_SCRATCH_PIXELS = 2 ** 25;

// A module with one function, which is f32x4.relaxed_madd of its parameter.
const RELAXED_SIMD_PROBE = Uint8Array.of(
  ...[0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0],
  ...[10, 13, 1, 11, 0, 32, 0, 32, 0, 32, 0, 253, 133, 2, 11],
);

export async function wasmEngine(core: Core, settings: EngineSettings): Promise<Engine> {
  if (settings.precision === 'fp16') throw new DenoiseError('unsupported', 'WebAssembly computes in fp32 only');
  const cores = builtin('node:os')?.availableParallelism() ?? navigator.hardwareConcurrency;
  const threads = settings.threads ?? Math.min(cores, MOST_DEFAULT_THREADS);
  const relaxed = WebAssembly.validate(RELAXED_SIMD_PROBE);
  const kernels = await compileModule(
    relaxed
      ? new URL('../../assets/cpu-relaxed.wasm', import.meta.url)
      : new URL('../../assets/cpu.wasm', import.meta.url),
  );

  const owner = new Owner(settings.ledger);
  const workers: Remote[] = [];
  const description = `${relaxed ? 'relaxed SIMD' : 'SIMD'}, ${threads} ${threads === 1 ? 'worker' : 'workers'}`;
  const living = () => {
    for (let i = 0; i < threads; i++) {
      if (workers[i] && !workers[i]?.failure) continue;
      owner.free(workers[i]);
      workers[i] = owner.own('worker', new Remote(kernels));
    }
    return [...workers];
  };
  return {
    info: { engine: 'wasm', precision: 'fp32', subgroupMatrices: false, description },
    largestScratch: MOST_SCRATCH_PIXELS,
    load: (model) => new WasmNetwork(core, living(), model, settings.memoryLimit),
    operator: () => new WasmOperator(living()[0] as Remote),
    scratch: (size) => ({
      image: { ...scratchLayout(size), memory: 'array', data: new Float32Array(3 * size.width * size.height) },
    }),
    dispose: () => {
      owner.freeAll();
    },
  };
}
