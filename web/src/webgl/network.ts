// Runs one model on a WebGL2 context. The planner decides every shader, texture and draw.
import type { Core } from '../core.js';
import { disposed, refuse } from '../errors.js';
import type { Handle } from '../module.js';
import { type Control, type EngineSettings, layerTimes, type Network, type Report, ROLES, toNative } from '../pass.js';
import { ignore } from '../queue.js';
import type { Model } from '../weights.js';
import { paste } from './arrays.js';
import { byStage, type Constants, draw } from './draws.js';
import { framebufferOf, Objects, type Surface } from './objects.js';
import type { ContextLimits, DrawBand, DrawPlan, Draws, NetworkHandle, Planner } from './planner.js';
import { programFor } from './programs.js';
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
  private constants: Constants | undefined;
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
    const uploaded = session.borrow((gl) => {
      const filled = (bytes: Uint8Array) => {
        const buffer = fixed.buffer(gl.UNIFORM_BUFFER, bytes.length);
        gl.bufferData(gl.UNIFORM_BUFFER, bytes, gl.STATIC_DRAW);
        return buffer;
      };
      const pages = planner.weightPages(handle).map((ofShader) => ofShader.map(filled));
      return { pages, params: fixed.buffer(gl.UNIFORM_BUFFER, 0) };
    });
    const vertex = planner.vertexShader();
    const programs = planner.fragmentShaders(handle).map((fragment) => programFor(session, vertex, fragment));
    this.constants = { ...uploaded, programs: await Promise.all(programs) };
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
      await this.checkSizes(pass, surfaces, control);
      return await this.runSlices(pass, plan, surfaces, control);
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
        const words = await this.workspace.read(
          surfaces[OUTPUT] as Surface,
          output.width,
          before.rows,
          rows - before.rows,
        );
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

  private checkGoing({ signal }: Control): void {
    signal?.throwIfAborted();
    if (this.disposed) throw disposed();
  }

  // A renderer that is resized deletes its textures, whoever may be using them.
  private checkTextures(pass: GlPass): void {
    for (const { role, image } of texturesIn(pass)) checkExists(this.session.gl, image.data, role);
  }

  private async checkSizes(pass: GlPass, surfaces: Surfaces, control: Control): Promise<void> {
    const size = `${pass.color.width}x${pass.color.height}`;
    const unknown = texturesIn(pass).filter(({ image }) => measured.get(image.data) !== size);
    if (unknown.length === 0) return;
    const indices = unknown.map(({ index }) => index);
    this.submit([this.planner.measure(this.handle, indices)], pass, surfaces);
    const words = await this.workspace.read(surfaces[SIZES] as Surface, ROLES.length, 0, 1);
    this.checkGoing(control);
    for (const { role, index, image } of unknown) {
      const [width = 0, height = 0] = words.subarray(4 * index);
      if (width < image.width || height < image.height)
        refuse(`the ${role} image is ${size}, but its texture is ${width}x${height}`);
      measured.set(image.data, size);
    }
  }
}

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
