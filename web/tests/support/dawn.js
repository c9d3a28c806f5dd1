// WebGPU in Node. vitest.config.js points it at lavapipe.
import { create } from 'webgpu';

// The process aborts if this is collected while a device lives.
export const gpu = create(['enable-dawn-features=allow_unsafe_apis']);

/** A device with WebGPU's default limits, and those of these features that the adapter has. */
export async function dawnDevice(features = ['shader-f16', 'timestamp-query']) {
  const adapter = await gpu.requestAdapter();
  if (!adapter) throw new Error('Dawn finds no adapter; `make web-test` installs lavapipe');
  return adapter.requestDevice({ requiredFeatures: features.filter((feature) => adapter.features.has(feature)) });
}
