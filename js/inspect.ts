// What a runtime tells about its device, its memory and its plans.
import type { Machine } from './cpu/machine.js';

/** The back end, and the features and limits in use. */
export interface RuntimeInfo {
  readonly backend: 'webgpu' | 'cpu';
  /** How many threads compute: 0 on a GPU. */
  readonly threads: number;
  /** As the browser tells it: any text may be empty. On the CPU all are. */
  readonly adapter: { vendor: string; architecture: string; device: string; description: string };
  /** The optional WebGPU and WGSL features in use; on the CPU, `relaxed-simd` or none. */
  readonly features: readonly string[];
  /** The device's limits, by their WebGPU names. The CPU has only `maxBufferSize`, which is all its memory. */
  readonly limits: Readonly<Record<string, number>>;
}

/** What a runtime holds now, and counts of what it has done since it was made. */
export interface Stats {
  /** The device's bytes that hold tensors. */
  liveBytes: number;
  /** All of its bytes held: tensors, scratch memory, uniforms and buffers kept for reuse. */
  reservedBytes: number;
  /** The size of the wasm heap, which the page's runtimes share. */
  heapBytes: number;
  /** Pipelines in the cache. */
  pipelines: number;
  /** Pipelines compiled. */
  pipelinesCreated: number;
  /** Bind groups made. */
  bindGroupsCreated: number;
  /** Buffers made. */
  buffersCreated: number;
  /** Kernel dispatches. */
  dispatches: number;
  /** Queue submissions. */
  submits: number;
  /** Copies of tensor data to the CPU. */
  readbacks: number;
}

/** One dispatch of a profile. */
export interface DispatchTime {
  /** The ops that the dispatch ran. */
  label: string;
  /** Its time on the device. Browsers may round timestamps. */
  milliseconds: number;
}

/** One storage binding of a dispatch. */
export interface BindingSummary {
  /** Such as `input 0`, `output 0`, `scratch 0` or `status`. */
  buffer: string;
  /** In bytes. */
  offset: number;
  /** In bytes. */
  size: number;
  /** Whether it is bound for writing. */
  writable: boolean;
  /** How many tensors share it: more than one where their ranges were merged. */
  operands: number;
}

/** One dispatch of a plan. */
export interface DispatchSummary {
  /** Its name in profiles and GPU errors. */
  label: string;
  /** The ops fused into it. */
  ops: string[];
  /** Its count of workgroups. */
  workgroups: number;
  /** Its storage bindings. */
  bindings: BindingSummary[];
  /** The generated WGSL. */
  shader: string;
}

/** What the compiler made of a graph. Labels and buffer names are for people, and may change between releases. */
export interface PlanSummary {
  /** In the order in which they run. */
  dispatches: DispatchSummary[];
  /** The memory that temporaries share. */
  scratchBytes: number;
}

/** @internal */
export function describeDevice(device: GPUDevice, features: string[]): RuntimeInfo {
  // Older browsers have no adapterInfo, or leave fields out.
  const { vendor = '', architecture = '', device: name = '', description = '' } = device.adapterInfo ?? {};
  const limits: Record<string, number> = {};
  for (const key in device.limits) {
    const limit: unknown = Reflect.get(device.limits, key);
    if (typeof limit === 'number') limits[key] = limit;
  }
  return {
    backend: 'webgpu',
    threads: 0,
    adapter: { vendor, architecture, device: name, description },
    features,
    limits,
  };
}

/** @internal */
export function describeCpu({ threads, capacity }: Machine, features: string[]): RuntimeInfo {
  const adapter = { vendor: '', architecture: '', device: '', description: '' };
  return { backend: 'cpu', threads, adapter, features, limits: { maxBufferSize: capacity } };
}
