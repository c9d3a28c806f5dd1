// oidn-web's conventions for images on the GPU, as one pass over the pixels.
import { type GpuImage, viewOf } from '../image.js';
import type { Buffers } from '../webgpu/buffers.js';
import { compilePipeline, pipelineNow } from '../webgpu/pipelines.js';
import { BufferUsage } from '../webgpu/usage.js';

export const PIXEL_BYTES = 16;

const CONVERSIONS = {
  copy: 'source',
  signNormal: 'source * 2 - 1',
  alphaToGrey: 'vec4f(1 - source.a)',
  greyToAlpha: 'vec4f(result[at].rgb, 1 - source.r)',
};

const GROUP_PIXELS = 64;
// A run stays within WebGPU's default limits on bindings and workgroups. A binding starts on 256 bytes.
const LONGEST_RUN = 2 ** 21;
const BINDING_ALIGNMENT = 256 / PIXEL_BYTES;

const shader = (pixels: string, read: string) => `
struct Run { conversion: u32, width: u32, first: u32, end: u32, first_bound: u32 }

@group(0) @binding(0) var<uniform> run: Run;
@group(0) @binding(1) ${pixels};
@group(0) @binding(2) var<storage, read_write> result: array<vec4f>;

@compute @workgroup_size(${GROUP_PIXELS})
fn main(@builtin(global_invocation_id) id: vec3u) {
  let pixel = run.first + id.x;
  if (pixel >= run.end) { return; }
  let at = pixel - run.first_bound;
  let source = ${read};
  ${Object.values(CONVERSIONS)
    .map((value, index) => `if (run.conversion == ${index}) { result[at] = ${value}; }`)
    .join('\n  ')}
}`;

const SHADERS = {
  buffer: shader('var<storage, read> pixels: array<vec4f>', 'pixels[at]'),
  texture: shader('var pixels: texture_2d<f32>', 'textureLoad(pixels, vec2u(pixel % run.width, pixel / run.width), 0)'),
};

/** Buffers hold four floats a pixel. */
export class Converter {
  private run: GPUBuffer | undefined;

  constructor(private readonly buffers: Buffers) {}

  async compile(): Promise<void> {
    await Promise.all(Object.values(SHADERS).map((wgsl) => compilePipeline(this.buffers.device, wgsl)));
  }

  convert(
    conversion: keyof typeof CONVERSIONS,
    source: GpuImage,
    result: GPUBuffer,
    from = 0,
    to = source.height,
  ): void {
    const { device } = this.buffers;
    const pipeline = pipelineNow(device, SHADERS[source.memory]);
    const run = (this.run ??= this.buffers.create(32, BufferUsage.UNIFORM | BufferUsage.COPY_DST));
    const index = Object.keys(CONVERSIONS).indexOf(conversion);

    for (let first = from * source.width; first < to * source.width; first += LONGEST_RUN) {
      const end = Math.min(first + LONGEST_RUN, to * source.width);
      const bound = first - (first % BINDING_ALIGNMENT);
      const part = (buffer: GPUBuffer) => ({ buffer, offset: bound * PIXEL_BYTES, size: (end - bound) * PIXEL_BYTES });
      const pixels = source.memory === 'buffer' ? part(source.data) : viewOf(source.data);
      const entries = [{ buffer: run }, pixels, part(result)].map((resource, binding) => ({ binding, resource }));

      device.queue.writeBuffer(run, 0, Uint32Array.of(index, source.width, first, end, bound));
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
      pass.dispatchWorkgroups(Math.ceil((end - first) / GROUP_PIXELS));
      pass.end();
      device.queue.submit([encoder.finish()]);
    }
  }
}
