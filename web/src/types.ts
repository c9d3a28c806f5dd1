/// <reference types="@webgpu/types" preserve="true" />
// The package's public types.

export type PixelFormat = 'float32' | 'float16' | 'uint8';

/** The bits of halves, or a Float16Array if your TypeScript's `lib` has it. */
type HalfArray = typeof globalThis extends { Float16Array: { prototype: infer Halves } }
  ? Uint16Array | Halves
  : Uint16Array;

export type PixelArray = Float32Array | HalfArray | Uint8Array | Uint8ClampedArray;

/** Packed pixels of 1 to 4 channels; the length tells how many. An ImageData is one. */
export interface ArrayImage<Data extends PixelArray = PixelArray> {
  data: Data;
  width: number;
  height: number;
  /** Only a Uint16Array needs it, to confirm that it holds the bits of halves. */
  format?: PixelFormat;
}

/** Pixels in a buffer with the usage STORAGE. */
export interface BufferImage {
  data: GPUBuffer;
  width: number;
  height: number;
  /** Default: 'float32'. */
  format?: PixelFormat;
  /** Default: 4. */
  channels?: 1 | 2 | 3 | 4;
  /** In bytes. Default: 0. */
  offset?: number;
  /** Default: no padding. */
  bytesPerRow?: number;
}

/** The top left corner of a texture. To use all of it, pass the texture itself. */
export interface TextureImage {
  data: GPUTexture;
  width: number;
  height: number;
}

/** The corner at texel (0, 0) of a 2D texture of your `context`. Its format is found by asking the context. */
export interface WebGlImage {
  // To TypeScript, any object is a WebGLTexture.
  data: WebGLTexture & { length?: never };
  width: number;
  height: number;
}

export type Drawable = HTMLCanvasElement | OffscreenCanvas | ImageBitmap | HTMLImageElement;

export type OutputImage = ArrayImage | BufferImage | TextureImage | GPUTexture | WebGlImage;
export type InputImage = OutputImage | Drawable;

/** The new image that is made for a colour image of this type. */
export type Denoised<Color extends InputImage> = Color extends HTMLImageElement ? ImageBitmap : Color;

/** What the image to denoise holds. Only the first three take guides. */
export type Kind = 'hdr' | 'ldr' | 'srgb' | 'albedo' | 'srgb-albedo' | 'normal' | 'lightmap' | 'directional-lightmap';
/** The family of the trained models: ours, or those of Intel's Open Image Denoise. */
export type Network = 'unspeckle' | 'oidn';
/** The axes along which an image continues at its opposite edge. */
export type Wrap = 'none' | 'x' | 'y' | 'xy';
export type Quality = 'high' | 'balanced' | 'fast';
/** 'webnn' is experimental. */
export type EngineName = 'webgpu' | 'webgl2' | 'wasm' | 'webnn';
export type Precision = 'fp32' | 'fp16' | 'int8';

export type AlbedoEncoding = 'linear' | 'srgb';
/** 'encoded' is (n + 1) / 2. */
export type NormalEncoding = 'signed' | 'encoded';

/** Something that was wrong with an input, or probably so. */
export interface Finding {
  kind: 'mended-values' | 'blank' | 'unsigned-normals' | 'long-normals' | 'dropped-alpha';
  input: 'color' | 'albedo' | 'normal' | 'alpha' | 'pass';
  /** For a pass, its index. */
  pass?: number;
  /** The three counts are 0 unless values were mended. */
  nanValues: number;
  infiniteValues: number;
  clampedValues: number;
  /** All that in one line, for people. */
  text: string;
}

export interface DenoiserOptions {
  /** Default: 'auto', which is your device, your context, hardware WebGPU, hardware WebGL2 or WebAssembly. */
  engine?: EngineName | 'auto';
  /** The device that your buffers and textures are on. It stays yours. */
  device?: GPUDevice;
  /** The context that your WebGL textures are of. It stays yours, and keeps its state. */
  context?: WebGL2RenderingContext;
  /** Default: 'auto', which is the better for each kind of input. */
  network?: Network | 'auto';
  /** Default: 'high'. */
  quality?: Quality;
  /** Whether albedo and normal are free of noise. Default: false. */
  cleanGuides?: boolean;
  /** Whether OIDN's network gets denoised copies of albedo and normal, and treats those as clean. Default: false. */
  prefilter?: boolean;
  /** Default: 'auto', which is fp16 for the trained models where hardware has it. 'int8' needs WebGPU. */
  precision?: Precision | 'auto';
  /** For 'int8': a file from `unspeckle calibrate`, as a URL, text or bytes. HDR with albedo and normal needs none. */
  calibration?: string | URL | ArrayBuffer | ArrayBufferView;
  /** Whether fp16 may use the device's subgroup matrices, if it has them. Default: true. */
  subgroupMatrices?: boolean;
  /** A base URL to fetch the trained models from; or one .tza file, as a URL or as bytes, to use for every call. */
  weights?: string | URL | ArrayBuffer | ArrayBufferView;
  /** How long a slice of work may keep the GPU from your own rendering. Default: 16. Infinity makes one slice. */
  budgetMs?: number;
  /** On a network's weights and working memory, met as nearly as possible. Default: 300. */
  memoryLimitMB?: number;
  /** How many workers WebAssembly may use, up to 1,024. Default, or 0: one a core, up to 8. */
  threads?: number;
  /** Gets each finding of each call. Default: `console.warn`, once for each kind and input. */
  onFinding?: (finding: Finding) => void;
}

export interface Progress {
  /** Rises to exactly 1. */
  fraction: number;
  /** How many rows of `output`, from the first, are finished. */
  rows: number;
  /** The image being written. For a canvas or bitmap it is an ImageData. */
  output: OutputImage;
}

/** One more image of a frame, which has the size of the colour. Its alpha channel is kept. */
export interface Pass {
  input: InputImage;
  /** It may be `input` itself. */
  output: OutputImage;
  /** Whether it is coverage from 0 to 1, such as a matte, and not light of the colour's kind. Default: false. */
  isAlpha?: boolean;
  /** The results of the passes that share a number above 0 are scaled to add up to that of the colour. */
  sum?: number;
  /** Whether our network runs again for it, as with a `sum`. Default: false, and it takes the colour's weights. */
  ownWeights?: boolean;
}

/** In pixels, from the first of the first row. */
export interface Region {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface DenoiseRequest<Color extends InputImage = InputImage> {
  color: Color;
  /** From 0 to 1, or bytes. */
  albedo?: InputImage;
  /** Floats from -1 to 1, or bytes that encode them as (n + 1) / 2. */
  normal?: InputImage;
  /** Default: 'srgb' for a canvas, a bitmap, an <img> or an ImageData, and else 'linear'. */
  albedoEncoding?: AlbedoEncoding;
  /** Default: 'encoded' for bytes, and 'signed' for floats. */
  normalEncoding?: NormalEncoding;
  /** Default: a new image like `color`, which is yours. It may be `color` itself. */
  output?: OutputImage;
  /** Default: 'hdr' for floats and 'srgb' for bytes. */
  kind?: Kind;
  /** What scales the colour to a sensible brightness. Default: measured for HDR kinds, and else 1. */
  exposure?: number;
  /** Default: 'keep'. */
  alpha?: 'keep' | 'denoise';
  /** From 0, which gives the input back, to 1. Default: 1. */
  strength?: number;
  /** For panoramas and tiling textures. Default: 'none'. */
  wrap?: Wrap;
  /** Whether to tame isolated, very bright pixels first. For HDR and lightmaps. Default: false. */
  fireflies?: boolean;
  /** Only these pixels of the outputs are written, with what the whole frame would give. Default: all. */
  region?: Region;
  /** Up to 1,024 further images, which are denoised with the colour's guides. */
  passes?: readonly Pass[];
  /** Whether to time each layer, for `lastRun.layers`. */
  profile?: boolean;
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

/** What a model is picked by. */
export interface Inputs {
  /** Default: 'hdr'. */
  kind?: Kind;
  albedo?: boolean;
  normal?: boolean;
}

export interface RuntimeInfo {
  engine: EngineName;
  precision: Precision;
  /** Whether the network runs on subgroup matrices. */
  subgroupMatrices: boolean;
  /** The adapter, or the instruction set and the number of workers, or the kind of WebNN's tensors. */
  description: string;
  /** With WebGPU and WebNN: yours, or the one that the denoiser made and will destroy. */
  device?: GPUDevice;
}

export interface LayerTime {
  name: string;
  milliseconds: number;
}

export interface RunInfo {
  /** Such as 'default', 'rt_hdr_alb_nrm' or 'default+rt_hdr'; 'custom' for your own weights. */
  model: string;
  /** On the wall clock, without the wait in the queue and the loading of the model. */
  milliseconds: number;
  slices: number;
  findings: Finding[];
  /** With `profile`. A WebGPU device needs the feature 'timestamp-query' for it. */
  layers?: LayerTime[];
}

export interface ResourceCount {
  live: number;
  created: number;
  destroyed: number;
  peakLive: number;
}

export interface ResourceCounts extends ResourceCount {
  /** Of the live GPU buffers, and of WebGL's textures. */
  bytes: number;
  byKind: Partial<Record<ResourceKind, ResourceCount>>;
}

export type ResourceKind =
  'gpu-buffer' | 'gpu-query-set' | 'gpu-texture' | 'ml-context' | 'ml-graph' | 'ml-tensor' | 'worker';

export interface Denoiser {
  /** Calls run one after the other. Leave the images unchanged until the promise settles. */
  denoise<Output extends OutputImage>(request: DenoiseRequest & { output: Output }): Promise<Output>;
  denoise<Color extends InputImage>(request: DenoiseRequest<Color>): Promise<Denoised<Color>>;
  /** Fetches and compiles the model for such inputs, which the first denoise would otherwise wait for. */
  prepare(inputs?: Inputs): Promise<void>;

  readonly info: RuntimeInfo;
  /** Of the latest denoise that was completed. */
  readonly lastRun: RunInfo | undefined;
  readonly resources: ResourceCounts;

  /** Frees everything at once, and rejects the calls that are pending. It may be repeated. */
  dispose(): void;
}
