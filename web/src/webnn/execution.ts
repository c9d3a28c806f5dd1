// A compiled graph with its two tensors, and the ways for a window to get from WebGPU to it and back.
import type { Ledger } from '../ledger.js';
import type { Precision } from '../types.js';
import { MAPPABLE } from '../webgpu/buffers.js';
import { checked } from '../webgpu/device.js';
import { MAP_MODE_READ } from '../webgpu/usage.js';
import type { Descriptor, Globals, MLGraph, MLTensor } from './api.js';
import { type Context, dataTypeOf } from './context.js';
import { describeGraph } from './graph.js';
import type { Program } from './module.js';
import type { Size } from '../run.js';
import { Scope } from './scope.js';

export interface Platform {
  context: Context;
  device: GPUDevice;
  ledger: Ledger;
  precision: Precision;
  sharesTensors: boolean;
}

interface Port {
  tensor: MLTensor;
  shared: boolean;
}

export class Execution {
  readonly built: Promise<{ graph: MLGraph; input: Port; result: Port }>;
  private readonly scope: Scope;
  private mappable: GPUBuffer | undefined;

  constructor(
    private readonly platform: Platform,
    program: Program,
    window: Size,
  ) {
    this.scope = new Scope(platform.ledger);
    this.built = platform.context.checked(() => this.build(program, window));
  }

  /** When it settles, all that WebGPU is given from then on sees the result. */
  async run(from: GPUBuffer, to: GPUBuffer): Promise<void> {
    const { context, device } = this.platform;
    const { ml } = context;
    const { graph, input, result } = await this.built;

    if (input.shared) await this.lend(input, (lent) => this.copy(from, lent));
    else await this.download(from, input);
    await context.checked(() => {
      ml.dispatch(graph, { input: input.tensor }, { result: result.tensor });
    });
    if (result.shared) await this.lend(result, (lent) => this.copy(lent, to));
    else device.queue.writeBuffer(to, 0, await context.checked(() => ml.readTensor(result.tensor)));
  }

  destroy(): void {
    this.scope.close();
  }

  private async build(program: Program, window: Size): Execution['built'] {
    const { context, precision } = this.platform;
    const builder = new (globalThis as unknown as Globals).MLGraphBuilder(context.ml);
    const ends = describeGraph(builder, program, window, dataTypeOf(precision), context.limits.preferredInputLayout);
    const [graph, input, result] = await Promise.all([
      this.scope.adopt('ml-graph', () => builder.build({ result: ends.result })),
      this.port(ends.input, { writable: true }),
      this.port(ends.result, { readable: true }),
    ]);
    return { graph, input, result };
  }

  private async port({ dataType, shape }: Descriptor, access: { readable?: true; writable?: true }): Promise<Port> {
    const { context, device, sharesTensors } = this.platform;
    const { scope } = this;
    // Shared tensors have lower limits on their size, which WebNN does not tell.
    const share = () => context.ml.createExportableTensor({ dataType, shape }, device);
    const shared = sharesTensors ? await scope.adopt('ml-tensor', share).catch(() => undefined) : undefined;
    if (shared) return { tensor: shared, shared: true };
    const tensor = await scope.adopt('ml-tensor', () => context.ml.createTensor({ dataType, shape, ...access }));
    return { tensor, shared: false };
  }

  // The shaders keep their own buffers, because each export is a new one that would need new bind groups.
  private async lend({ tensor }: Port, submit: (lent: GPUBuffer) => Promise<void>): Promise<void> {
    const { context } = this.platform;
    const lent = await context.checked(() => context.ml.exportToGPU(tensor));
    const submitted = submit(lent);
    lent.destroy();
    await submitted;
  }

  private async download(from: GPUBuffer, { tensor }: Port): Promise<void> {
    const { context, device } = this.platform;
    const { size } = from;
    this.scope.checkOpen();
    const mappable = await checked(
      device,
      () => (this.mappable ??= this.scope.own('gpu-buffer', device.createBuffer({ size, usage: MAPPABLE }), size)),
    );
    await this.copy(from, mappable);
    await mappable.mapAsync(MAP_MODE_READ);
    try {
      await context.checked(() => {
        context.ml.writeTensor(tensor, mappable.getMappedRange());
      });
    } finally {
      mappable.unmap();
    }
  }

  private copy(from: GPUBuffer, to: GPUBuffer): Promise<void> {
    const { device } = this.platform;
    return checked(device, () => {
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(from, 0, to, 0, from.size);
      device.queue.submit([encoder.finish()]);
    });
  }
}
