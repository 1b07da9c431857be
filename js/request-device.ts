import { adaptToFirefox } from './firefox.js';

const MATRIX_FEATURES = ['subgroups', 'chromium-experimental-subgroup-matrix'] as GPUFeatureName[];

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
  const requiredLimits = Object.fromEntries(known);
  const device = await adapter.requestDevice({ ...descriptor, requiredFeatures, requiredLimits });
  adaptToFirefox(device);
  return device;
}
