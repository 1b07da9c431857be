import { mixIn } from './call.js';
import { invalid } from './check.js';
import { Context, disposeSymbol, type Handle } from './context.js';
import type { DType, Shape, TensorValues } from './dtype.js';
import { attach, detach, handleOf } from './handle.js';
import { ActivationOps } from './ops/activation.js';
import { ArrangeOps } from './ops/arrange.js';
import { AttentionOps } from './ops/attention.js';
import { CompareOps } from './ops/compare.js';
import { ConvOps } from './ops/conv.js';
import { ElementwiseOps } from './ops/elementwise.js';
import { MatrixOps } from './ops/matrix.js';
import { NormOps } from './ops/norm.js';
import { RecurrentOps } from './ops/recurrent.js';
import { ReduceOps } from './ops/reduce.js';
import { RowOps } from './ops/rows.js';
import { SortOps } from './ops/sort.js';
import { ViewOps } from './ops/view.js';
import type { Session } from './wasm/weft.js';

/** Where a tensor's values lie on `rt.device`, in bytes. Fits a bind group entry's `resource`. */
export interface TensorBuffer {
  buffer: GPUBuffer;
  offset: number;
  size: number;
}

/** Starts work that needs values. Inside `compile` it throws at once, as nobody could await a rejection there. */
function evaluate<T>(tensor: Tensor, call: string, start: (session: Session, id: number) => Promise<T>): Promise<T> {
  let handle: Handle;
  try {
    handle = handleOf(tensor, call);
  } catch (error) {
    return Promise.reject(error);
  }
  handle.context.assertNotTracing(`${call}()`);
  return (async () => start(handle.context.session, handle.id))();
}

/** A handle on an array of numbers on the GPU. Ops check shapes at once, and run when a value is needed. */
export class Tensor {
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

  /** The number of values. */
  get size(): number {
    return this.shape.reduce((product, length) => product * length, 1);
  }

  /**
   * The values as they are at this call, flat and row-major; weights come dequantised.
   * `T` is for callers who know the type, as in `indices.read<Int32Array>()`.
   */
  read<T extends ArrayBufferView = TensorValues>(): Promise<NoInfer<T>> {
    return evaluate(this, 'read', async (session, id) => {
      const { buffer } = (await session.read(id, false)) as Uint8Array<ArrayBuffer>;
      const kind = { i32: Int32Array, i64: BigInt64Array, bool: Uint8Array }[this.dtype as string] ?? Float32Array;
      return new kind(buffer) as ArrayBufferView as T;
    });
  }

  /** The raw bytes as they are at this call, in GGUF layout. */
  readBytes(): Promise<Uint8Array<ArrayBuffer>> {
    return evaluate(this, 'readBytes', (session, id) => session.read(id, true) as Promise<Uint8Array<ArrayBuffer>>);
  }

  /** Computes the tensor and reports any error, with no read-back of its values. */
  ready(): Promise<void> {
    return evaluate(this, 'ready', (session, id) => session.ready(id) as Promise<void>);
  }

  /** Submits the tensor's work and says where its contiguous values are. Only read them, and only until `dispose()`. */
  gpuBuffer(): TensorBuffer {
    const { context, id } = handleOf(this, 'gpuBuffer');
    context.assertNotTracing('gpuBuffer()');
    const [buffer, offset, size] = context.session.gpuBuffer(id) as [GPUBuffer, number, number];
    return { buffer, offset, size };
  }

  /** Drops this handle. Views, dependent results and pending reads survive. Safe twice, and at any time. */
  dispose(): void {
    detach(this);
  }

  /** @internal */
  [disposeSymbol](): void {
    detach(this);
  }
}

export interface Tensor
  extends Disposable,
    ActivationOps,
    ArrangeOps,
    AttentionOps,
    CompareOps,
    ConvOps,
    ElementwiseOps,
    MatrixOps,
    NormOps,
    RecurrentOps,
    ReduceOps,
    RowOps,
    SortOps,
    ViewOps {}

mixIn(Tensor, [
  ActivationOps,
  ArrangeOps,
  AttentionOps,
  CompareOps,
  ConvOps,
  ElementwiseOps,
  MatrixOps,
  NormOps,
  RecurrentOps,
  ReduceOps,
  RowOps,
  SortOps,
  ViewOps,
]);
