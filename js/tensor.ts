import { defineOps } from './call.js';
import { type CanvasMethods, canvasMethods } from './canvas.js';
import { describe, invalid, refuseSurplus } from './check.js';
import { Context, disposeSymbol, type Handle } from './context.js';
import { type DType, type Shape, type TensorValues, valuesArray } from './dtype.js';
import { attach, detach, evaluate, handleOf, numberArgument } from './handle.js';
import { TENSOR_OPS, type TensorOps } from './ops/index.js';
import { type TensorOverloads, tensorOverloads } from './overloads.js';
import { type PrintMethods, printMethods } from './print.js';
import { type SelectionMethods, selectionMethods } from './selection.js';

/** Where a tensor's values lie on `rt.device`, in bytes. Fits a bind group entry's `resource`. */
export interface TensorBuffer {
  buffer: GPUBuffer;
  offset: number;
  size: number;
}

/**
 * A handle on an array of numbers on the device. Ops check shapes at once, and run when a value is needed.
 * `V` is the array that `read()` gives, where that is known. It does not limit what a tensor can be assigned to.
 */
export class Tensor<V extends ArrayBufferView = TensorValues> {
  /** The length of each axis, outermost first. */
  readonly shape: Shape;
  /** The type of the values. */
  readonly dtype: DType;

  /** @internal */
  constructor(handle: Handle) {
    if (!(handle?.context instanceof Context)) throw invalid('Tensor cannot be constructed; use rt.tensor()');
    this.shape = Object.freeze([...handle.context.session.shape(handle.id)]);
    this.dtype = handle.context.session.dtype(handle.id);
    attach(this, handle);
  }

  /** The number of axes. */
  get ndim(): number {
    return this.shape.length;
  }

  /** The number of values. */
  get size(): number {
    return this.shape.reduce((product, length) => product * length, 1);
  }

  /**
   * The values as they are at this call, flat and row-major; weights come dequantised.
   * `T` is for callers who know the type where TypeScript does not.
   */
  read<T extends ArrayBufferView = V>(): Promise<NoInfer<T>>;
  read<T extends ArrayBufferView = V>(...surplus: unknown[]): Promise<NoInfer<T>> {
    return evaluate(this, 'read', surplus, async ({ context: { session }, id }) => {
      const { buffer } = (await session.read(id, false)) as Uint8Array<ArrayBuffer>;
      return new (valuesArray(this.dtype))(buffer) as ArrayBufferView as T;
    });
  }

  /** The raw bytes as they are at this call, in GGUF layout. */
  readBytes(): Promise<Uint8Array<ArrayBuffer>>;
  readBytes(...surplus: unknown[]): Promise<Uint8Array<ArrayBuffer>> {
    return evaluate(
      this,
      'readBytes',
      surplus,
      ({ context, id }) => context.session.read(id, true) as Promise<Uint8Array<ArrayBuffer>>,
    );
  }

  /** Computes the tensor and reports any error, with no read-back of its values. */
  ready(): Promise<void>;
  ready(...surplus: unknown[]): Promise<void> {
    return evaluate(this, 'ready', surplus, ({ context, id }) => context.session.ready(id) as Promise<void>);
  }

  /** Submits the tensor's work and says where its contiguous values are. Only read them, and only until `dispose()`. */
  gpuBuffer(): TensorBuffer;
  gpuBuffer(...surplus: unknown[]): TensorBuffer {
    refuseSurplus('gpuBuffer', surplus);
    const { context, id } = handleOf(this, 'gpuBuffer');
    context.assertNotTracing('gpuBuffer()');
    const [buffer, offset, size] = context.session.gpuBuffer(id) as [GPUBuffer, number, number];
    return { buffer, offset, size };
  }

  /** Drops this handle. Views, dependent results and pending reads survive. Safe twice, and at any time. */
  dispose(): void {
    detach(this);
  }

  /**
   * JavaScript asks for this in arithmetic and comparisons, where it would otherwise find NaN or text.
   * @internal
   */
  [Symbol.toPrimitive](hint: string): string {
    const argument = numberArgument(this);
    if (argument) {
      const remedy = 'use tensor ops on it, or list its place in `static` to get the number itself';
      throw invalid(`compile: the number argument ${describe(argument.value)} reaches fn as a tensor; ${remedy}`);
    }
    if (hint === 'number') throw invalid('a tensor cannot be used as a number; use its ops, or await its read()');
    return Object.prototype.toString.call(this);
  }

  /** @internal */
  [disposeSymbol](): void {
    detach(this);
  }
}

// biome-ignore lint/correctness/noUnusedVariables: it must have the parameters of the class
export interface Tensor<V extends ArrayBufferView = TensorValues>
  extends Disposable,
    TensorOps,
    TensorOverloads,
    PrintMethods,
    SelectionMethods,
    CanvasMethods {}

defineOps(Tensor, TENSOR_OPS, tensorOverloads, printMethods, selectionMethods, canvasMethods);
