import { absolute, download } from '../download.js';
import { choice, DenoiseError, disposed, refuse } from '../errors.js';
import { describe, type GpuImage, type Image } from '../image.js';
import { KINDS, type Run } from '../run.js';
import { abortable, Queue } from '../queue.js';
import { checked, probeMatrices, requestDevice } from '../webgpu/device.js';
import { core } from './bindings.js';
import {
  type ArrayOutput,
  copyTile,
  type GPUImageData,
  type GPUImageDataOutput,
  type HDRImageData,
  type InputImage,
  type Inputs,
  makeOpaque,
  newOutput,
  takeInputs,
} from './images.js';
import type { UNetModelSpec } from './model-types.js';
import { detectUNetModelSpec, parseTZA, type Tensors, validateUNetModel } from './model.js';
import {
  ENCODED,
  type NativeUNetExecutionProfile,
  type NativeUNetKernelSetting,
  type NativeUNetPrecisionSetting,
  nativeSession,
  type Session,
} from './session.js';
import { type DynamicTileSetting, type Tile, TileGrid, TileSizer, type UNetExecutionStats } from './tiles.js';
import { type LateWebNN, webNNSession } from './webnn.js';

export type UNetEngineSetting = 'auto' | 'wgsl' | 'webnn';

export interface UNetOptions {
  /** Whether there are albedo and normal images. */
  aux?: boolean;
  hdr?: boolean;
  /** The curve of HDR. Default: 'pu'. 'log' is for the weights of lightmaps. */
  hdrTransfer?: 'pu' | 'log';
  /** Default: 512. */
  maxTileSize?: number;
  /** Default: true. */
  dynamicTile?: DynamicTileSetting;
  engine?: UNetEngineSetting;
  precision?: NativeUNetPrecisionSetting;
  /** A hint. The kernel of each layer is chosen for the device. */
  kernel?: NativeUNetKernelSetting;
  /** Default: detected from the names of the tensors. */
  modelSpec?: UNetModelSpec;
}

interface Backend {
  device: GPUDevice;
  /** Not used. */
  adapterInfo?: GPUAdapterInfo;
}

type OutputFor<Color> = Color extends GPUImageData ? GPUImageDataOutput : Color;

interface TileRequest<Color, Output> {
  color: Color;
  albedo?: InputImage;
  normal?: InputImage;
  /** For buffers and textures: denoise alpha instead of colour. */
  denoiseAlpha?: boolean;
  done: (output: Output) => void;
  progress?: (output: Output, tileData: Output | undefined, tile: Tile, index: number, total: number) => void;
  /** Without it, a failure is an unhandled rejection. */
  error?: (error: unknown) => void;
}

/** Where a run's pixels go, on one of the two paths. */
interface Target {
  images: Inputs<Image> & Pick<Run, 'output'>;
  result: ArrayOutput | GPUImageDataOutput;
  /** Makes rows that the network has written fit to be seen. */
  finish?: (fromRow: number, toRow: number) => void;
  tileData?: (tile: Tile) => ArrayOutput;
}

// Any image that fills the window of a tile has the same graph.
const LARGE_IMAGE = { width: 16384, height: 16384 };

export class UNet {
  private readonly options: UNetOptions & Required<Pick<UNetOptions, 'hdrTransfer'>>;
  private readonly model: { model: string; modelFamily: string; inputChannels: number };
  private readonly sizer: TileSizer;
  private readonly session: Session;
  private readonly webnn: LateWebNN | undefined;
  private readonly queue = new Queue();
  private lastExecution: UNetExecutionStats | undefined;

  constructor(tensors: Tensors, { device }: Backend, options: UNetOptions = {}) {
    const { spec, inputChannels } = validateUNetModel(tensors, options.modelSpec ?? detectUNetModelSpec(tensors));
    const expected = options.aux ? 9 : 3;
    if (inputChannels !== expected) {
      const message = `the weights take ${inputChannels} channels, but with aux ${options.aux ? 'on' : 'off'} there are ${expected}`;
      throw new DenoiseError('bad-model', message);
    }
    const { hdrTransfer = 'pu' } = options;
    choice('hdrTransfer', hdrTransfer, ['pu', 'log']);
    if (hdrTransfer === 'log' && options.hdr && options.aux)
      refuse("hdrTransfer 'log' is for lightmaps, which take no albedo or normal");
    this.options = { ...options, hdrTransfer };
    this.model = { model: spec.id, modelFamily: spec.family, inputChannels };
    this.sizer = new TileSizer(options.maxTileSize, options.dynamicTile);
    const onWebNN = options.engine === 'webnn' ? webNNSession(device, tensors, spec, options.precision) : undefined;
    this.session = onWebNN ?? nativeSession(device, tensors, spec, options.precision);
    this.webnn = onWebNN?.network;
  }

  async prepare(): Promise<void> {
    const { webnn } = this;
    await this.session.prepare();
    if (!webnn) return;
    await this.queue.add(async () => {
      const { enabled, minTileSize, currentTileSize } = this.sizer.state;
      if (enabled) await webnn.prewarm(LARGE_IMAGE, minTileSize);
      await webnn.prewarm(LARGE_IMAGE, currentTileSize);
    });
  }

  /** Returns a function that aborts the run. Calls run one after the other. */
  tileExecute<Color extends ImageData | HDRImageData | GPUImageData>(
    request: TileRequest<Color, OutputFor<Color>>,
  ): () => void {
    const { aux = false, hdr = false } = this.options;
    const { done, error, albedo, normal } = request;
    if (aux && !(albedo && normal)) refuse('with aux on, both albedo and normal are needed');
    if (!aux && (albedo ?? normal)) refuse('albedo and normal need the option aux, and weights that take them');
    const inputs = takeInputs(request, hdr);

    const call = new AbortController();
    const wasDisposed = this.queue.closed.aborted;
    const frozen = { ...request } as TileRequest<unknown, Target['result']>;
    void this.queue
      .add((signal) => this.run(inputs, frozen, signal), call.signal)
      .then(
        (result) => {
          if (!call.signal.aborted) done(result as OutputFor<Color>);
        },
        (failure: unknown) => {
          if (call.signal.aborted) return;
          if (error) error(failure);
          // To dispose of a UNet in mid-run is no fault. To call it afterwards is.
          else if (wasDisposed || failure !== this.queue.closed.reason) throw failure;
        },
      );
    return () => {
      call.abort();
    };
  }

  getDevice(): GPUDevice {
    return this.session.device;
  }

  profileNextExecution(): boolean {
    return this.session.requestProfile();
  }

  getLastExecutionProfile(): Promise<NativeUNetExecutionProfile> | undefined {
    return this.session.lastProfile;
  }

  getRuntimeInfo() {
    const { engine = 'auto', kernel = 'auto' } = this.options;
    const subgroupsAvailable = this.session.device.features.has('subgroups');
    return {
      configuredEngine: engine,
      hdrTransfer: this.options.hdrTransfer,
      gpuEngine: this.webnn ? ('webnn' as const) : ('wgsl' as const),
      precision: this.session.precision,
      kernel: this.webnn ? undefined : { configured: kernel, maxSpatialInputBlocks: 0, subgroupsAvailable },
      webnn: this.webnn && { ...this.webnn.support },
      resources: this.session.resources(),
      ...this.model,
      dynamicTile: { ...this.sizer.state },
      lastExecution: this.lastExecution,
    };
  }

  /** Ends the runs that are pending, and leaves the device alive. It may be repeated. */
  dispose(): void {
    this.queue.close(disposed('the UNet'));
    this.session.dispose();
  }

  private async run(
    inputs: Inputs<Image>,
    { progress, denoiseAlpha = false }: TileRequest<unknown, Target['result']>,
    signal: AbortSignal,
  ): Promise<Target['result']> {
    const { session, sizer } = this;
    await abortable(session.prepare(), signal);
    signal.throwIfAborted();

    const grid = new TileGrid(inputs.color, sizer.state.currentTileSize);
    const onGpu = inputs.color.memory !== 'array';
    const target = onGpu
      ? await checked(session.device, () => this.gpuTarget(inputs as Inputs<GpuImage>, denoiseAlpha))
      : this.arrayTarget(inputs, grid.side);
    const isLinear = this.options.hdr && !(onGpu && denoiseAlpha);
    const hdrKind = this.options.hdrTransfer === 'log' ? 'lightmap' : 'hdr';
    const coding = isLinear ? { kind: KINDS.indexOf(hdrKind) } : { kind: ENCODED, exposure: 1 };
    const profile = session.takeProfileRequest();

    let finishedRows = 0;
    const onProgress = ({ rows }: { rows: number }) => {
      target.finish?.(finishedRows, rows);
      finishedRows = rows;
      for (const { tile, index } of grid.complete(rows)) {
        signal.throwIfAborted();
        progress?.(target.result, target.tileData?.(tile), tile, index, grid.count);
      }
    };
    const run = { ...target.images, ...coding, profile } as const;
    const { layers } = await session.network.run(run, {
      pacing: sizer.pacing(inputs.color.width),
      signal,
      onProgress,
    });
    if (onGpu && denoiseAlpha) await session.device.queue.onSubmittedWorkDone();
    signal.throwIfAborted();

    if (profile) session.recordProfile(Promise.resolve(layers));
    sizer.adapt((this.lastExecution = grid.stats()));
    return target.result;
  }

  private arrayTarget(inputs: Inputs<Image>, tileSide: number): Target {
    const { hdr = false } = this.options;
    const { width, height } = inputs.color;
    const result = newOutput(inputs.color, hdr);
    let scratch: ArrayOutput | undefined;
    return {
      images: { ...inputs, output: describe(result, 'output') },
      result,
      finish: (fromRow, toRow) => {
        makeOpaque(result, fromRow, toRow);
      },
      tileData: (tile) => {
        scratch ??= newOutput({ width: Math.min(tileSide, width), height: Math.min(tileSide, height) }, hdr);
        copyTile(result, tile, scratch);
        return scratch;
      },
    };
  }

  // The output starts as the noisy image, which also gives it its alpha.
  private gpuTarget({ color, albedo, normal }: Inputs<GpuImage>, denoiseAlpha: boolean): Target {
    const { session } = this;
    const { converter } = session;
    const output = session.output(color, 1);
    const result = { data: output.data, width: color.width, height: color.height };
    const guides = { albedo, normal: normal && session.signedNormals(normal) };
    if (color.data !== output.data) converter.convert('copy', color, output.data);
    if (!denoiseAlpha) return { images: { color, ...guides, output }, result };

    const grey = session.scratch('alpha', color);
    converter.convert('alphaToGrey', color, grey.data);
    return {
      images: { color: grey, ...guides, output: grey },
      result,
      finish: (fromRow, toRow) => {
        converter.convert('greyToAlpha', grey, output.data, fromRow, toRow);
      },
    };
  }
}

export async function initUNetFromBuffer(
  file: ArrayBuffer | ArrayBufferView,
  backend?: Backend,
  options?: UNetOptions,
): Promise<UNet> {
  const tensors = parseTZA(file);
  const device = backend?.device ?? (await requestDevice());
  let unet: UNet | undefined;
  try {
    await probeMatrices(core, device);
    unet = new UNet(tensors, { device }, options);
    await unet.prepare();
    return unet;
  } catch (error) {
    unet?.dispose();
    if (device !== backend?.device) device.destroy();
    throw error;
  }
}

export async function initUNetFromURL(url: string | URL, backend?: Backend, options?: UNetOptions): Promise<UNet> {
  return initUNetFromBuffer(await download(absolute(url)), backend, options);
}
