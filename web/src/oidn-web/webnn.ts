// oidn-web's constructors are synchronous, and WebNN is not. Nor is its code loaded before it is asked for.
import { DenoiseError, messageOf } from '../errors.js';
import type { Control, EngineSettings, Network, Run, Report } from '../run.js';
import type { WebNNNetwork } from '../webnn/network.js';
import { Scope } from '../webnn/scope.js';
import type { LayerFunctions } from './bindings.js';
import type { UNetModelSpec } from './model-types.js';
import type { Tensors } from './model.js';
import { type NativeUNetPrecisionSetting, resolveNativeUNetPrecision, Session } from './session.js';
import type { Size } from './tiles.js';

export interface WebNNRuntimeSupport {
  available: boolean;
  /** Why it is not available. */
  reason?: string;
  fp16Conv: boolean;
  /** Without it, tensors run through the CPU. */
  gpuInterop: boolean;
}

/** A network that is made by compile(), which must be through before it runs. */
export class LateWebNN implements Network {
  readonly support: WebNNRuntimeSupport = { available: false, fp16Conv: false, gpuInterop: false };
  private readonly scope: Scope;
  private network: WebNNNetwork | undefined;

  constructor(
    private readonly device: GPUDevice,
    private readonly tensors: Tensors,
    private readonly spec: UNetModelSpec,
    private readonly settings: EngineSettings & { graphsKept?: number },
  ) {
    this.scope = new Scope(settings.ledger);
  }

  async compile(): Promise<void> {
    try {
      await (await this.open()).compile();
      this.support.available = true;
    } catch (error) {
      this.support.reason = messageOf(error);
      this.dispose();
      throw error;
    }
  }

  prewarm(image: Size, tile?: number): Promise<void> {
    return (this.network as WebNNNetwork).prewarm(image, tile);
  }

  run(run: Run, control: Control): Promise<Report> {
    return (this.network as WebNNNetwork).run(run, control);
  }

  release(): void {
    this.network?.release();
  }

  dispose(): void {
    this.network?.dispose();
    this.scope.close();
  }

  private async open(): Promise<WebNNNetwork> {
    const { device, scope, settings, support } = this;
    const { Context, loadWindowedCore, WebNNNetwork } = await import('../webnn/engine.js');
    const context = await Context.open(scope);
    support.fp16Conv = !context.lacking('fp16').includes('conv2d');
    context.require('fp16');
    const [core, sharesTensors] = await Promise.all([loadWindowedCore(), context.sharesWith(device, 'fp16')]);
    support.gpuInterop = sharesTensors;
    scope.checkOpen();

    const platform = { context, device, ledger: settings.ledger, precision: 'fp16', sharesTensors } as const;
    const model = (core as typeof core & LayerFunctions).modelFromTensors([...this.tensors], this.spec);
    try {
      return (this.network = new WebNNNetwork(core, platform, model, settings));
    } finally {
      core.destroy(model);
    }
  }
}

export function webNNSession(
  device: GPUDevice,
  tensors: Tensors,
  spec: UNetModelSpec,
  setting: NativeUNetPrecisionSetting = 'auto',
  graphsKept?: number,
): Session<LateWebNN> {
  if (setting === 'fp32') throw new DenoiseError('unsupported', "engine 'webnn' computes in fp16 only");
  const precision = resolveNativeUNetPrecision(device, setting === 'auto' ? 'fp16' : setting);
  return new Session(
    device,
    spec,
    precision,
    (settings) => new LateWebNN(device, tensors, spec, { ...settings, graphsKept }),
  );
}
