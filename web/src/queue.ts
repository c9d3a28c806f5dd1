/** Settles as `promise` does, or with a signal's reason as soon as one is aborted. */
export function abortable<Result>(promise: Promise<Result>, ...signals: (AbortSignal | undefined)[]): Promise<Result> {
  return new Promise((resolve, reject) => {
    const check = () => {
      const aborted = signals.find((signal) => signal?.aborted);
      if (aborted) reject(aborted.reason as Error);
    };
    check();
    for (const signal of signals) signal?.addEventListener('abort', check);
    void promise.then(resolve, reject).finally(() => {
      for (const signal of signals) signal?.removeEventListener('abort', check);
    });
  });
}

/** Runs calls one at a time, in order. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();
  private readonly pending = new Set<AbortController>();
  private readonly lifetime = new AbortController();

  get closed(): AbortSignal {
    return this.lifetime.signal;
  }

  /** A call that is aborted rejects at once, even if it is still waiting. `body` must soon end too. */
  async add<Result>(body: (signal: AbortSignal) => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    this.closed.throwIfAborted();
    signal?.throwIfAborted();
    const call = new AbortController();
    const forward = () => {
      call.abort(signal?.reason);
    };
    signal?.addEventListener('abort', forward);
    this.pending.add(call);

    const result = this.last.then(() => {
      call.signal.throwIfAborted();
      return body(call.signal);
    });
    // It keeps no result alive.
    this.last = result.then(ignore, ignore);
    try {
      return await abortable(result, call.signal);
    } finally {
      signal?.removeEventListener('abort', forward);
      this.pending.delete(call);
    }
  }

  /** Rejects every call, pending or to come. */
  close(reason: Error): void {
    this.lifetime.abort(reason);
    for (const call of this.pending) call.abort(reason);
  }
}

export function ignore(): void {
  // For a promise whose outcome is reported elsewhere.
}
