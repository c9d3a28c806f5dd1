// Getting a WebNN context, and what it can do.
import { DenoiseError, messageOf } from '../errors.js';
import type { Precision } from '../types.js';
import { type DataType, type Globals, type MLContext, type MLTensor, OPERATORS, type SupportLimits } from './api.js';
import type { Scope } from './scope.js';

export const dataTypeOf = (precision: Precision): DataType => (precision === 'fp16' ? 'float16' : 'float32');

export class Context {
  readonly limits: SupportLimits;
  private readonly loss = new AbortController();

  private constructor(
    readonly ml: MLContext,
    private readonly scope: Scope,
  ) {
    this.limits = ml.opSupportLimits();
    void ml.lost.then(({ message }) => {
      this.loss.abort(new DenoiseError('device', `the WebNN context was lost: ${message}`));
    });
  }

  /** It lives as long as the scope. */
  static async open(scope: Scope): Promise<Context> {
    const ml = (globalThis as unknown as Globals).navigator?.ml;
    if (!ml) throw new DenoiseError('unsupported', 'WebNN is not available here: there is no navigator.ml');
    // Not createContext(device): Chromium takes a GPUDevice for options that lack its own `deviceType`, and picks the CPU.
    const create = () =>
      ml.createContext({ powerPreference: 'high-performance', deviceType: 'gpu' }).catch((cause: unknown) => {
        throw new DenoiseError('unsupported', `WebNN gave no context: ${messageOf(cause)}`, { cause });
      });
    return new Context(await scope.adopt('ml-context', create), scope);
  }

  /** The parts of the graph that cannot have this precision. */
  lacking(precision: Precision): string[] {
    const { limits } = this;
    const ends = (['input', 'constant', 'output'] as const).map((name) => ({ name, operands: [limits[name]] }));
    return [...ends, ...OPERATORS.map((name) => ({ name, operands: Object.values(limits[name] ?? {}) }))]
      .filter(
        ({ operands }) =>
          operands.length === 0 || operands.some(({ dataTypes }) => !dataTypes.includes(dataTypeOf(precision))),
      )
      .map(({ name }) => name);
  }

  require(precision: Precision): void {
    const lacking = this.lacking(precision).join(', ');
    if (lacking) throw new DenoiseError('unsupported', `WebNN has no ${dataTypeOf(precision)} here for ${lacking}`);
  }

  /** Only trying tells: a browser may have the methods and still refuse. */
  async sharesWith(device: GPUDevice, precision: Precision): Promise<boolean> {
    const { ml, scope } = this;
    let tensor: MLTensor | undefined;
    try {
      const descriptor = { dataType: dataTypeOf(precision), shape: [1, 8] };
      tensor = await scope.adopt('ml-tensor', () => ml.createExportableTensor(descriptor, device));
      (await ml.exportToGPU(tensor)).destroy();
      return true;
    } catch {
      return false;
    } finally {
      scope.free(tensor);
    }
  }

  /** Rejects with the loss of the context, which explains any other failure, or else with what WebNN has to say. */
  async checked<Result>(calls: () => Result | Promise<Result>): Promise<Result> {
    try {
      return await calls();
    } catch (cause) {
      if (cause instanceof DenoiseError) throw cause;
      await Promise.resolve(); // a call throws at once, before a loss has been heard of
      this.checkAlive();
      throw new DenoiseError('device', `WebNN reports: ${messageOf(cause)}`, { cause });
    }
  }

  checkAlive(): void {
    this.loss.signal.throwIfAborted();
  }
}
