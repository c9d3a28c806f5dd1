// Says the core's commands to a queue. native/commands.h writes them as a row of words and a block of uniforms each:
//   dispatch: shader, stage, groups x y z, binding count, and for each binding: kind, index, offset, bytes
//   transfer: TO_BUFFER or TO_IMAGE, image, working buffer, bytes a row, x, y, width, height
import type { Band } from '../core.js';
import { isOutput } from '../run.js';
import type { Buffers } from './buffers.js';
import { PagedBuffer } from './paged.js';
import type { Profiler } from './profiler.js';
import { BufferUsage } from './usage.js';

const COMMAND_WORDS = 54;
const FIRST_BINDING = 6;
const BINDING_WORDS = 4;
const PARAM_BYTES = 512;
const TO_BUFFER = -1;

// A run's nth command has slot n of the uniform buffer, wrapping around, and a bind group that stays with the slot.
// So a frame like the last one creates nothing.
const SLOTS = 2048;

// An idle GPU gets this many commands to start on while the rest of the band is encoded.
const HEAD_START = 12;

export type Bindable = GPUBuffer | PagedBuffer | GPUTextureView;

/** What commands refer to by number. */
export interface Resources {
  pipelines: readonly GPUComputePipeline[];
  /** By usp::shader::Binding::Kind, and then by index. */
  bindables: readonly (readonly (Bindable | undefined)[])[];
  /** By the images' numbers. */
  textures: readonly (GPUTexture | undefined)[];
}

export const BindingKind = { WORKING: 0, IMAGE_BUFFER: 2, FIRST_TEXTURE: 3 };

interface Slot {
  words: Int32Array;
  bound: (Bindable | undefined)[];
  group: GPUBindGroup;
}

export class CommandRunner {
  private readonly uniforms: GPUBuffer;
  private readonly device: GPUDevice;
  private readonly layouts = new Map<GPUComputePipeline, GPUBindGroupLayout>();
  private slots: Slot[] = [];
  private next = 0;

  constructor(buffers: Buffers) {
    this.device = buffers.device;
    this.uniforms = buffers.create(SLOTS * PARAM_BYTES, BufferUsage.UNIFORM | BufferUsage.COPY_DST);
  }

  restart(): void {
    this.next = 0;
  }

  /** Lets go of all that was bound. */
  forget(): void {
    this.slots = [];
  }

  submit(band: Band, resources: Resources, profiler?: Profiler): void {
    const words = new Int32Array(band.words.buffer, band.words.byteOffset, band.words.length / 4);
    const total = words.length / COMMAND_WORDS;
    for (let first = 0; first < total;) {
      const count = Math.min(total - first, this.next === 0 ? HEAD_START : SLOTS - this.next);
      const { queue } = this.device;
      queue.writeBuffer(this.uniforms, this.next * PARAM_BYTES, band.params, first * PARAM_BYTES, count * PARAM_BYTES);
      queue.submit([this.encode(words.subarray(first * COMMAND_WORDS), count, resources, profiler)]);
      first += count;
      this.next = (this.next + count) % SLOTS;
    }
  }

  // Dispatches share a pass, which is cheaper, unless a profile needs their times apart.
  private encode(all: Int32Array, count: number, resources: Resources, profiler?: Profiler): GPUCommandBuffer {
    const encoder = this.device.createCommandEncoder();
    const timer = profiler?.time(count);
    let pass: GPUComputePassEncoder | undefined;
    let passStage = 0;
    const outsidePass = () => {
      pass?.end();
      pass = undefined;
      return encoder;
    };
    for (let i = 0; i < count; i++) {
      const words = all.subarray(i * COMMAND_WORDS, (i + 1) * COMMAND_WORDS);
      const pipeline = resources.pipelines[word(words, 0)];
      if (!pipeline) {
        transfer(outsidePass(), words, resources);
        continue;
      }
      const ranges = pagedRanges(words, resources);
      for (const { paged, offset, size } of ranges) paged.toWindow(outsidePass(), offset, size);
      if (timer && word(words, 1) !== passStage) outsidePass();
      passStage = word(words, 1);
      pass ??= encoder.beginComputePass({ timestampWrites: timer?.pass(passStage) });
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, this.bindGroup(this.next + i, pipeline, words, resources));
      pass.dispatchWorkgroups(word(words, 2), word(words, 3), word(words, 4));
      for (const { paged, offset, size, written } of ranges) if (written) paged.fromWindow(outsidePass(), offset, size);
    }
    outsidePass();
    timer?.resolve(encoder);
    return encoder.finish();
  }

  private bindGroup(
    index: number,
    pipeline: GPUComputePipeline,
    words: Int32Array,
    resources: Resources,
  ): GPUBindGroup {
    const bound: Slot['bound'] = [];
    for (let i = 0, at = FIRST_BINDING; i < word(words, 5); i++, at += BINDING_WORDS)
      bound.push(resources.bindables[word(words, at)]?.[word(words, at + 1)]);
    const known = this.slots[index];
    if (known && same(known.words, words) && same(known.bound, bound)) return known.group;

    const entries = bound.map((bindable, i): GPUBindGroupEntry => {
      const at = FIRST_BINDING + i * BINDING_WORDS;
      const size = word(words, at + 3) || undefined;
      if (bindable instanceof PagedBuffer) return { binding: i + 1, resource: { buffer: bindable.window, size } };
      const resource =
        word(words, at) >= BindingKind.FIRST_TEXTURE
          ? (bindable as GPUTextureView)
          : { buffer: bindable as GPUBuffer, offset: word(words, at + 2), size };
      return { binding: i + 1, resource };
    });
    entries.push({ binding: 0, resource: { buffer: this.uniforms, offset: index * PARAM_BYTES, size: PARAM_BYTES } });
    const layout = this.layouts.get(pipeline) ?? pipeline.getBindGroupLayout(0);
    this.layouts.set(pipeline, layout);
    const group = this.device.createBindGroup({ layout, entries });
    this.slots[index] = { words: words.slice(), bound, group };
    return group;
  }
}

const word = (words: Int32Array, at: number) => words[at] ?? 0;

function same(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

function pagedRanges(words: Int32Array, resources: Resources) {
  const ranges = [];
  for (let i = 0, at = FIRST_BINDING; i < word(words, 5); i++, at += BINDING_WORDS) {
    if (word(words, at) !== BindingKind.IMAGE_BUFFER) continue;
    const [, role = 0, offset = 0, size = 0] = words.subarray(at);
    const paged = resources.bindables[BindingKind.IMAGE_BUFFER]?.[role];
    if (paged instanceof PagedBuffer) ranges.push({ paged, offset, size, written: isOutput(role) });
  }
  return ranges;
}

function transfer(encoder: GPUCommandEncoder, words: Int32Array, resources: Resources): void {
  const [direction, image = 0, working = 0, bytesPerRow, x = 0, y = 0, width = 0, height = 0] = words;
  const rows = { buffer: resources.bindables[BindingKind.WORKING]?.[working], bytesPerRow } as GPUTexelCopyBufferInfo;
  const texels = { texture: resources.textures[image], origin: [x, y] } as GPUTexelCopyTextureInfo;
  if (direction === TO_BUFFER) encoder.copyTextureToBuffer(texels, rows, [width, height]);
  else encoder.copyBufferToTexture(rows, texels, [width, height]);
}
