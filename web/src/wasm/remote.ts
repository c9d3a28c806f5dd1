// A worker, as the caller's thread sees it.
import { DenoiseError, disposed, messageOf } from '../errors.js';
import { builtin, type NodeWorker } from '../node.js';
import type { Answer, Kernels, Question } from './protocol.js';

export class Remote {
  /** Why it answers no more. */
  failure: Error | undefined;
  private readonly worker: Worker | NodeWorker;
  private readonly waiting: { resolve(result: unknown): void; reject(error: Error): void }[] = [];

  constructor(kernels: WebAssembly.Module) {
    const threads = builtin('node:worker_threads');
    const fail = (cause: { message?: string }) => {
      const reason = cause.message ?? 'its script could not be loaded';
      this.stop(new DenoiseError('device', `a worker failed: ${reason}`, { cause }));
    };
    if (threads) {
      // Not the literal that bundlers look for, or they would copy the script a second time.
      const script = './worker.js';
      this.worker = new threads.Worker(new URL(script, import.meta.url), { execArgv: [] });
      this.worker.on('message', this.receive);
      this.worker.on('error', fail);
      this.worker.on('exit', fail.bind(undefined, { message: 'it has exited' }));
    } else {
      try {
        this.worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
      } catch (cause) {
        throw new DenoiseError('unsupported', `could not start a worker: ${messageOf(cause)}`, { cause });
      }
      this.worker.addEventListener('message', ({ data }: MessageEvent<Answer>) => {
        this.receive(data);
      });
      this.worker.addEventListener('error', fail);
    }
    this.send(kernels, []);
  }

  /** Byte arrays among the parameters are given away. */
  call<Name extends keyof Kernels>(
    name: Name,
    ...parameters: Parameters<Kernels[Name]>
  ): Promise<ReturnType<Kernels[Name]>> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      const bytes = (parameters as unknown[]).filter((parameter) => parameter instanceof Uint8Array);
      this.send(
        { name, parameters },
        bytes.map(({ buffer }) => buffer),
      );
      this.waiting.push({ resolve, reject });
      if ('ref' in this.worker) this.worker.ref();
    });
  }

  destroy(): void {
    this.stop(disposed());
  }

  private send(question: Question, transfer: Transferable[]): void {
    this.worker.postMessage(question, transfer);
  }

  private readonly receive = (answer: Answer): void => {
    // After a trap, nothing in the module's memory can be trusted.
    if ('code' in answer && answer.code === 'device')
      this.stop(new DenoiseError('device', `a worker failed: ${answer.message}`));
    const call = this.waiting.shift();
    if ('result' in answer) call?.resolve(answer.result);
    else call?.reject(new DenoiseError(answer.code, answer.message));
    // An idle worker does not keep Node from exiting.
    if (this.waiting.length === 0 && 'unref' in this.worker) this.worker.unref();
  };

  private stop(reason: Error): void {
    this.failure ??= reason;
    this.worker.terminate();
    for (const call of this.waiting.splice(0)) call.reject(reason);
  }
}
