// Does what the core's run list says, on any engine. It keeps the scratch images from frame to frame.
import type { RunList } from './core.js';
import type { Frame } from './frame.js';
import type { AnyImage } from './image.js';
import { ignore } from './queue.js';
import { type Control, type Engine, type Network, type Report, type Run, type Scratch, writesArrays } from './run.js';

type Step = RunList['steps'][number];

// Of the progress, if operations follow the last network.
const NETWORKS_SHARE = 0.99;

export class ListRunner {
  private slots: Scratch[] = [];

  constructor(private readonly engine: Engine) {}

  /** `networks` has one for each step. Returns a report for each. */
  async run(
    frame: Frame,
    list: RunList,
    networks: Network[],
    { profile, onProgress, ...control }: Control & { profile?: boolean },
  ): Promise<Report[]> {
    const images = [...frame.images, ...this.scratchFor(list)];
    const runs = list.steps.filter(({ work }) => work.role !== undefined);
    const endsInRun = runs.at(-1) === list.steps.at(-1);
    const reports: Promise<Report>[] = [];
    let measured: number | undefined;
    for (const [index, step] of list.steps.entries()) {
      const network = networks[index] as Network;
      const run = runOf(step, images);
      if (step.work.takesMeasured) run.exposure = measured;
      const place = runs.indexOf(step);
      const isLast = step === runs.at(-1);
      if (isLast) Object.assign(run, { profile, copiesAlpha: frame.copiesAlpha });

      const tell: Control['onProgress'] = ({ fraction, rows }) => {
        const share = endsInRun ? 1 : NETWORKS_SHARE;
        onProgress?.({ fraction: (share * (place + fraction)) / runs.length, rows: isLast && endsInRun ? rows : 0 });
      };
      const report = network.run(run, { ...control, onProgress: place < 0 ? undefined : tell });
      reports.push(report);
      // A browser may take a frame's time to tell that an operation is done, and the next step does not need to know.
      if (network.queues && run.operation && !writesArrays(run)) report.catch(ignore);
      else measured = (await report).exposure ?? measured;
    }
    const all = await Promise.all(reports);
    if (!endsInRun) onProgress?.({ fraction: 1, rows: images[0]?.height ?? 0 });
    return all;
  }

  release(): void {
    for (const { free } of this.slots.splice(0)) free?.();
  }

  private scratchFor({ slots, scratch }: RunList): AnyImage[] {
    const spare = this.slots;
    const kept = slots.map(({ width, height }) => {
      const at = spare.findIndex(({ image }) => image.width === width && image.height === height);
      return at < 0 ? undefined : spare.splice(at, 1)[0];
    });
    // The old go first, so that two frames' images never add up.
    this.release();
    this.slots = kept.filter((slot) => slot !== undefined);
    const images = slots.map((size, slot) => {
      if (!kept[slot]) this.slots.push((kept[slot] = this.engine.scratch(size)));
      return kept[slot].image;
    });
    return scratch.map(({ slot, channels }) => ({ ...(images[slot] as AnyImage), part: [0, channels] }));
  }
}

function runOf({ work, reads, writes }: Step, images: (AnyImage | undefined)[]): Run<AnyImage> {
  const [color, albedo, normal, coverage, ...inputs] = reads.map((id) => images[id]);
  const [output = color, ...outputs] = writes.map((id) => images[id]);
  const layers = inputs.flatMap((input, i) => [input, outputs[i]]);
  return { ...work, color, albedo, normal, output, coverage, layers } as Run<AnyImage>;
}
