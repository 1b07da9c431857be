import { type BufferPlace, fromBuffer } from './buffer.js';
import { defineOps } from './call.js';
import { callback, checkOptions, invalid, mismatch, refuseSurplus } from './check.js';
import { type Compiled, type CompileOptions, compile } from './compile.js';
import { Context, contextOf, disposeSymbol, findContext } from './context.js';
import { createTensor, type DefaultValues, type TensorData, type TensorOptions } from './data.js';
import type { DType, Floats, Shape, ValuesOf } from './dtype.js';
import { type GradientMethods, gradientMethods } from './grad.js';
import { handleOf } from './handle.js';
import { fromImage, type ImageSource } from './image.js';
import type { DispatchTime, PlanSummary, RuntimeInfo, Stats } from './inspect.js';
import { type KernelDefinition, kernel } from './kernel.js';
import { checkBackend, type Opened, openBackend, RUNTIME_OPTIONS, type RuntimeOptions } from './open.js';
import { RUNTIME_OPS, type RuntimeOps } from './ops/index.js';
import { type RuntimeOverloads, runtimeOverloads } from './overloads.js';
import { assertSynchronous, rejectPromise, runInScope, tensorsIn } from './scope.js';
import { type OperandType, supports } from './supports.js';
import { Tensor } from './tensor.js';
import { Session } from './wasm/weft.js';

/** A GPU or the CPU, with its tensors and caches. */
export class Runtime {
  /** The device, to share with other WebGPU code. On the CPU, asking for it is an `unsupported` error. */
  declare readonly device: GPUDevice;
  /** The back end, and the features and limits in use. */
  readonly info: RuntimeInfo;

  /** @internal */
  constructor(opened: Opened) {
    if (!(opened?.session instanceof Session)) throw invalid('Runtime cannot be constructed; use createRuntime()');
    const { session, info, machine } = opened;
    const device = machine ? { get: () => session.device() } : { value: session.device(), enumerable: true };
    Object.defineProperty(this, 'device', device);
    this.info = info;
    new Context(this, session, machine, (handle) => new Tensor(handle));
  }

  /** A tensor with a copy of a number, nested arrays or a typed array. */
  tensor<D extends DType>(data: TensorData, options: TensorOptions & { dtype: D }): Tensor<ValuesOf<D>>;
  tensor<Data extends TensorData>(
    data: Data,
    options?: TensorOptions & { dtype?: undefined },
  ): Tensor<DefaultValues<Data>>;
  tensor(data: TensorData, options?: TensorOptions): Tensor;
  tensor(data: TensorData, options?: TensorOptions, ...surplus: unknown[]): Tensor {
    refuseSurplus('tensor', surplus);
    return createTensor(contextOf(this, 'tensor'), data, options);
  }

  /** Starts the random numbers afresh. A seed gives the same uniform bits on every back end. */
  manualSeed(seed: number | bigint): void;
  manualSeed(seed: number | bigint, ...surplus: unknown[]): void {
    refuseSurplus('manualSeed', surplus);
    if (typeof seed !== 'bigint' && !Number.isSafeInteger(seed))
      throw mismatch('manualSeed: seed', 'a whole number', seed);
    contextOf(this, 'manualSeed').session.manualSeed(BigInt.asUintN(64, BigInt(seed)));
  }

  /** A copy, made on the GPU, of contiguous values in a buffer of `rt.device` that has the usage `COPY_SRC`. */
  fromBuffer<D extends DType = 'f32'>(source: BufferPlace, options: { shape: Shape; dtype?: D }): Tensor<ValuesOf<D>>;
  fromBuffer(source: BufferPlace, options: unknown, ...surplus: unknown[]): Tensor {
    refuseSurplus('fromBuffer', surplus);
    return fromBuffer(contextOf(this, 'fromBuffer'), source, options);
  }

  /** A function of tensors that runs a WGSL shader as one op. */
  kernel(definition: KernelDefinition): (...inputs: Tensor[]) => Tensor;
  kernel(definition: KernelDefinition, ...surplus: unknown[]): (...inputs: Tensor[]) => Tensor {
    refuseSurplus('kernel', surplus);
    return kernel(contextOf(this, 'kernel'), definition);
  }

  /** The pixels of an image, canvas or video frame: `[height, width, 4]`, `f32` from 0 to 1. */
  fromImage(source: ImageSource): Tensor<Floats>;
  fromImage(source: ImageSource, ...surplus: unknown[]): Tensor {
    refuseSurplus('fromImage', surplus);
    return fromImage(contextOf(this, 'fromImage'), source);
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

  /** The time of each dispatch that `fn` submits, or that the tensors it returns need. A GPU needs `timestamp-query`. */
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

export interface Runtime extends Disposable, RuntimeOps, RuntimeOverloads, GradientMethods {}

defineOps(Runtime, RUNTIME_OPS, runtimeOverloads, gradientMethods);

/** Opens a GPU, or the back end that the options name. Rejects with `no-webgpu` where a GPU is wanted and missing. */
export function createRuntime(options?: RuntimeOptions): Promise<Runtime>;
export async function createRuntime(options?: RuntimeOptions, ...surplus: unknown[]): Promise<Runtime> {
  refuseSurplus('createRuntime', surplus);
  const checked = checkOptions('createRuntime', options, RUNTIME_OPTIONS);
  checkBackend('createRuntime', checked);
  return new Runtime(await openBackend(checked));
}
