// The experimental engine on WebNN. Only a denoiser that asks for it loads this file.
import { DenoiseError } from '../errors.js';
import type { Engine, EngineSettings } from '../run.js';
import { requestDevice, resolvePrecision } from '../webgpu/device.js';
import { imageWork } from '../webgpu/engine.js';
import { Context } from './context.js';
import { loadWindowedCore } from './module.js';
import { WebNNNetwork } from './network.js';
import { Scope } from './scope.js';

// For the oidn-web layer, which brings its own models.
export { Context, loadWindowedCore, WebNNNetwork };

export async function webNNEngine(given: GPUDevice | undefined, settings: EngineSettings): Promise<Engine> {
  const { ledger } = settings;
  if (!['auto', 'fp32', 'fp16'].includes(settings.precision))
    throw new DenoiseError('unsupported', 'WebNN computes in fp32 or fp16 only');
  const scope = new Scope(ledger);
  let owned: GPUDevice | undefined;
  const dispose = () => {
    scope.close();
    owned?.destroy();
  };
  try {
    const context = await Context.open(scope);
    const device = given ?? (owned = await requestDevice());
    const lacksHalf = settings.precision === 'auto' && context.lacking('fp16').length > 0;
    const precision = resolvePrecision(device, lacksHalf ? 'fp32' : settings.precision);
    context.require(precision);
    const [core, sharesTensors] = await Promise.all([loadWindowedCore(), context.sharesWith(device, precision)]);
    const description = sharesTensors ? 'tensors shared with WebGPU' : 'plain tensors';
    return {
      info: { engine: 'webnn', precision, subgroupMatrices: false, description, device },
      lacksPyramid: true,
      load: ({ file }) => {
        const model = core.modelFromTza(file);
        try {
          return new WebNNNetwork(core, { context, device, ledger, precision, sharesTensors }, model, settings);
        } finally {
          core.destroy(model);
        }
      },
      ...imageWork(core, device, settings),
      dispose,
    };
  } catch (error) {
    dispose();
    throw error;
  }
}
