import { adaptToFirefox } from './firefox.js';

const MATRIX_FEATURES = ['subgroups', 'chromium-experimental-subgroup-matrix'] as GPUFeatureName[];

/** The features that callers want of the runtimes that are opening. One that opens beside another gets both sets. */
const wanted = new Set<string[]>();

export function withFeatures<T>(features: string[], open: () => Promise<T>): Promise<T> {
  wanted.add(features);
  return open().finally(() => wanted.delete(features));
}

/**
 * wgpu asks for every limit that it has heard of, and a browser refuses a name that it does not know. Nor can it name
 * subgroup matrices, for which the core asks by way of `shader-f16`. wgpu has no hook for this, so the build sends its
 * call here.
 */
export async function requestDevice(adapter: GPUAdapter, descriptor: GPUDeviceDescriptor): Promise<GPUDevice> {
  const known = Object.entries(descriptor.requiredLimits ?? {}).filter(([name]) => name in adapter.limits);
  const requiredFeatures = [...(descriptor.requiredFeatures ?? [])];
  if (requiredFeatures.includes('shader-f16') && MATRIX_FEATURES.every((name) => adapter.features.has(name)))
    requiredFeatures.push(...MATRIX_FEATURES);
  requiredFeatures.push(...([...wanted].flat().filter((name) => adapter.features.has(name)) as GPUFeatureName[]));
  const requiredLimits = Object.fromEntries(known);
  const device = await adapter.requestDevice({ ...descriptor, requiredFeatures, requiredLimits });
  adaptToFirefox(device);
  return device;
}
