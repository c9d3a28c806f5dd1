// Feeds a run to a GPU in slices, so that the page's own frames get their turn. A prompt queue holds one slice at a time,
// and one that is slow to tell holds enough to outlast that. Nothing waits for a timer or an animation frame, since a
// hidden tab gets few of those.
import type { Core, Extent, Position } from './core.js';
import type { Latency } from './latency.js';
import type { Handle } from './module.js';
import type { Control } from './run.js';
import { ignore } from './queue.js';

// However slow the queue is to tell, a page that asks for short slices waits for no more than this many.
const MOST_BUDGETS_IN_FLIGHT = 16;
// For up to so many milliseconds the GPU is left idle between slices, which is the page's turn.
const LONGEST_IDLE = 8;
// A run of no more than these says too little of the GPU's speed as a whole.
const FEW_SLICES = 8;

export interface Slice {
  /** Once it is through. */
  position: Position;
  /** Resolves then, and when its rows are in the output. */
  settled: Promise<unknown>;
}

export interface SlicedJob {
  extent: Extent;
  /** Submits up to this many bands, of up to this many rows, after `before`. */
  submit: (bands: number, rows: number, before: Position) => Slice;
  /** Throws if the run must stop. */
  check: () => void;
  /** Waits for a slice, if that takes more than to await it. */
  wait?: <Result>(promise: Promise<Result>) => Promise<Result>;
  /** With this, a slice always ends before the next begins. */
  between?: () => Promise<void>;
}

interface InFlight {
  position: Position;
  submittedAt: number;
  /** When the news of its end came, and for how long the GPU had been the run's by then. */
  outcome: Promise<{ end: number; milliseconds: number }>;
}

export class Slicer {
  private readonly pacer: Handle<'Pacer'>;

  constructor(
    private readonly core: Core,
    private readonly latency: Latency,
  ) {
    this.pacer = core.pacer();
  }

  /** Returns the number of slices. If it fails, some may still be in flight. */
  async run(
    { extent, submit, check, wait = (promise) => promise, between }: SlicedJob,
    { pacing, onProgress }: Control,
  ): Promise<number> {
    const { core, pacer } = this;
    const { budgetMs, fewestRows = 0, mostRows = Infinity } = pacing;
    const latency = this.latency.milliseconds;
    const covered = between ? 0 : Math.min(latency, (MOST_BUDGETS_IN_FLIGHT / 2) * budgetMs);
    const flight: InFlight[] = [];
    let submitted: Position = { workDone: 0, rows: 0, done: false };
    let finished = submitted;
    const ends: { end: number; workDone: number }[] = [];
    const begunAt = performance.now();
    let othersEnd = Promise.resolve(0);

    const submitNext = () => {
      // If the queue has failed, the slice's own promise has the cause.
      if (flight.length === 0) othersEnd = timeOf(this.latency.queue.finished().catch(ignore));
      const start = performance.now();
      const rows = Math.min(Math.max(core.pacerRows(pacer, extent.workPerRow, budgetMs / 1000), fewestRows), mostRows);
      // Whole bands, where there is time for one, because a frame cut like the last reuses its bind groups.
      const { position, settled } = submit(Math.max(Math.round(rows / extent.bandRows), 1), rows, submitted);
      const encoding = performance.now() - start;
      // The caller's own work, queued ahead of the slice, is not held against it.
      const outcome = Promise.all([timeOf(settled), othersEnd]).then(([end, others]) => ({
        end,
        milliseconds: end - Math.max(start, others - latency - encoding),
      }));
      outcome.catch(ignore);
      flight.push({ position, submittedAt: start, outcome });
      submitted = position;
    };
    // Even the longest slice needs the next one behind it.
    const wouldRunDry = () =>
      flight.length < 2 || submitted.workDone - finished.workDone < core.pacerWorkInFlight(pacer, covered / 1000);
    const hasRoom = () => flight.length === 0 || (covered > LONGEST_IDLE && wouldRunDry());

    for (let slices = 1; ; slices++) {
      check();
      while (!submitted.done && hasRoom()) submitNext();
      const { position, submittedAt, outcome } = flight.shift() as InFlight;
      const { end, milliseconds } = await wait(this.latency.hasten(outcome));
      check();
      // News comes in bursts. What was told of just after this slice went in had been done before.
      const doneBefore = ends.findLast((other) => other.end <= submittedAt + latency / 4)?.workDone ?? 0;
      core.pacerRecord(pacer, position.workDone - doneBefore, milliseconds / 1000, latency / 1000);
      ends.push({ end, workDone: position.workDone });
      finished = position;
      onProgress?.({ fraction: position.done ? 1 : (0.999 * position.workDone) / extent.work, rows: position.rows });
      if (position.done) {
        // Where slices overlap, one may get the credit for another's time. The next puts that right, but not in the end.
        const hasOverlapped = covered > LONGEST_IDLE && slices > FEW_SLICES;
        if (hasOverlapped) core.pacerRecord(pacer, extent.work, (end - begunAt) / 1000, latency / 1000);
        this.latency.reconsider();
        return slices;
      }
      check();
      await between?.();
    }
  }

  dispose(): void {
    this.core.destroy(this.pacer);
  }
}

function timeOf(promise: Promise<unknown>): Promise<number> {
  return promise.then(() => performance.now());
}
