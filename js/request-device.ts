import { adaptToFirefox } from './firefox.js';

/**
 * wgpu asks for every limit that it has heard of, and a browser refuses a name that it does not know. wgpu has no
 * hook for this, so the build sends its call here.
 */
export async function requestDevice(adapter: GPUAdapter, descriptor: GPUDeviceDescriptor): Promise<GPUDevice> {
  const known = Object.entries(descriptor.requiredLimits ?? {}).filter(([name]) => name in adapter.limits);
  const device = await adapter.requestDevice({ ...descriptor, requiredLimits: Object.fromEntries(known) });
  adaptToFirefox(device);
  return device;
}
