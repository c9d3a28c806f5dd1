// Runs one model, or the operations on images, on a WebGL2 context. The planner decides every shader, texture and draw.
import type { Core, Position } from '../core.js';
import { disposed, refuse } from '../errors.js';
import type { HostImage, Layout } from '../image.js';
import type { Stage } from '../model.js';
import {
  type Control,
  type EngineSettings,
  imagesOf,
  isOutput,
  layerTimes,
  mapImages,
  type Network,
  type Report,
  toNative,
} from '../run.js';
import { ignore } from '../queue.js';
import { type Slice, Slicer } from '../slicer.js';
import { paste } from './arrays.js';
import { byStage, type Constants, draw } from './draws.js';
import { framebufferOf, Objects, type OwnBuffer, type Surface } from './objects.js';
import type { Drafter, DrawPlan, Draws, Planner } from './planner.js';
import { programsFor } from './programs.js';
import { readRows, TEXEL_WORDS } from './readback.js';
import type { Session } from './session.js';
import { checkExists } from './textures.js';
import { type GlRun, Workspace } from './workspace.js';

type Surfaces = (Surface | undefined)[];

const MEASURED_AT_ONCE = 4;
// Of a stretch of weights. Packing takes a while, so the page gets its turn in between.
const PACKING_MS = 4;

// The size that each texture was last found to hold.
const measured = new WeakMap<WebGLTexture, string>();

/** It is of no use once its session is lost. */
export class GlNetwork implements Network {
  private readonly slicer: Slicer;
  private readonly fixed: Objects;
  private readonly workspace: Workspace;
  private constants: (Constants & { sizes: OwnBuffer; result: OwnBuffer }) | undefined;
  private disposed = false;

  /** It owns the handle. */
  constructor(
    core: Core,
    private readonly planner: Planner,
    private readonly session: Session,
    private readonly handle: Drafter,
    private readonly settings: EngineSettings,
    private readonly stages: Stage[] = [],
  ) {
    this.slicer = new Slicer(core, session.latency);
    this.fixed = new Objects(session, settings.ledger);
    this.workspace = new Workspace(session, settings.ledger);
  }

  get broken(): boolean {
    return this.session.lost;
  }

  async compile(): Promise<void> {
    const { planner, session, handle, fixed } = this;
    const shaders = planner.fragmentShaders(handle);
    const [params, sizes, result] = [fixed.buffer(0), fixed.buffer(0), fixed.buffer(0)];

    const pages: OwnBuffer[] = [];
    const uploadSome = (gl: WebGL2RenderingContext) => {
      for (const end = performance.now() + PACKING_MS; performance.now() < end;) {
        const bytes = planner.weightPage(handle, pages.length);
        if (!bytes) return true;
        const page = fixed.buffer(bytes.length);
        gl.bindBuffer(gl.UNIFORM_BUFFER, page.buffer);
        gl.bufferData(gl.UNIFORM_BUFFER, bytes, gl.STATIC_DRAW);
        pages.push(page);
      }
      return false;
    };
    await session.until(() => {
      this.checkGoing();
      return session.borrow(uploadSome);
    });
    const [programs] = await Promise.all([
      programsFor(session, planner.vertexShader(), shaders),
      session.latency.measured,
    ]);
    this.constants = { pages, params, sizes, result, programs };
  }

  async run(run: GlRun, control: Control): Promise<Report> {
    const { session, settings } = this;
    const plan = this.planner.begin(this.handle, nativeOf(run), settings.memoryLimit);
    const targets: WebGLFramebuffer[] = [];
    try {
      const surfaces = session.borrow((gl) => {
        const all = this.workspace.surfacesFor(run, plan);
        this.checkTextures(run);
        for (const [index, image] of imagesOf(run).entries()) {
          if (image?.memory !== 'gl-texture' || !isOutput(index)) continue;
          targets.push(framebufferOf(gl, image.data));
          all[index] = { kind: gl.TEXTURE_2D, texture: image.data, framebuffer: targets.at(-1) };
        }
        return all;
      });
      const sizes = this.checkSizes(run, plan, surfaces, control);
      const settled = sizes.catch(ignore);
      // Textures that fitted last time are checked on the side, so that a stream of frames does not wait for it.
      if (texturesIn(run).some(({ image }) => measured.get(image.data) !== sizeOf(image))) await sizes;
      const report = await this.runSlices(run, plan, surfaces, control).finally(() => settled);
      await sizes;
      return report;
    } catch (error) {
      if (!control.signal?.aborted) this.release();
      throw error;
    } finally {
      if (!session.lost) for (const target of targets) session.gl.deleteFramebuffer(target);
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
    this.slicer.dispose();
  }

  // Even an aborted run waits for its slices, or a stream of them would pile work up.
  private async runSlices(run: GlRun, plan: DrawPlan, surfaces: Surfaces, control: Control): Promise<Report> {
    const { profile } = run;
    const milliseconds: number[] = [];
    const slices: Promise<unknown>[] = [];
    let results: Partial<Report> = {};
    let isOver = false;

    const download = (firstRow: number, endRow: number) =>
      imagesOf(run).flatMap((image, index) =>
        image?.memory === 'array' && isOutput(index) && endRow > firstRow
          ? this.download(image, surfaces[index] as Surface, firstRow, endRow).then((words) => {
              this.checkGoing(control);
              if (!isOver) paste(words, firstRow, image, run);
            })
          : [],
      );
    const submit = (bands: number, rows: number, before: Position): Slice => {
      const lists: Draws[] = [];
      let position = before;
      while (!position.done && lists.length < bands) {
        const band = this.planner.nextBand(this.handle, rows);
        lists.push(band.draws);
        position = band.position;
      }
      const collect = () => {
        const downloads = download(before.rows, position.rows);
        return Promise.all([
          downloads.length > 0 ? Promise.all(downloads) : this.session.finished(),
          position.done && plan.result.width > 0 && this.readResults(plan, surfaces).then((read) => (results = read)),
        ]);
      };
      if (!profile) this.submit(lists, run, surfaces);
      const settled = profile ? this.time(lists, run, surfaces, control, milliseconds).then(collect) : collect();
      slices.push(settled);
      return { position, settled };
    };
    const check = () => {
      this.checkGoing(control);
    };
    try {
      const between = profile ? () => Promise.resolve() : undefined;
      await this.slicer.run({ extent: plan.extent, submit, check, between }, control);
    } finally {
      isOver = true;
      await Promise.allSettled(slices);
    }
    return { slices: slices.length, layers: profile ? layerTimes(this.stages, milliseconds) : undefined, ...results };
  }

  private submit(lists: Draws[], run: GlRun, surfaces: Surfaces): void {
    this.session.borrow((gl) => {
      this.checkTextures(run);
      for (const draws of lists) draw(gl, draws, this.constants as Constants, surfaces);
    });
  }

  // By the clock, since few browsers offer timer queries.
  private async time(lists: Draws[], run: GlRun, surfaces: Surfaces, control: Control, sums: number[]) {
    let start = await this.session.finished();
    for (const [stage, draws] of lists.flatMap((list) => [...byStage(list)])) {
      this.checkGoing(control);
      this.submit([draws], run, surfaces);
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
  private checkTextures(run: GlRun): void {
    for (const { role, image } of texturesIn(run)) checkExists(this.session.gl, image.data, role);
  }

  private async checkSizes(run: GlRun, plan: DrawPlan, surfaces: Surfaces, control: Control): Promise<void> {
    const sizes = surfaces[plan.firstTexture] as Surface;
    for (const unchecked = texturesIn(run); unchecked.length > 0;) {
      const textures = unchecked.splice(0, MEASURED_AT_ONCE);
      const bound = textures.map(({ index }) => surfaces[index]);
      bound[plan.firstTexture] = sizes;
      this.submit([this.planner.measure(textures.length)], run, bound);
      const words = new Uint32Array(TEXEL_WORDS * MEASURED_AT_ONCE);
      const row = { surface: sizes, width: MEASURED_AT_ONCE, firstRow: 0 };
      await readRows(this.session, row, this.constants?.sizes as OwnBuffer, words);
      this.checkGoing(control);
      for (const [texel, { role, image }] of textures.entries()) {
        const [width = 0, height = 0] = words.subarray(TEXEL_WORDS * texel);
        measured.delete(image.data);
        if (width < image.width || height < image.height)
          refuse(`the ${role} image is ${sizeOf(image)}, but its texture is ${width}x${height}`);
        measured.set(image.data, sizeOf(image));
      }
    }
  }

  private async readResults(plan: DrawPlan, surfaces: Surfaces) {
    const { texture, width, height } = plan.result;
    const layer = (plan.textures[texture - plan.firstTexture]?.layers ?? 1) - 1;
    const words = new Uint32Array(TEXEL_WORDS * width * height);
    const rows = { surface: surfaces[texture] as Surface, width, firstRow: 0, layer };
    await readRows(this.session, rows, this.constants?.result as OwnBuffer, words);
    this.checkGoing();
    return this.planner.results(this.handle, words);
  }

  private async download({ width }: HostImage, surface: Surface, firstRow: number, endRow: number) {
    const words = new Uint32Array(TEXEL_WORDS * width * (endRow - firstRow));
    const buffer = this.workspace.buffer(words.byteLength);
    await readRows(this.session, { surface, width, firstRow }, buffer, words);
    this.workspace.free(buffer);
    return words;
  }
}

const sizeOf = ({ width, height }: Layout) => `${width}x${height}`;

/** The caller's. */
const texturesIn = (run: GlRun) =>
  imagesOf(run).flatMap((image, index) =>
    image?.memory === 'gl-texture' && image.role ? [{ role: image.role, index, image }] : [],
  );

// To the planner every image is a texture, and each array has one of its own.
function nativeOf(run: GlRun) {
  const asTextures = mapImages(run, (image, index) => ({
    ...image,
    memory: 'texture' as const,
    data: image.memory === 'array' ? index : image.data,
  }));
  return { ...toNative(asTextures), words: imagesOf(run).map((image) => image?.memory === 'array') };
}
