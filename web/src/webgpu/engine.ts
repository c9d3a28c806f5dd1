import type { Core } from '../core.js';
import type { Engine, EngineSettings } from '../pass.js';
import { resolvePrecision } from './device.js';
import { GpuNetwork } from './network.js';

/** An `owned` device is destroyed with the engine. */
export function webGpuEngine(core: Core, device: GPUDevice, owned: boolean, settings: EngineSettings): Engine {
  const dispose = () => {
    if (owned) device.destroy();
  };
  try {
    const precision = resolvePrecision(device, settings.precision);
    const { vendor, architecture, description } = device.adapterInfo;
    return {
      info: { engine: 'webgpu', precision, description: description || `${vendor} ${architecture}`.trim(), device },
      load: (model) => new GpuNetwork(core, device, model.handle, { ...settings, precision }),
      dispose,
    };
  } catch (error) {
    dispose();
    throw error;
  }
}
