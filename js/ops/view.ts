// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { DType, Shape } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Views and copies. A view shares its storage with its base. */
export interface ViewOps {
  /** The same values in another shape, where one length may be -1. A view if the layout allows. */
  reshape(this: Tensor, shape: Shape): Tensor;

  /** A view with two axes swapped. */
  transpose(this: Tensor, a: number, b: number): Tensor;

  /** A view whose axis `i` is axis `axes[i]` of this tensor. */
  permute(this: Tensor, axes: readonly number[]): Tensor;

  /**
   * A view of every `step`th index of an axis from `start` up to, but not including, `end`. As in Python, negative
   * bounds count from the end, and bounds past the axis are clamped.
   * @param start Defaults to `0`.
   * @param end Defaults to `Infinity`.
   * @param step Defaults to `1`.
   */
  slice(this: Tensor, axis: number, start?: number, end?: number, step?: number): Tensor;

  /** A view that repeats axes of length 1, and adds leading ones, as broadcasting does. */
  expand(this: Tensor, shape: Shape): Tensor;

  /**
   * A copy that is converted, quantised or dequantised. Floats round to nearest even, and become integers by
   * truncation. Integers wrap round.
   */
  cast(this: Tensor, dtype: DType): Tensor;

  /** A dense copy with a storage of its own. */
  clone(this: Tensor): Tensor;

  /** Writes `source`, broadcast and converted, into this tensor, and gives this tensor. */
  copyFrom(this: Tensor, source: Tensor | number | bigint): Tensor;
}
