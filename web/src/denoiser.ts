// What is the same on every engine: the queue, and a request's way to its run list.
import type { Core } from './core.js';
import { drawnLike, isDrawable, isPicture, pixelsOf } from './drawable.js';
import { checkKeys, choice, DenoiseError, disposed, refuse } from './errors.js';
import { findingFrom } from './findings.js';
import { frameOf, type Images } from './frame.js';
import { type AnyImage, describe, type GlTextures } from './image.js';
import type { Ledger } from './ledger.js';
import { ListRunner } from './list-runner.js';
import type { ModelHandle } from './model.js';
import type { Models } from './models.js';
import { imageLike } from './output.js';
import { abortable, Queue } from './queue.js';
import { type Control, type Engine, KINDS } from './run.js';
import type * as api from './types.js';

export interface Settings {
  budgetMs: number;
  prefilter: boolean;
  onFinding: (finding: api.Finding) => void;
}

const REQUEST = {
  color: true,
  albedo: true,
  normal: true,
  albedoEncoding: true,
  normalEncoding: true,
  output: true,
  kind: true,
  exposure: true,
  alpha: true,
  strength: true,
  wrap: true,
  fireflies: true,
  region: true,
  passes: true,
  profile: true,
  signal: true,
  onProgress: true,
} as const;
const PASS = { input: true, output: true, isAlpha: true, sum: true, ownWeights: true } as const;
const ENCODINGS = { albedo: ['linear', 'srgb'], normal: ['signed', 'encoded'] };

// Of usp::ModelRole.
const [MAIN, SECOND] = [0, 1];

const guidesOf = ({ albedo, normal }: { albedo?: unknown; normal?: unknown }) => (normal ? 2 : albedo ? 1 : 0);

export class Denoiser implements api.Denoiser {
  lastRun: api.RunInfo | undefined;
  private readonly queue = new Queue();
  private readonly runner: ListRunner;

  constructor(
    private readonly core: Core,
    private readonly engine: Engine,
    private readonly models: Models,
    private readonly ledger: Ledger,
    private readonly settings: Settings,
  ) {
    this.runner = new ListRunner(engine);
  }

  get info(): api.RuntimeInfo {
    return this.engine.info;
  }

  get resources(): api.ResourceCounts {
    return this.ledger.counts();
  }

  async prepare(inputs: api.Inputs = {}): Promise<void> {
    checkKeys('the inputs', inputs, { kind: true, albedo: true, normal: true });
    const { models, queue } = this;
    const query = { kind: choice('kind', inputs.kind ?? 'hdr', KINDS), guides: guidesOf(inputs) };
    const guides = (['albedo', 'normal'] as const).filter((guide) => this.settings.prefilter && inputs[guide]);
    const load = async () => {
      this.dropBroken();
      await Promise.all([
        models.main(query, queue.closed),
        ...guides.map((guide) => models.helper({ kind: KINDS.indexOf(guide), guides: 0 }, queue.closed)),
      ]);
      if (models.namesFor(query)[1])
        await Promise.all([models.helper(query, queue.closed), models.operator(queue.closed)]);
    };
    await queue.add((signal) => abortable(load(), signal));
  }

  async denoise(given: api.DenoiseRequest): Promise<api.InputImage> {
    const request = { ...given };
    // A canvas is read now, because one that WebGL or WebGPU draws to is cleared when the frame ends.
    const color = pixelsOf(request.color, 'color');
    const inputs = {
      input: this.describe(color, 'color'),
      albedo: this.guide(request, 'albedo'),
      normal: this.guide(request, 'normal'),
      passes: this.passes(request.passes),
    };
    checkKeys('a request', request, REQUEST);
    this.core.checkSize(color.width, color.height, 'the color image');

    return this.queue.add(async (signal) => {
      const output = request.output ?? this.imageLike(color, inputs.input);
      const described = this.describe(output, 'output');
      try {
        const images = { ...inputs, output: described };
        await this.run(request, images, {
          signal,
          pacing: this.settings,
          profile: request.profile,
          onProgress: (progress) => request.onProgress?.({ ...progress, output }),
        });
        signal.throwIfAborted();
      } catch (error) {
        if (!request.output) this.free(described);
        throw error;
      }
      return !request.output && isDrawable(request.color) ? drawnLike(request.color, output as ImageData) : output;
    }, request.signal);
  }

  dispose(): void {
    this.queue.close(disposed());
    this.runner.release();
    this.models.dispose();
    this.engine.dispose();
  }

  private describe(given: api.OutputImage, role: string): AnyImage {
    const image = describe(given, role, this.engine.textures);
    if (image.memory === 'array' || image.memory === 'gl-texture' || this.info.device) return image;
    throw new DenoiseError(
      'unsupported',
      `the ${role} image is on a GPU device, which ${this.info.engine} cannot read`,
    );
  }

  private guide(request: api.DenoiseRequest, role: 'albedo' | 'normal'): AnyImage | undefined {
    const given = request[role];
    const usual = role === 'albedo' && given && isPicture(given) ? 'srgb' : undefined;
    const encoding = request[`${role}Encoding`] ?? usual;
    if (encoding !== undefined) choice(`${role}Encoding`, encoding, ENCODINGS[role]);
    return given ? { ...this.describe(pixelsOf(given, role), role), encoding } : undefined;
  }

  private passes(given: readonly api.Pass[] = []): Images['passes'] {
    if (typeof (Object(given) as typeof given).map !== 'function')
      refuse('passes must be an array of { input, output }');
    this.core.checkPassCount(given.length);
    return given.map((pass, index) => {
      const role = `pass ${index}`;
      checkKeys(role, Object(pass) as api.Pass, PASS);
      const input = this.describe(pixelsOf(pass.input, `${role} input`), `${role} input`);
      return { ...pass, input, output: this.describe(pass.output, `${role} output`) };
    });
  }

  private imageLike(color: api.OutputImage, image: AnyImage): api.OutputImage {
    if (image.memory === 'gl-texture') return (this.engine.textures as GlTextures).like(image);
    return imageLike(color, image, this.info.device);
  }

  private free(image: AnyImage): void {
    if (image.memory === 'gl-texture') this.engine.textures?.free(image);
    else if (image.memory !== 'array') image.data.destroy();
  }

  // Whatever broke a network, such as a lost context, has taken the scratch images too.
  private dropBroken(): void {
    if (this.models.dropBroken()) this.runner.release();
  }

  private async run(
    request: api.DenoiseRequest,
    images: Images,
    control: Control & { profile?: boolean },
  ): Promise<void> {
    const { core, models } = this;
    const { closed } = this.queue;
    const { signal } = control;
    const { width, height, channels, format } = images.input;
    const kind = choice('kind', request.kind ?? (format === 'uint8' ? 'srgb' : 'hdr'), KINDS);
    const query = { kind, guides: guidesOf(images), pixels: width * height };
    const hasSecond = () => models.namesFor(query).length > 1;
    const frame = frameOf(request, images, { kind, prefilter: this.settings.prefilter, hasSecond: hasSecond() });
    const handle = core.frame(frame.native);
    try {
      const [left, right, top, bottom] = frame.native.region ?? [0, width, 0, height];
      if (left === right || top === bottom) {
        control.onProgress?.({ fraction: 1, rows: height });
        this.lastRun = { model: models.namesFor(query).join('+'), milliseconds: 0, slices: 0, findings: [] };
        return;
      }

      this.dropBroken();
      const main = await abortable(models.main(query, closed), signal);
      signal?.throwIfAborted();
      const list = core.listFrame(handle, main.model as ModelHandle, hasSecond());
      const loads = list.steps.map(async ({ work: { role, kind: own = 0 } }) => {
        if (role === undefined) return models.operator(closed);
        return role === MAIN ? main : models.helper(role === SECOND ? query : { kind: own, guides: 0 }, closed);
      });
      const loaded = await abortable(Promise.all(loads), signal);
      const networks = loaded.map(({ network }) => network);
      const second = loaded.find((_, step) => list.steps[step]?.work.role === SECOND);
      signal?.throwIfAborted();
      models.releaseAllBut(networks);

      const start = performance.now();
      const reports = await this.runner.run(frame, list, networks, control);
      const runs = reports.filter(({ census }) => census);
      const censuses = reports.map(({ census = [] }) => census);
      this.lastRun = {
        model: second ? `${main.name}+${second.name}` : main.name,
        milliseconds: performance.now() - start,
        slices: runs.reduce((sum, { slices }) => sum + slices, 0),
        findings: core.findings(handle, censuses, channels === 4 && images.output.channels < 4).map(findingFrom),
        layers: runs.at(-1)?.layers,
      };
    } catch (error) {
      if (!signal?.aborted) this.runner.release();
      throw error;
    } finally {
      core.destroy(handle);
    }
    for (const finding of this.lastRun.findings) this.settings.onFinding(finding);
  }
}
