// Opens a runtime on the back end that the address names, as in `?backend=cpu`, or else on the best.
import { createRuntime, type Runtime } from 'weftml';

const named = new URLSearchParams(location.search).get('backend');
export const backend = named === 'cpu' || named === 'webgpu' ? named : 'auto';

export const openRuntime = (): Promise<Runtime> => createRuntime({ backend });

export function describeBackend({ info }: Runtime): string {
  if (info.backend === 'cpu') return `CPU, ${info.threads} thread${info.threads === 1 ? '' : 's'}`;
  const { vendor, architecture, description } = info.adapter;
  return ['WebGPU', description || `${vendor} ${architecture}`.trim()].filter(Boolean).join(', ');
}
