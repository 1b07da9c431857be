// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { DType, Shape, ValuesOf } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Views and copies. A view shares its storage with its base. */
export interface ViewOps {
  /** The same values in another shape, where one length may be -1. A view if the layout allows. */
  reshape<V extends ArrayBufferView>(this: Tensor<V>, shape: Shape): Tensor<V>;
  reshape<V extends ArrayBufferView>(this: Tensor<V>, options: { shape: Shape }): Tensor<V>;

  /** Another name for `reshape`. */
  view: Tensor['reshape'];

  /** A view with two axes swapped. */
  transpose<V extends ArrayBufferView>(this: Tensor<V>, a: number, b: number): Tensor<V>;
  transpose<V extends ArrayBufferView>(this: Tensor<V>, a: number, options: { b: number }): Tensor<V>;
  transpose<V extends ArrayBufferView>(this: Tensor<V>, options: { a: number; b: number }): Tensor<V>;

  /** Another name for `transpose`. */
  swapAxes: Tensor['transpose'];

  /** A view whose axis `i` is axis `axes[i]` of this tensor. */
  permute<V extends ArrayBufferView>(this: Tensor<V>, axes: readonly number[]): Tensor<V>;
  permute<V extends ArrayBufferView>(this: Tensor<V>, options: { axes: readonly number[] }): Tensor<V>;

  /**
   * A view of every `step`th index of an axis from `start` up to, but not including, `end`. As in Python, negative
   * bounds count from the end, and bounds past the axis are clamped.
   * @param start Defaults to `0`.
   * @param end Defaults to `Infinity`.
   * @param step Defaults to `1`.
   */
  slice<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    start?: number,
    end?: number,
    step?: number,
  ): Tensor<V>;
  slice<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    start: number | undefined,
    end: number | undefined,
    options?: { step?: number },
  ): Tensor<V>;
  slice<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    start: number | undefined,
    options?: { end?: number; step?: number },
  ): Tensor<V>;
  slice<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    options?: { start?: number; end?: number; step?: number },
  ): Tensor<V>;
  slice<V extends ArrayBufferView>(
    this: Tensor<V>,
    options: { axis: number; start?: number; end?: number; step?: number },
  ): Tensor<V>;

  /** A view that repeats axes of length 1, and adds leading ones, as broadcasting does. -1 keeps a size. */
  expand<V extends ArrayBufferView>(this: Tensor<V>, shape: Shape): Tensor<V>;
  expand<V extends ArrayBufferView>(this: Tensor<V>, options: { shape: Shape }): Tensor<V>;

  /** Another name for `expand`. */
  broadcastTo: Tensor['expand'];

  /** `expand` to the shape of another tensor. */
  expandAs<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor): Tensor<V>;

  /**
   * A copy that is converted, quantised or dequantised. Floats round to nearest even, and become integers by
   * truncation. Integers wrap round.
   */
  cast<D extends DType = DType>(this: Tensor, dtype: D): Tensor<ValuesOf<D>>;
  cast<D extends DType = DType>(this: Tensor, options: { dtype: D }): Tensor<ValuesOf<D>>;

  /** Another name for `cast`. */
  to: Tensor['cast'];

  /** A dense copy with a storage of its own. */
  clone<V extends ArrayBufferView>(this: Tensor<V>): Tensor<V>;

  /** This view if its values lie in order, and else a copy in which they do. */
  contiguous<V extends ArrayBufferView>(this: Tensor<V>): Tensor<V>;

  /** A view of the same values, through which no gradient passes. */
  detach<V extends ArrayBufferView>(this: Tensor<V>): Tensor<V>;

  /** Writes `source`, broadcast and converted, into this tensor, and gives this tensor. */
  copyFrom<V extends ArrayBufferView>(this: Tensor<V>, source: Tensor | number | bigint): Tensor<V>;
}
