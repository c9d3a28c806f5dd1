// Pipelines stay with their device, because compiling takes seconds and most models share most of their shaders.

const caches = new WeakMap<GPUDevice, Map<string, GPUComputePipeline | Promise<GPUComputePipeline>>>();

function cacheOf(device: GPUDevice) {
  if (!caches.has(device)) caches.set(device, new Map());
  return caches.get(device) as NonNullable<ReturnType<typeof caches.get>>;
}

function descriptor(device: GPUDevice, code: string): GPUComputePipelineDescriptor {
  return { layout: 'auto', compute: { module: device.createShaderModule({ code }) } };
}

export async function compilePipeline(device: GPUDevice, wgsl: string): Promise<GPUComputePipeline> {
  const cache = cacheOf(device);
  const pipeline = cache.get(wgsl) ?? device.createComputePipelineAsync(descriptor(device, wgsl));
  cache.set(wgsl, pipeline);
  try {
    cache.set(wgsl, await pipeline);
  } catch (error) {
    cache.delete(wgsl);
    throw error;
  }
  return pipeline;
}

/** It holds up the device, unless compilePipeline() is through. */
export function pipelineNow(device: GPUDevice, wgsl: string): GPUComputePipeline {
  const cache = cacheOf(device);
  const known = cache.get(wgsl);
  const pipeline = known && !('then' in known) ? known : device.createComputePipeline(descriptor(device, wgsl));
  cache.set(wgsl, pipeline);
  return pipeline;
}
