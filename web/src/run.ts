// One step of a frame's run list, and what an engine must do to take it.
import { type AnyImage, FORMATS, type GlTextures, type Image, type Layout, partOf } from './image.js';
import type { Ledger } from './ledger.js';
import type { Model, Stage } from './model.js';
import type { Kind, LayerTime, Precision, RuntimeInfo } from './types.js';

// The orders are those of usp::Kind, usp::MemoryKind and the images' numbers in codegen/pyramid.h.
export const KINDS: readonly Kind[] = [
  'hdr',
  'ldr',
  'srgb',
  'albedo',
  'srgb-albedo',
  'normal',
  'lightmap',
  'directional-lightmap',
];
const MEMORIES = ['array', 'buffer', 'texture'];
// To usp::ValueEncoding.
const ENCODINGS = { linear: 1, signed: 1, srgb: 2, encoded: 3 };
export const ROLES = ['color', 'albedo', 'normal', 'output', 'coverage'] as const;

type Stored = Layout & { memory: AnyImage['memory']; data: unknown };

export type Rect = [left: number, right: number, top: number, bottom: number];

export interface Size {
  width: number;
  height: number;
}

/** What is done to a run's images. */
export interface Work {
  /** A usp::Kind. */
  kind?: number;
  exposure?: number;
  /** What is written, and what of that goes into the census. Default: all. */
  region?: Rect;
  counted?: Rect;
  /** A usp::LayerKind for each layer. */
  layerKinds?: number[];
  /** The bytes of a usp::Operation, which reads the colour and the guides as its sources. */
  operation?: Uint8Array;
  /** It only measures the colour, which is also its output. */
  measures?: boolean;
  /** From the colour to the output. */
  copiesAlpha?: boolean;
  /** The size of the graph that WebNN has built. */
  window?: Size;
}

/** A run of a network, or an operation. Of an output, it writes only the channels that are meant. */
export interface Run<Pixels extends Stored = Image> extends Work {
  color: Pixels;
  albedo?: Pixels;
  normal?: Pixels;
  output: Pixels;
  coverage?: Pixels;
  /** The input and then the output of each further layer. */
  layers?: Pixels[];
  profile?: boolean;
}

/** By the numbers that commands and draws know them by. */
export const imagesOf = <Pixels extends Stored>(run: Run<Pixels>): (Pixels | undefined)[] => [
  ...ROLES.map((role) => run[role]),
  ...(run.layers ?? []),
];

export const isOutput = (index: number): boolean =>
  index < ROLES.length ? ROLES[index] === 'output' : (index - ROLES.length) % 2 === 1;

export function mapImages<From extends Stored, To extends Stored>(
  run: Run<From>,
  change: (image: From, index: number) => To,
): Run<To> {
  const [color, albedo, normal, output, coverage, ...layers] = imagesOf(run).map(
    (image, index) => image && change(image, index),
  );
  return { ...run, color, albedo, normal, output, coverage, layers } as Run<To>;
}

export const writesArrays = (run: Run<Stored>): boolean =>
  imagesOf(run).some((image, index) => isOutput(index) && image?.memory === 'array');

export const regionOf = ({ region, output }: Run<Stored>): Rect => region ?? [0, output.width, 0, output.height];

/** The channels of an output that a run writes, from the first and up to the second. */
export const writtenPart = (run: Run<Stored>, output: Layout): [number, number] =>
  run.copiesAlpha ? [0, 4] : partOf(output);

/** Whether some of an output's values must survive the run. */
export function keepsSome(run: Run<Stored>, output: Layout): boolean {
  const [first, end] = writtenPart(run, output);
  const [left, right, top, bottom] = regionOf(run);
  return (end - first) * (right - left) * (bottom - top) < output.channels * output.width * output.height;
}

export interface Pacing {
  budgetMs: number;
  fewestRows?: number;
  mostRows?: number;
  /** For an engine that computes in windows: the side of output that one should give. */
  tile?: number;
}

export interface Control {
  pacing: Pacing;
  signal?: AbortSignal;
  /** `rows` of the output, from the first, are finished. */
  onProgress?: (progress: { fraction: number; rows: number }) => void;
}

export interface Report {
  /** The counts of a usp::FrameCensus, if a network ran. */
  census?: ArrayLike<number>;
  /** If that was all to be measured. */
  exposure?: number;
  slices: number;
  layers?: LayerTime[];
}

/** A model made ready for one engine, or the engine's operations. It takes one run at a time, and no empty one. */
export interface Network {
  /** Whether it has lost what it ran on. The engine may then be able to load the model again. */
  readonly broken?: boolean;
  /** Whether a run that writes only to the GPU is queued by the time run() returns, so the next need not wait. */
  readonly queues?: boolean;
  compile(): Promise<void>;
  /** It gets only such images as its engine takes. */
  run(run: Run<AnyImage>, control: Control): Promise<Report>;
  /** Frees the working memory, which the next run takes again. */
  release(): void;
  dispose(): void;
}

export const DEFAULT_MEMORY_LIMIT_MB = 300;

export interface EngineSettings {
  ledger: Ledger;
  precision: Precision | 'auto';
  /** In bytes. */
  memoryLimit: number;
  subgroupMatrices?: boolean;
  threads?: number;
}

export interface Scratch {
  image: AnyImage;
  free?: () => void;
}

export interface Engine {
  readonly info: RuntimeInfo;
  /** On the caller's WebGL2 context. */
  readonly textures?: GlTextures;
  /** Whether it runs only OIDN's networks. */
  readonly lacksPyramid?: boolean;
  /** The most pixels that a scratch image can have, if that is fewer than any other image. */
  readonly largestScratch?: number;
  /** It keeps nothing of the model's handle. */
  load(model: Model): Network;
  operator(): Network;
  /** Of three floats a pixel. */
  scratch(size: Size): Scratch;
  dispose(): void;
}

export const scratchLayout = ({ width, height }: Size): Layout => ({
  width,
  height,
  format: 'float32',
  channels: 3,
  offset: 0,
  bytesPerRow: 12 * width,
});

export type NativeImage = ReturnType<typeof toNativeImages>[number];
/** A run as native/run.h reads it. */
export type NativeRun = Work & { images: NativeImage[] };

/** Without `addresses`, one only tells which images share their memory. */
export function toNativeImages(images: (Stored | undefined)[], addresses: number[] = []) {
  const numbers = new Map(images.map((image, index) => [image?.data, 1 + index]));
  return images.map(
    (image, index) =>
      image && {
        width: image.width,
        height: image.height,
        channels: image.channels,
        offset: image.offset,
        bytesPerRow: image.bytesPerRow,
        blueFirst: image.blueFirst,
        address: addresses[index] ?? numbers.get(image.data),
        part: partOf(image),
        memory: MEMORIES.indexOf(image.memory),
        format: FORMATS.indexOf(image.format),
        encoding: image.encoding ? ENCODINGS[image.encoding] : 0,
      },
  );
}

export function toNative(run: Run<Stored>, addresses?: number[]): NativeRun {
  const { kind, exposure, region, counted, layerKinds, operation, measures, copiesAlpha, window } = run;
  const images = toNativeImages(imagesOf(run), addresses);
  return { kind, exposure, region, counted, layerKinds, operation, measures, copiesAlpha, window, images };
}

/** From times by usp::Stage. */
export const layerTimes = (stages: readonly Stage[], milliseconds: readonly number[]): LayerTime[] =>
  stages.map(({ stage, name }) => ({ name, milliseconds: milliseconds[stage] ?? 0 }));
