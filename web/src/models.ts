// The networks that a denoiser has loaded, and which of them a run takes.
import type { Core, ModelQuery } from './core.js';
import { DenoiseError } from './errors.js';
import type { ModelHandle } from './model.js';
import { abortable, ignore } from './queue.js';
import type { Engine, Network } from './run.js';
import { CUSTOM, type Weights } from './weights.js';

// The orders are those of usp::NetworkChoice and usp::Precision.
export const NETWORKS = ['auto', 'unspeckle', 'oidn'] as const;
export const PRECISIONS = ['auto', 'fp32', 'fp16', 'int8'] as const;

const OPERATOR = 'operations';

export type Inputs = Pick<ModelQuery, 'kind' | 'guides'> & { pixels?: number };

export interface Loaded {
  name: string;
  network: Network;
  /** The operator has none. */
  model?: ModelHandle;
}

/** A load outlives a call that is aborted, for the next to use. One that failed, or has broken since, is made again. */
export class Models {
  private readonly loading = new Map<string, Promise<Loaded>>();
  private readonly loaded = new Map<string, Loaded>();

  constructor(
    private readonly core: Core,
    private readonly engine: Engine,
    private readonly weights: Weights,
    private query: Omit<ModelQuery, keyof Inputs>,
  ) {}

  /** The main model, and then OIDN's if that runs beside ours. */
  namesFor(inputs: Inputs, query = this.query): [string, string?] {
    if (this.weights.custom) return [CUSTOM];
    const [main, second] = this.core.chooseModels({ ...query, ...inputs });
    if (!second) return [main];
    // Reconciling the two takes scratch images.
    return (inputs.pixels ?? 0) > (this.engine.largestScratch ?? Infinity) ? [second] : [main, second];
  }

  async main(inputs: Inputs, closed: AbortSignal): Promise<Loaded> {
    const int8 = this.engine.info.precision === 'int8';
    if (int8) this.query.fitted ??= await this.weights.calibratedFamily(closed);
    const [name] = this.namesFor(inputs);
    try {
      return await this.network(name, closed, int8);
    } catch (error) {
      // A page's own folder may have only Intel's files. A server answers for ours with an error, or with some page.
      const isMissing = error instanceof DenoiseError && ['download', 'bad-model'].includes(error.code);
      const withoutOurs = { ...this.query, hasPyramid: false };
      const [other] = this.namesFor(inputs, withoutOurs);
      if (!isMissing || !this.weights.inFolder || other === name) throw error;
      const loaded = await this.network(other, closed, int8);
      this.query = withoutOurs;
      return loaded;
    }
  }

  /** OIDN's, for a run that neither the caller's weights nor a calibration were made for. */
  helper(inputs: Inputs, closed: AbortSignal): Promise<Loaded> {
    const [name] = this.core.chooseModels({ ...this.query, ...inputs, network: NETWORKS.indexOf('oidn') });
    return this.network(name, closed);
  }

  operator(closed: AbortSignal): Promise<Loaded> {
    return this.once(OPERATOR, closed, () => Promise.resolve({ name: OPERATOR, network: this.engine.operator() }));
  }

  /** Forgets those that have lost what they ran on, and says whether there were any. */
  dropBroken(): boolean {
    const broken = [...this.loaded].filter(([, { network }]) => network.broken);
    for (const [key] of broken) this.drop(key);
    return broken.length > 0;
  }

  releaseAllBut(kept: readonly Network[]): void {
    for (const { network } of this.loaded.values()) if (!kept.includes(network)) network.release();
  }

  dispose(): void {
    for (const key of this.loaded.keys()) this.drop(key);
  }

  private network(name: string, closed: AbortSignal, int8 = false): Promise<Loaded> {
    return this.once(int8 ? `${name} in int8` : name, closed, async () => {
      const model = await this.weights.load(name, closed);
      try {
        if (int8) await this.weights.calibrate(model, name, closed);
        closed.throwIfAborted();
        return { name, network: this.engine.load(model), model: model.handle };
      } catch (error) {
        this.core.destroy(model.handle);
        throw error;
      }
    });
  }

  private once(key: string, closed: AbortSignal, make: () => Promise<Loaded>): Promise<Loaded> {
    const known = this.loading.get(key);
    if (known) return known;
    const loading = make().then(async (loaded) => {
      this.loaded.set(key, loaded);
      closed.throwIfAborted();
      await abortable(loaded.network.compile(), closed);
      return loaded;
    });
    this.loading.set(key, loading);
    loading.then(ignore, () => {
      if (closed.aborted || this.loading.get(key) === loading) this.drop(key);
    });
    return loading;
  }

  private drop(key: string): void {
    const { network, model } = this.loaded.get(key) ?? {};
    network?.dispose();
    if (model) this.core.destroy(model);
    this.loaded.delete(key);
    this.loading.delete(key);
  }
}
