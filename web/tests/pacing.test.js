// Slices on queues that are slow to tell of what is done, as Firefox's is. No clock here is real.
import { createDenoiser } from 'unspeckle';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { inFakeTime, slowContext, slowDevice, SlowQueue, useFakeTime } from './support/slow-queue.js';

const BUDGET = 16;
const PHASES = [0, 0.3, 0.6, 0.9];
const grey = () => ({ data: new Uint8Array(1920 * 1080), width: 1920, height: 1080 });
const FRAME = { color: grey(), albedo: grey(), normal: grey(), output: grey() };

beforeEach(useFakeTime);
afterEach(() => vi.useRealTimers().unstubAllGlobals());

describe.each([
  ['WebGPU', (queue) => ({ device: slowDevice(queue) })],
  ['WebGL2', (queue) => ({ context: slowContext(queue) })],
])('%s', (engine, optionsFor) => {
  /** Of a denoiser's first two frames, each of which is about `work` milliseconds of work. */
  async function framesOn(queue, work, phase = 0) {
    const options = { ...optionsFor(queue), network: 'oidn', onFinding() {} };
    const frameWith = async (denoiser) => {
      await queue.untilPhase(phase);
      Object.assign(queue, { total: 0, longestBacklog: 0 });
      await inFakeTime(queue, denoiser.denoise(FRAME));
      const idle = denoiser.lastRun.milliseconds - queue.total * queue.millisecondsPerUnit;
      return { idle, backlog: queue.longestBacklog };
    };
    const create = async (more) => {
      const settledAt = performance.now() + 4 * queue.tick; // it measures the queue's latency first
      const denoiser = await inFakeTime(queue, createDenoiser({ ...options, ...more }));
      await vi.advanceTimersByTimeAsync(Math.max(settledAt - performance.now(), 0));
      return denoiser;
    };
    // So slow a frame comes in the lowest bands there are, which take more workgroups than tall ones.
    const gauge = await create({ budgetMs: work > 100 * BUDGET ? 0.001 : Infinity });
    const denoiser = await create({});
    await frameWith(gauge);
    queue.millisecondsPerUnit = work / queue.total;
    const frames = [await frameWith(denoiser), await frameWith(denoiser)];
    for (const each of [gauge, denoiser]) each.dispose();
    return frames;
  }

  test.each([
    [100, 0],
    [100, 250],
    [100, 8000],
    [17, 470],
  ])('with ticks of %i ms, %i ms of work take at most 3 ticks more', async (tick, work) => {
    for (const phase of PHASES) {
      const frames = await framesOn(new SlowQueue(tick), work, phase);
      for (const { idle } of frames) expect(idle).toBeLessThanOrEqual(3 * tick);
      // It does not get there by holding the GPU for the whole frame.
      expect(frames[1].backlog).toBeLessThanOrEqual(8 * tick);
    }
  });

  test('a prompt queue holds one slice, of about the budget', async () => {
    const [, { backlog }] = await framesOn(new SlowQueue(1), 400);
    expect(backlog).toBeLessThanOrEqual(2 * BUDGET);
  });

  if (engine !== 'WebGPU') return;

  test('a queue that answers at once when it is idle is found out', async () => {
    const frames = await framesOn(new SlowQueue(100, { answersWhenIdle: true }), 20);
    for (const { idle } of frames) expect(idle).toBeLessThanOrEqual(300);
  });

  test('one that looks whenever it is given work does not wait for its tick', async () => {
    const [, { idle }] = await framesOn(new SlowQueue(100, { looksOnSubmit: true }), 20);
    expect(idle).toBeLessThanOrEqual(20);
  });
});
