// Counts what a denoiser holds that the garbage collector would be slow to free.
import type { ResourceCount, ResourceCounts, ResourceKind } from './types.js';

const none = (): ResourceCount => ({ live: 0, created: 0, destroyed: 0, peakLive: 0 });

export class Ledger {
  /** How many have been asked for and are still being made. */
  pending = 0;
  private readonly total: ResourceCounts = { ...none(), bytes: 0, byKind: {} };

  counts(): ResourceCounts {
    return structuredClone(this.total);
  }

  record(kind: ResourceKind, bytes: number, change: 1 | -1): void {
    this.total.bytes += change * bytes;
    for (const count of [this.total, (this.total.byKind[kind] ??= none())]) {
      count[change > 0 ? 'created' : 'destroyed']++;
      count.live += change;
      count.peakLive = Math.max(count.peakLive, count.live);
    }
  }
}

interface Resource {
  destroy(): void;
}

/** Resources that go together. */
export class Owner {
  private readonly owned = new Map<Resource, [ResourceKind, number]>();

  constructor(private readonly ledger: Ledger) {}

  own<Owned extends Resource>(kind: ResourceKind, resource: Owned, bytes = 0): Owned {
    this.owned.set(resource, [kind, bytes]);
    this.ledger.record(kind, bytes, 1);
    return resource;
  }

  free(resource: Resource | undefined): void {
    const entry = resource && this.owned.get(resource);
    if (!entry) return;
    this.owned.delete(resource);
    this.ledger.record(...entry, -1);
    resource.destroy();
  }

  freeAll(): void {
    for (const resource of this.owned.keys()) this.free(resource);
  }
}
