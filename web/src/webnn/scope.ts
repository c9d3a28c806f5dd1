import { disposed } from '../errors.js';
import { type Ledger, Owner } from '../ledger.js';
import type { ResourceKind } from '../types.js';

/** WebNN makes its objects in the background, so they can arrive when nobody wants them any more. */
export class Scope extends Owner {
  private closed = false;

  constructor(private readonly counts: Ledger) {
    super(counts);
  }

  /** What arrives after close() is counted and destroyed at once, and the promise rejects. */
  async adopt<Made extends { destroy(): void }>(kind: ResourceKind, make: () => Promise<Made>): Promise<Made> {
    this.checkOpen();
    this.counts.pending++;
    try {
      const made = this.own(kind, await make());
      if (this.closed) this.free(made);
      return made;
    } finally {
      this.counts.pending--;
      this.checkOpen();
    }
  }

  close(): void {
    this.closed = true;
    this.freeAll();
  }

  checkOpen(): void {
    if (this.closed) throw disposed();
  }
}
