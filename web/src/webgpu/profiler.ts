// Times the compute passes of one run with timestamp queries.
import { type Buffers, MAPPABLE } from './buffers.js';
import { BufferUsage, MAP_MODE_READ } from './usage.js';

const STAMP_BYTES = 8;

/** For the passes of one command encoder. */
export interface Timer {
  pass(stage: number): GPUComputePassTimestampWrites;
  resolve(encoder: GPUCommandEncoder): void;
}

export class Profiler {
  private readonly batches: { stages: number[]; stamps: GPUBuffer; spent: { destroy(): void }[] }[] = [];

  constructor(private readonly buffers: Buffers) {}

  time(mostPasses: number): Timer {
    const { buffers } = this;
    const count = 2 * mostPasses;
    const querySet = buffers.own('gpu-query-set', buffers.device.createQuerySet({ type: 'timestamp', count }));
    const resolved = buffers.create(count * STAMP_BYTES, BufferUsage.QUERY_RESOLVE | BufferUsage.COPY_SRC);
    const stamps = buffers.create(resolved.size, MAPPABLE);
    const stages: number[] = [];
    this.batches.push({ stages, stamps, spent: [querySet, resolved, stamps] });
    return {
      pass: (stage) => {
        const first = 2 * (stages.push(stage) - 1);
        return { querySet, beginningOfPassWriteIndex: first, endOfPassWriteIndex: first + 1 };
      },
      resolve: (encoder) => {
        encoder.resolveQuerySet(querySet, 0, 2 * stages.length, resolved, 0);
        encoder.copyBufferToBuffer(resolved, 0, stamps, 0, resolved.size);
      },
    };
  }

  /** Adds what has been submitted to `milliseconds`, by stage, and frees its queries. */
  async collect(milliseconds: number[]): Promise<void> {
    const reads = this.batches.splice(0).map(async ({ stages, stamps, spent }) => {
      try {
        await stamps.mapAsync(MAP_MODE_READ);
        const nanoseconds = new BigInt64Array(stamps.getMappedRange());
        for (const [pass, stage] of stages.entries()) {
          const [begin = 0n, end = 0n] = nanoseconds.subarray(2 * pass);
          // The specification lets a GPU's clock jump back.
          milliseconds[stage] = (milliseconds[stage] ?? 0) + Math.max(Number(end - begin), 0) / 1e6;
        }
      } finally {
        for (const resource of spent) this.buffers.free(resource);
      }
    });
    await Promise.all(reads);
  }
}
