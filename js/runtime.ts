import { defineOps, opMethod } from './call.js';
import { callback, check, checkOptions, invalid, oneOf, refuseSurplus } from './check.js';
import { type Compiled, type CompileOptions, compile } from './compile.js';
import { Context, contextOf, disposeSymbol, findContext } from './context.js';
import { createTensor, type TensorData, type TensorOptions } from './data.js';
import type { DType } from './dtype.js';
import { WeftError } from './errors.js';
import { handleOf } from './handle.js';
import { fromImage, type ImageSource } from './image.js';
import { type DispatchTime, describeDevice, type PlanSummary, type RuntimeInfo, type Stats } from './inspect.js';
import { loadWasm } from './load.js';
import { RUNTIME_OPS, type RuntimeOps } from './ops/index.js';
import { assertSynchronous, rejectPromise, runInScope, tensorsIn } from './scope.js';
import { type OperandType, supports } from './supports.js';
import { Tensor } from './tensor.js';
import { Session } from './wasm/weft.js';

/** Options of {@link createRuntime}. */
export interface RuntimeOptions {
  /** `'none'` uses no optional WebGPU or WGSL feature. Defaults to `'auto'`. */
  features?: 'auto' | 'none';
  /** `'default'` keeps the limits that WebGPU promises everywhere. Defaults to `'auto'`: the adapter's. */
  limits?: 'auto' | 'default';
  /** Which GPU to use on a machine that has two. Defaults to `'high-performance'`. */
  powerPreference?: 'high-performance' | 'low-power';
  /** Where `weft.wasm` is, if not beside the package's scripts. A page loads it once. */
  wasmUrl?: string | URL;
}

const arange = opMethod('arange', RUNTIME_OPS.arange);

/** A GPU device with its tensors and caches. */
export class Runtime {
  /** The device, to share with other WebGPU code. */
  readonly device: GPUDevice;
  /** The adapter, and the features and limits in use. */
  readonly info: RuntimeInfo;

  /** @internal */
  constructor(session: Session) {
    if (!(session instanceof Session)) throw invalid('Runtime cannot be constructed; use createRuntime()');
    this.device = session.device();
    this.info = describeDevice(this.device, session.features());
    new Context(this, session, (handle) => new Tensor(handle));
  }

  /** A tensor with a copy of a number, nested arrays or a typed array. */
  tensor(data: TensorData, options?: TensorOptions): Tensor;
  tensor(data: TensorData, options?: TensorOptions, ...surplus: unknown[]): Tensor {
    refuseSurplus('tensor', surplus);
    return createTensor(contextOf(this, 'tensor'), data, options);
  }

  /** The vector `start` (or 0), `start + step` (or 1), and so on, up to but not including `end`. `f32` by default. */
  arange(end: number, dtype?: DType | { dtype?: DType }): Tensor;
  arange(start: number, end: number, dtype?: DType | { dtype?: DType }): Tensor;
  arange(start: number, end: number, step: number, dtype?: DType | { dtype?: DType }): Tensor;
  arange(...args: unknown[]): Tensor {
    const last = typeof args.at(-1) === 'number' ? undefined : args.pop();
    const [start, end, step, ...surplus] = args.length > 1 ? args : [0, ...args];
    return arange.call(this, start, end, step, typeof last === 'object' ? last : { dtype: last }, ...surplus) as Tensor;
  }

  /** The pixels of an image, canvas or video frame: `[height, width, 4]`, `f32` from 0 to 1. */
  fromImage(source: ImageSource): Tensor;
  fromImage(source: ImageSource, ...surplus: unknown[]): Tensor {
    refuseSurplus('fromImage', surplus);
    return fromImage(this, contextOf(this, 'fromImage'), source);
  }

  /**
   * Wraps `fn` so that it is traced once for each signature of shapes and types, and then replayed. A call submits
   * its work. Captured tensors are live references; writes to them and to arguments happen at every call.
   */
  compile<Args extends unknown[] = Tensor[], Result = unknown>(
    fn: (...args: Args) => Result,
    options?: CompileOptions,
  ): Compiled<Args, Result>;
  compile<Args extends unknown[] = Tensor[], Result = unknown>(
    fn: (...args: Args) => Result,
    options?: CompileOptions,
    ...surplus: unknown[]
  ): Compiled<Args, Result> {
    refuseSurplus('compile', surplus);
    return compile(contextOf(this, 'compile'), fn, options);
  }

  /** Runs a synchronous `fn`, and disposes the tensors that it made and did not return. */
  scope<Result>(fn: () => Result): Result;
  scope<Result>(fn: () => Result, ...surplus: unknown[]): Result {
    refuseSurplus('scope', surplus);
    assertSynchronous(fn, 'scope');
    return runInScope(contextOf(this, 'scope'), () => rejectPromise(fn(), 'scope'));
  }

  /** Memory in use, and counts of work done. Works after `dispose()` too. */
  stats(): Stats;
  stats(...surplus: unknown[]): Stats {
    refuseSurplus('stats', surplus);
    const { session } = findContext(this) ?? contextOf(this, 'stats');
    return { ...session.stats(), heapBytes: Session.heapBytes() };
  }

  /** GPU time for each dispatch that `fn` submits, or that the tensors it returns need. Needs `timestamp-query`. */
  profile(fn: () => unknown): Promise<DispatchTime[]>;
  async profile(fn: () => unknown, ...surplus: unknown[]): Promise<DispatchTime[]> {
    refuseSurplus('profile', surplus);
    const context = contextOf(this, 'profile');
    callback()(fn, 'profile: fn');
    context.assertNotTracing('profile');
    context.session.startProfile();
    try {
      await Promise.all(Array.from(tensorsIn(await fn()), (tensor) => tensor.ready()));
    } catch (error) {
      await context.session.finishProfile().catch(() => {});
      throw error;
    }
    return context.session.finishProfile();
  }

  /** The plan that would compute these tensors, without running it: kernels, fused ops, bindings and WGSL. */
  explain(...tensors: Tensor[]): PlanSummary {
    const context = contextOf(this, 'explain');
    const ids = tensors.map((tensor, index) => handleOf(tensor, 'explain', `tensors[${index}]`, context).id);
    return context.session.explain(Uint32Array.from(ids));
  }

  /**
   * Whether this device can run an op on operands of these shapes and types, with nothing allocated. `settings` holds
   * the op's other arguments and options by name. An unknown op gives `false`; a call that is wrong anywhere throws.
   */
  supports(op: string, operands?: readonly (OperandType | undefined)[], settings?: object): boolean;
  supports(
    op: string,
    operands?: readonly (OperandType | undefined)[],
    settings?: object,
    ...surplus: unknown[]
  ): boolean {
    refuseSurplus('supports', surplus);
    return supports(contextOf(this, 'supports'), op, operands, settings);
  }

  /** Frees every tensor, and the device once pending reads have finished. Safe twice, and at any time. */
  dispose(): void {
    findContext(this)?.dispose();
  }

  /** @internal */
  [disposeSymbol](): void {
    this.dispose();
  }
}

export interface Runtime extends Disposable, RuntimeOps {}

defineOps(Runtime, RUNTIME_OPS);

/** Opens a GPU. Rejects with `no-webgpu` where there is none. */
export function createRuntime(options?: RuntimeOptions): Promise<Runtime>;
export async function createRuntime(options?: RuntimeOptions, ...surplus: unknown[]): Promise<Runtime> {
  refuseSurplus('createRuntime', surplus);
  const { features, limits, powerPreference, wasmUrl } = checkOptions('createRuntime', options, {
    features: oneOf('auto', 'none'),
    limits: oneOf('auto', 'default'),
    powerPreference: oneOf('high-performance', 'low-power'),
    wasmUrl: check<string | URL>('a URL', (value) => typeof value === 'string' || value instanceof URL),
  });
  // Before the download, which would be wasted.
  if (!globalThis.navigator?.gpu) {
    const remedy = 'WebGPU needs a browser that has it, and a page served over HTTPS or from localhost';
    throw new WeftError('no-webgpu', `createRuntime: navigator.gpu is missing; ${remedy}`);
  }
  await loadWasm(wasmUrl);
  return new Runtime(await Session.open(features !== 'none', limits !== 'default', powerPreference === 'low-power'));
}
