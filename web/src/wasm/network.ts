// Runs one model on workers, each of which takes an upright strip of the image from top to bottom.
import type { Core } from '../core.js';
import { type HostImage, pixelBytes } from '../image.js';
import type { Model, Stage } from '../model.js';
import { bytesOf } from '../module.js';
import {
  type Control,
  imagesOf,
  isOutput,
  layerTimes,
  mapImages,
  type Network,
  type Rect,
  regionOf,
  type Report,
  type Run,
  toNative,
  toNativeImages,
} from '../run.js';
import { abortable, ignore } from '../queue.js';
import type { NetworkHandle, Range, Strip } from './protocol.js';
import type { Remote } from './remote.js';

/** A worker's copy of the network. */
interface Copy {
  worker: Remote;
  handle: NetworkHandle;
}

type Part = Copy & Strip & { rows: number; fraction: number; bands: number };

type Wait = <Result>(promise: Promise<Result>) => Promise<Result>;

export class WasmNetwork implements Network {
  private readonly stages: Stage[];
  private readonly copies: Promise<Copy>[];

  constructor(
    core: Core,
    private readonly workers: Remote[],
    model: Model,
    private readonly memoryLimit: number,
  ) {
    this.stages = core.stagesOf(model.handle);
    this.copies = workers.map(async (worker) => ({
      worker,
      handle: await worker.call('load', new Uint8Array(model.file)),
    }));
  }

  get broken(): boolean {
    return this.workers.some((worker) => worker.failure);
  }

  async compile(): Promise<void> {
    await Promise.all(this.copies);
  }

  async run(given: Run, { signal, onProgress }: Control): Promise<Report> {
    const run = given as Run<HostImage>; // a denoiser without a device takes no others
    // When one strip fails, the others must stop writing too.
    const stop = new AbortController();
    const wait: Wait = (promise) => abortable(promise, signal, stop.signal);
    try {
      const parts = await this.begin(run, wait);
      const { height } = run.color;
      const finish = async (part: Part) => {
        for (let done = false; !done; part.bands++) {
          const band = await wait(part.worker.call('nextBand', part.handle));
          await takeRows(part, run, [part.rows, band.rows], wait);
          ({ done, rows: part.rows, fraction: part.fraction } = band);
          const mean = parts.reduce((sum, { fraction }) => sum + fraction, 0) / parts.length;
          const rows = Math.min(...parts.map((other) => other.rows));
          onProgress?.({ fraction: rows === height ? 1 : 0.999 * mean, rows });
        }
        return wait(part.worker.call('finish', part.handle));
      };
      const results = await Promise.all(parts.map(finish));
      // Workers run side by side, so their mean is a layer's share of the wall clock.
      const means = sums(results.map((result) => result.stageMilliseconds)).map((sum) => sum / results.length);
      return {
        census: sums(results.map((result) => result.census)),
        slices: Math.max(...parts.map((part) => part.bands)),
        layers: run.profile ? layerTimes(this.stages, means) : undefined,
      };
    } finally {
      stop.abort();
    }
  }

  release(): void {
    this.tellAll('release');
  }

  dispose(): void {
    this.tellAll('destroy');
  }

  // Every strip has its input before any gives output, so the output may be an input. The page gets its turn between copies.
  private async begin(run: Run<HostImage>, wait: Wait): Promise<Part[]> {
    const copies = await wait(Promise.all(this.copies));
    const { worker, handle } = copies[0] as Copy;
    const exposure = run.exposure ?? (await wait(measure(worker, run.color)));
    const region = regionOf(run);
    const strips = await wait(worker.call('split', handle, region, run.color.width, copies.length));

    const parts = strips.map((strip, i) => ({ ...strip, ...(copies[i] as Copy), rows: 0, fraction: 0, bands: 0 }));
    for (const { worker, handle, input, output } of parts) {
      const inStrip = ([left, right, top, bottom]: Rect): Rect => [
        Math.max(left, output.begin) - input.begin,
        Math.min(right, output.end) - input.begin,
        top,
        bottom,
      ];
      const cut = { ...run, exposure, region: inStrip(region), counted: inStrip(run.counted ?? region) };
      const native = await putColumns(worker, cut, wait, input);
      await wait(worker.call('begin', handle, native, this.memoryLimit / parts.length));
    }
    return parts;
  }

  private tellAll(name: 'release' | 'destroy'): void {
    for (const copy of this.copies) copy.then(({ worker, handle }) => worker.call(name, handle)).catch(ignore);
  }
}

/** An operation is little work beside a network, so one worker takes all of it. */
export class WasmOperator implements Network {
  // It holds nothing of its own.
  readonly compile = (): Promise<void> => Promise.resolve();
  readonly release = ignore;
  readonly dispose = ignore;

  constructor(private readonly worker: Remote) {}

  get broken(): boolean {
    return this.worker.failure !== undefined;
  }

  async run(given: Run, { signal }: Control): Promise<Report> {
    const { worker } = this;
    const run = given as Run<HostImage>;
    const wait: Wait = (promise) => abortable(promise, signal);
    if (run.measures) return { slices: 0, exposure: await wait(measure(worker, run.color)) };

    await wait(worker.call('operate', await putColumns(worker, run, wait)));
    const all = { begin: 0, end: run.output.width };
    await takeRows({ worker, input: all, output: all }, run, [0, run.output.height], wait);
    return { slices: 0 };
  }
}

const size = (range: Range) => range.end - range.begin;

const sums = (lists: number[][]) => lists.reduce((total, list) => total.map((sum, i) => sum + (list[i] ?? 0)));

const measure = (worker: Remote, color: HostImage) =>
  worker.call('measureExposure', toNativeImages([color])[0], bytesOf(color.data).slice());

/** Gives a worker these columns of each image, or else all, and returns the run as it is to see it. */
async function putColumns(worker: Remote, run: Run<HostImage>, wait: Wait, columns?: Range) {
  const addresses: number[] = [];
  for (const [index, image] of imagesOf(run).entries()) {
    if (!image) continue;
    const pixels = columns ? columnsOf(image, columns) : bytesOf(image.data).slice();
    addresses[index] = await wait(worker.call('put', index, pixels));
  }
  const narrowed = (image: HostImage) =>
    columns ? { ...image, width: size(columns), bytesPerRow: size(columns) * pixelBytes(image) } : image;
  return toNative(mapImages(run, narrowed), addresses);
}

function columnsOf(image: HostImage, columns: Range): Uint8Array {
  const rowBytes = size(columns) * pixelBytes(image);
  const [from, to] = [bytesOf(image.data), new Uint8Array(rowBytes * image.height)];
  for (let y = 0, at = columns.begin * pixelBytes(image); y < image.height; y++, at += image.bytesPerRow)
    to.set(from.subarray(at, at + rowBytes), y * rowBytes);
  return to;
}

/** Brings these rows of a strip home, of each output. */
async function takeRows(
  { worker, input, output }: Strip & { worker: Remote },
  run: Run<HostImage>,
  [firstRow, endRow]: [number, number],
  wait: Wait,
): Promise<void> {
  for (const [index, image] of imagesOf(run).entries()) {
    if (!image || !isOutput(index) || endRow === firstRow) continue;
    const pixel = pixelBytes(image);
    const rowBytes = size(input) * pixel;
    const rows = await wait(worker.call('take', index, firstRow * rowBytes, (endRow - firstRow) * rowBytes));
    const to = bytesOf(image.data);
    for (let at = (output.begin - input.begin) * pixel, y = firstRow; at < rows.length; at += rowBytes, y++)
      to.set(rows.subarray(at, at + size(output) * pixel), y * image.bytesPerRow + output.begin * pixel);
  }
}
