// Runs one model on a WebGL2 context. The planner decides every shader, texture and draw.
import type { Core } from '../core.js';
import { disposed, refuse } from '../errors.js';
import type { HostImage, Layout } from '../image.js';
import type { Handle } from '../module.js';
import { type Control, type EngineSettings, layerTimes, type Network, type Report, ROLES, toNative } from '../pass.js';
import { ignore } from '../queue.js';
import type { Model } from '../weights.js';
import { paste } from './arrays.js';
import { byStage, type Constants, draw } from './draws.js';
import { framebufferOf, Objects, type OwnBuffer, type Surface } from './objects.js';
import type { ContextLimits, DrawBand, DrawPlan, Draws, NetworkHandle, Planner } from './planner.js';
import { programsFor } from './programs.js';
import { readRows, TEXEL_WORDS } from './readback.js';
import type { Session } from './session.js';
import { checkExists } from './textures.js';
import { type GlPass, Workspace } from './workspace.js';

export type GlSettings = EngineSettings & { half: boolean; limits: ContextLimits };

type Surfaces = (Surface | undefined)[];

// Of usp::shader::TextureIndex.
const OUTPUT = ROLES.indexOf('output');
const SIZES = ROLES.length;

// The size that each texture was last found to hold.
const measured = new WeakMap<WebGLTexture, string>();

/** It is of no use once its session is lost. */
export class GlNetwork implements Network {
  private readonly handle: NetworkHandle;
  private readonly pacer: Handle<'Pacer'>;
  private readonly stageNames: string[];
  private readonly fixed: Objects;
  private readonly workspace: Workspace;
  private constants: (Constants & { sizes: OwnBuffer }) | undefined;
  private disposed = false;

  constructor(
    private readonly core: Core,
    private readonly planner: Planner,
    private readonly session: Session,
    model: Model,
    private readonly settings: GlSettings,
  ) {
    this.stageNames = core.stageNames(model.handle);
    this.handle = planner.load(model.file, settings.limits, settings.half);
    this.pacer = core.pacer();
    this.fixed = new Objects(session, settings.ledger);
    this.workspace = new Workspace(session, settings.ledger);
  }

  get broken(): boolean {
    return this.session.lost;
  }

  async compile(): Promise<void> {
    const { planner, session, handle, fixed } = this;
    const shaders = planner.fragmentShaders(handle);
    const [params, sizes] = [fixed.buffer(0), fixed.buffer(0)];

    const pages: OwnBuffer[][] = [];
    for (const shader of shaders.keys()) {
      const packed = planner.weightPages(handle, shader);
      pages.push(
        session.borrow((gl) =>
          packed.map((bytes) => {
            const page = fixed.buffer(bytes.length);
            gl.bindBuffer(gl.UNIFORM_BUFFER, page.buffer);
            gl.bufferData(gl.UNIFORM_BUFFER, bytes, gl.STATIC_DRAW);
            return page;
          }),
        ),
      );
      // Packing takes a while, so the page gets its turn between steps.
      if (packed.length > 0) await session.until(() => true);
      this.checkGoing();
    }
    this.constants = { pages, params, sizes, programs: await programsFor(session, planner.vertexShader(), shaders) };
  }

  async run(pass: GlPass, control: Control): Promise<Report> {
    const { session, settings } = this;
    const { output } = pass;
    const plan = this.planner.begin(this.handle, nativeOf(pass), output.memory === 'array', settings.memoryLimit);
    let target: WebGLFramebuffer | null = null;
    try {
      const surfaces = session.borrow((gl) => {
        const all = this.workspace.surfacesFor(pass, plan.textures);
        this.checkTextures(pass);
        if (output.memory === 'array') return all;
        target = framebufferOf(gl, output.data);
        return all.with(OUTPUT, { kind: gl.TEXTURE_2D, texture: output.data, framebuffer: target });
      });
      const sizes = this.checkSizes(pass, surfaces, control);
      const settled = sizes.catch(ignore);
      // Textures that fitted last time are checked on the side, so that a stream of frames does not wait for it.
      if (texturesIn(pass).some(({ image }) => measured.get(image.data) !== sizeOf(image))) await sizes;
      const report = await this.runSlices(pass, plan, surfaces, control).finally(() => settled);
      await sizes;
      return report;
    } catch (error) {
      if (!control.signal?.aborted) this.release();
      throw error;
    } finally {
      if (!session.lost) session.gl.deleteFramebuffer(target);
    }
  }

  release(): void {
    this.workspace.freeAll();
  }

  dispose(): void {
    if (this.disposed) return;
    this.disposed = true;
    this.release();
    this.fixed.freeAll();
    this.planner.destroy(this.handle);
    this.core.destroy(this.pacer);
  }

  // Only one slice is in the queue at a time, so the page's own frames never wait for more than that. Even an aborted
  // run waits for its slice, or a stream of them would pile work up.
  private async runSlices(pass: GlPass, plan: DrawPlan, surfaces: Surfaces, control: Control): Promise<Report> {
    const { core, session } = this;
    const { output } = pass;
    const milliseconds: number[] = [];
    for (let slices = 1, before = { workDone: 0, rows: 0 }; ; slices++) {
      this.checkGoing(control);
      const othersDone = session.finished();
      othersDone.catch(ignore);
      const start = performance.now();
      const bands = this.nextBands(plan, core.pacerRows(this.pacer, plan.workPerRow, control.pacing.budgetMs / 1000));
      const { workDone, rows, done } = bands.at(-1) as DrawBand;
      const lists = bands.map((band) => band.draws);
      if (pass.profile) await this.time(lists, pass, surfaces, control, milliseconds);
      else this.submit(lists, pass, surfaces);
      const submitting = pass.profile ? 0 : performance.now() - start;

      if (output.memory === 'array' && rows > before.rows) {
        const words = await this.download(output, surfaces, before.rows, rows);
        this.checkGoing(control);
        paste(words, before.rows, output, pass.channels);
      } else {
        await session.finished();
      }
      // The caller's own work, queued ahead of the slice, is not held against it.
      const seconds = (performance.now() - Math.max(await othersDone, start + submitting) + submitting) / 1000;
      this.checkGoing(control);
      core.pacerRecord(this.pacer, workDone - before.workDone, seconds);

      control.onProgress?.({ fraction: done ? 1 : (0.999 * workDone) / plan.work, rows });
      if (done) return { slices, layers: pass.profile ? layerTimes(this.stageNames, milliseconds) : undefined };
      before = { workDone, rows };
    }
  }

  private nextBands(plan: DrawPlan, rows: number): DrawBand[] {
    const bands: DrawBand[] = [];
    do bands.push(this.planner.nextBand(this.handle, rows));
    while (!bands.at(-1)?.done && bands.length < Math.round(rows / plan.bandRows));
    return bands;
  }

  private submit(lists: Draws[], pass: GlPass, surfaces: Surfaces): void {
    this.session.borrow((gl) => {
      this.checkTextures(pass);
      for (const draws of lists) draw(gl, draws, this.constants as Constants, surfaces);
    });
  }

  // By the clock, since few browsers offer timer queries.
  private async time(lists: Draws[], pass: GlPass, surfaces: Surfaces, control: Control, sums: number[]) {
    let start = await this.session.finished();
    for (const [stage, draws] of lists.flatMap((list) => [...byStage(list)])) {
      this.checkGoing(control);
      this.submit([draws], pass, surfaces);
      const end = await this.session.finished();
      sums[stage] = (sums[stage] ?? 0) + end - start;
      start = end;
    }
  }

  private checkGoing(control?: Control): void {
    control?.signal?.throwIfAborted();
    if (this.disposed) throw disposed();
  }

  // A renderer that is resized deletes its textures, whoever may be using them.
  private checkTextures(pass: GlPass): void {
    for (const { role, image } of texturesIn(pass)) checkExists(this.session.gl, image.data, role);
  }

  private async checkSizes(pass: GlPass, surfaces: Surfaces, control: Control): Promise<void> {
    const textures = texturesIn(pass);
    if (textures.length === 0) return;
    const indices = textures.map(({ index }) => index);
    this.submit([this.planner.measure(this.handle, indices)], pass, surfaces);
    const words = new Uint32Array(TEXEL_WORDS * ROLES.length);
    const row = { surface: surfaces[SIZES] as Surface, width: ROLES.length, firstRow: 0 };
    await readRows(this.session, row, this.constants?.sizes as OwnBuffer, words);
    this.checkGoing(control);
    for (const { role, index, image } of textures) {
      const [width = 0, height = 0] = words.subarray(TEXEL_WORDS * index);
      measured.delete(image.data);
      if (width < image.width || height < image.height)
        refuse(`the ${role} image is ${sizeOf(image)}, but its texture is ${width}x${height}`);
      measured.set(image.data, sizeOf(image));
    }
  }

  private async download(output: HostImage, surfaces: Surfaces, firstRow: number, endRow: number) {
    const { width } = output;
    const words = new Uint32Array(TEXEL_WORDS * width * (endRow - firstRow));
    const buffer = this.workspace.buffer(words.byteLength);
    await readRows(this.session, { surface: surfaces[OUTPUT] as Surface, width, firstRow }, buffer, words);
    this.workspace.free(buffer);
    return words;
  }
}

const sizeOf = ({ width, height }: Layout) => `${width}x${height}`;

const texturesIn = (pass: GlPass) =>
  ROLES.flatMap((role, index) => {
    const image = pass[role];
    return image?.memory === 'gl-texture' ? [{ role, index, image }] : [];
  });

// To the planner every image is a texture, and each array has one of its own.
function nativeOf(pass: GlPass) {
  const [color, albedo, normal, output] = ROLES.map((role) => {
    const image = pass[role];
    return image && { ...image, memory: 'texture' as const, data: image.memory === 'array' ? role : image.data };
  });
  return toNative({ ...pass, color, albedo, normal, output } as Parameters<typeof toNative>[0]);
}
