import type { Core } from '../core.js';
import { DenoiseError } from '../errors.js';
import type { Engine, EngineSettings } from '../pass.js';

export function wasmEngine(_core: Core, _settings: EngineSettings): Engine {
  throw new DenoiseError('unsupported', 'WebGPU is not available here');
}
