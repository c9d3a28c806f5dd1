import type { Core } from '../core.js';
import { extent } from '../image.js';
import { type Engine, type EngineSettings, scratchLayout } from '../run.js';
import { Buffers, WORKING } from './buffers.js';
import { capabilitiesOf, latencyOf, probeMatrices, resolvePrecision } from './device.js';
import { GpuNetwork } from './network.js';

/** An `owned` device is destroyed with the engine. */
export async function webGpuEngine(
  core: Core,
  device: GPUDevice,
  owned: boolean,
  settings: EngineSettings,
): Promise<Engine> {
  const dispose = () => {
    if (owned) device.destroy();
  };
  try {
    const precision = resolvePrecision(device, settings.precision);
    const { vendor, architecture, description } = device.adapterInfo;
    latencyOf(device); // while the model is being fetched
    await probeMatrices(core, device);
    const subgroupMatrices =
      precision === 'fp16' && core.hasUsableMatrices(capabilitiesOf(device, settings.subgroupMatrices));
    const name = description || `${vendor} ${architecture}`.trim();
    return {
      info: { engine: 'webgpu', precision, subgroupMatrices, description: name, device },
      load: ({ handle, calibration }) => GpuNetwork.of(core, device, handle, { ...settings, precision, calibration }),
      ...imageWork(core, device, settings),
      dispose,
    };
  } catch (error) {
    dispose();
    throw error;
  }
}

/** What WebNN does on its device too. */
export function imageWork(
  core: Core,
  device: GPUDevice,
  settings: EngineSettings,
): Pick<Engine, 'operator' | 'scratch' | 'largestScratch'> {
  const buffers = new Buffers(device, settings.ledger);
  return {
    largestScratch: device.limits.maxBufferSize / extent(scratchLayout({ width: 1, height: 1 })),
    operator: () => new GpuNetwork(core, device, core.shaderOperator(capabilitiesOf(device)), settings),
    scratch: (size) => {
      const layout = scratchLayout(size);
      const data = buffers.create(extent(layout), WORKING);
      return { image: { ...layout, memory: 'buffer', data }, free: buffers.free.bind(buffers, data) };
    },
  };
}
