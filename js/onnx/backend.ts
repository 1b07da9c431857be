// Weft as a back end of onnxruntime's interface: its options, and the runtimes that all sessions share.
import { type Backend, env } from 'onnxruntime-common';
import { arrayOf, type Check, checkOptions, isPlainObject, oneOf, string } from '../check.js';
import { MAX_THREADS } from '../cpu/layout.js';
import type { WeftError } from '../errors.js';
import { unsupported } from '../files/file.js';
import { node } from '../host/node.js';
import { createRuntime, type Runtime } from '../runtime.js';
import { externalData, OnnxFiles } from './files.js';
import { dimensionOverrides, Graph } from './graph.js';
import { ignored, refused, Session } from './session.js';

export const PROVIDERS = ['webgpu', 'wasm', 'cpu'];

const PROVIDER_OPTIONS = {
  name: string,
  device: refused('use the device of env.webgpu.device'),
  ...ignored('useArena preferredLayout forceCpuNodeNames validationMode enableRobustness enableMatmulFp32Accumulation'),
  ...ignored('storageBufferCacheMode uniformBufferCacheMode queryResolveBufferCacheMode defaultBufferCacheMode'),
};

const provider: Check<string | undefined> = (value, what) =>
  typeof value === 'string' ? value : checkOptions(what, value, PROVIDER_OPTIONS).name;

const location = oneOf('cpu', 'cpu-pinned', 'gpu-buffer');

const OPTIONS = {
  executionProviders: arrayOf(provider),
  externalData,
  freeDimensionOverrides: dimensionOverrides,
  preferredOutputLocation: (value: unknown, what: string) =>
    isPlainObject(value)
      ? new Map(Object.entries(value).map(([name, place]) => [name, location(place, `${what}.${name}`)]))
      : location(value, what),
  optimizedModelFilePath: refused('Weft writes no optimised model'),
  epContextDataRead: refused('Weft reads no precompiled model'),
  ...ignored('intraOpNumThreads interOpNumThreads executionMode graphOptimizationLevel enableGraphCapture extra'),
  ...ignored('enableCpuMemArena enableMemPattern enableProfiling profileFilePrefix'),
  ...ignored('logId logSeverityLevel logVerbosityLevel'),
};

const runtimes = new Map<string, Promise<Runtime>>();
let device: GPUDevice | undefined;

function openGpu(): Promise<Runtime> {
  return createRuntime({ powerPreference: env.webgpu.powerPreference }).then((runtime) => {
    device = runtime.device;
    device.lost.then(() => {
      device = undefined;
      runtimes.delete('webgpu');
    });
    return runtime;
  });
}

/** As in onnxruntime, 0 threads are the default, and a page that cannot share memory gets one. */
function openCpu(): Promise<Runtime> {
  const wanted = node || globalThis.crossOriginIsolated ? env.wasm.numThreads : 1;
  return createRuntime({ backend: 'cpu', threads: wanted ? Math.min(wanted, MAX_THREADS) : undefined });
}

function shared(backend: 'webgpu' | 'cpu'): Promise<Runtime> {
  const opening = runtimes.get(backend) ?? (backend === 'cpu' ? openCpu() : openGpu());
  runtimes.set(backend, opening);
  opening.catch(() => runtimes.delete(backend));
  return opening;
}

async function firstUsable([first, ...rest]: (string | undefined)[]): Promise<Runtime> {
  if (first !== 'webgpu') return shared('cpu');
  return shared('webgpu').catch((error: WeftError) => {
    if (error.code !== 'no-webgpu' || rest.length === 0) throw error;
    console.warn(`The execution provider "webgpu" is not available, so "${rest[0]}" is used: ${error.message}`);
    return firstUsable(rest);
  });
}

Object.defineProperty(env.webgpu, 'device', {
  get: () => device ?? shared('webgpu').then((runtime) => runtime.device),
  set() {
    throw unsupported('env.webgpu.device cannot be set; read it, and use that device');
  },
});

export const backend: Backend = {
  async init() {},

  async createInferenceSessionHandler(source, given) {
    const call = 'InferenceSession.create';
    const options = checkOptions(call, { ...given }, OPTIONS);
    const load = new AbortController();
    const files = new OnnxFiles(call, source, options.externalData ?? [], { cache: 'off', headers: {} }, load.signal);
    let graph: Graph | undefined;
    try {
      const opening = firstUsable(options.executionProviders ?? []);
      graph = await Graph.load(opening, files, options.freeDimensionOverrides, load.signal);
      return new Session(graph, options.preferredOutputLocation ?? 'cpu');
    } catch (error) {
      load.abort();
      graph?.dispose();
      throw error;
    }
  },
};
