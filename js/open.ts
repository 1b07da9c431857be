// Chooses a runtime's back end, and opens it.
import { arrayOf, check, integer, invalid, oneOf, string } from './check.js';
import { MAX_THREADS } from './cpu/layout.js';
import type { Machine } from './cpu/machine.js';
import { openMachine } from './cpu/open.js';
import { WeftError } from './errors.js';
import { node } from './host/node.js';
import { describeCpu, describeDevice, type RuntimeInfo } from './inspect.js';
import { loadPart, loadWasm } from './load.js';
import { withFeatures } from './request-device.js';
import { Session } from './wasm/weft.js';

/** What a runtime or a model computes on. */
export interface BackendOptions {
  /** `'auto'` is a hardware GPU if there is one, and else the CPU. Defaults to `'webgpu'`. It never changes later. */
  backend?: 'webgpu' | 'cpu' | 'auto';
  /** For the CPU, from 1 to 64. Defaults to the cores, up to 8; or to 1 in a page that is not cross-origin isolated. */
  threads?: number;
}

/** Options of `createRuntime`. */
export interface RuntimeOptions extends BackendOptions {
  /** `'none'` uses no optional feature of WebGPU, WGSL or WebAssembly. Defaults to `'auto'`. */
  features?: 'auto' | 'none';
  /** For a GPU: `'default'` keeps the limits that WebGPU promises everywhere. Defaults to `'auto'`: the adapter's. */
  limits?: 'auto' | 'default';
  /** Which GPU to use on a machine that has two. Defaults to `'high-performance'`. */
  powerPreference?: 'high-performance' | 'low-power';
  /** For a GPU: more features for `rt.device`, so that a renderer can share it. */
  requiredFeatures?: Iterable<string>;
  /** Where `weft.wasm` is, if not beside the package's scripts. A page loads it once. */
  wasmUrl?: string | URL;
}

/** @internal */
export const BACKEND_OPTIONS = { backend: oneOf('webgpu', 'cpu', 'auto'), threads: integer(1, MAX_THREADS) };

/** @internal */
export const RUNTIME_OPTIONS = {
  ...BACKEND_OPTIONS,
  features: oneOf('auto', 'none'),
  limits: oneOf('auto', 'default'),
  powerPreference: oneOf('high-performance', 'low-power'),
  requiredFeatures: (value: unknown, what: string): string[] =>
    arrayOf(string)(
      typeof value === 'object' && value && Symbol.iterator in value ? [...(value as Iterable<unknown>)] : value,
      what,
    ),
  wasmUrl: check<string | URL>('a URL', (value) => typeof value === 'string' || value instanceof URL),
};

/** @internal */
export interface Opened {
  session: Session;
  info: RuntimeInfo;
  /** The threads, if it is the CPU. */
  machine?: Machine;
}

/** @internal Refuses an option that the chosen back end would ignore. */
export function checkBackend(what: string, options: RuntimeOptions): void {
  const { backend = 'webgpu' } = options;
  const foreign = { webgpu: ['threads'], cpu: ['limits', 'powerPreference', 'requiredFeatures'], auto: [] } as const;
  const name = foreign[backend].find((name) => options[name] !== undefined);
  if (name) throw invalid(`${what}: ${name} has no effect with backend '${backend}'; leave it out, or pass 'auto'`);
}

function noWebGpu(cause: string): WeftError {
  return new WeftError('no-webgpu', `${cause}. Pass backend: 'auto' to use the CPU where there is no GPU`);
}

async function openGpu({
  features,
  limits,
  powerPreference,
  requiredFeatures = [],
  wasmUrl,
}: RuntimeOptions): Promise<Opened> {
  // Before the download, which would be wasted.
  if (!globalThis.navigator?.gpu) {
    const remedy = node
      ? 'here WebGPU comes from the webgpu package, whose create() belongs there'
      : 'WebGPU needs a browser that has it, and a page served over HTTPS or from localhost';
    throw noWebGpu(`createRuntime: navigator.gpu is missing; ${remedy}`);
  }
  if (node && !globalThis.GPUValidationError) {
    throw noWebGpu("createRuntime: WebGPU's classes are missing; copy the webgpu package's `globals` to globalThis");
  }
  await loadWasm(wasmUrl);
  const open = () => Session.open(features !== 'none', limits !== 'default', powerPreference === 'low-power');
  const session: Session = await withFeatures([...requiredFeatures], open).catch((error: WeftError) => {
    throw error.code === 'no-webgpu' ? noWebGpu(error.message) : error;
  });
  const missing = [...requiredFeatures].filter((name) => !session.device().features.has(name));
  if (missing.length > 0) {
    session.dispose();
    throw new WeftError('unsupported', `createRuntime: this adapter lacks the requiredFeatures ${missing.join(', ')}`);
  }
  return { session, info: describeDevice(session.device(), session.features()) };
}

async function openCpu({ threads, features, wasmUrl }: RuntimeOptions): Promise<Opened> {
  const [opening, loading] = [openMachine(threads, features !== 'none'), loadWasm(wasmUrl)];
  try {
    const linking = loadPart(new URL('./cpu-backend.wasm', import.meta.url), loading);
    const [{ machine, features }] = await Promise.all([opening, loading, linking]);
    return { session: Session.onCpu(machine), info: describeCpu(machine, features), machine };
  } catch (error) {
    opening.then(({ machine }) => machine.dispose()).catch(() => {});
    throw error;
  }
}

/** Deno does not mark these as fallback adapters. */
const SOFTWARE_DRIVERS = /llvmpipe|SwiftShader|Basic Render Driver/;

/** A software adapter is many times slower than the CPU's own kernels. */
async function hasHardwareGpu({ powerPreference = 'high-performance' }: RuntimeOptions): Promise<boolean> {
  const adapter = await globalThis.navigator?.gpu?.requestAdapter({ powerPreference }).catch(() => null);
  if (!adapter || SOFTWARE_DRIVERS.test(adapter.info?.description)) return false;
  // Older browsers have the flag on the adapter itself.
  return !(adapter.info?.isFallbackAdapter ?? Reflect.get(adapter, 'isFallbackAdapter'));
}

/** @internal */
export async function openBackend(options: RuntimeOptions): Promise<Opened> {
  if (options.backend !== 'auto') return options.backend === 'cpu' ? openCpu(options) : openGpu(options);
  if (!(await hasHardwareGpu(options))) return openCpu(options);
  return openGpu(options).catch((error: WeftError) => {
    if (error.code !== 'no-webgpu') throw error;
    return openCpu(options);
  });
}
