// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { Axes, PadOptions, SliceScatterOptions } from './types.js';

/** Rearranging. Each of these gives a copy. */
export interface ArrangeOps {
  /** Pads the last axes. `padding` is pairs of (before, after), from the last axis backwards; a negative size crops. */
  pad<V extends ArrayBufferView>(this: Tensor<V>, padding: readonly number[], options?: PadOptions): Tensor<V>;
  pad<V extends ArrayBufferView>(this: Tensor<V>, options: PadOptions & { padding: readonly number[] }): Tensor<V>;

  /** Tiles the tensor. `repeats` has a count for each axis, after any for new leading axes. */
  repeat<V extends ArrayBufferView>(this: Tensor<V>, repeats: readonly number[]): Tensor<V>;
  repeat<V extends ArrayBufferView>(this: Tensor<V>, options: { repeats: readonly number[] }): Tensor<V>;

  /** `repeat`, where leading axes that have no count stay as they are. */
  tile<V extends ArrayBufferView>(this: Tensor<V>, repeats: readonly number[]): Tensor<V>;
  tile<V extends ArrayBufferView>(this: Tensor<V>, options: { repeats: readonly number[] }): Tensor<V>;

  /** Moves each of `axes` towards its end by its shift, wrapping round. With no axes, one shift rolls all values. */
  roll<V extends ArrayBufferView>(this: Tensor<V>, shifts: Axes, axes?: Axes): Tensor<V>;
  roll<V extends ArrayBufferView>(this: Tensor<V>, shifts: Axes, options?: { axes?: Axes }): Tensor<V>;
  roll<V extends ArrayBufferView>(this: Tensor<V>, options: { shifts: Axes; axes?: Axes }): Tensor<V>;

  /** Reverses some axes, or all if none is named. */
  flip<V extends ArrayBufferView>(this: Tensor<V>, axes?: Axes): Tensor<V>;
  flip<V extends ArrayBufferView>(this: Tensor<V>, options?: { axes?: Axes }): Tensor<V>;

  /**
   * Turns the plane of two axes by `k` right angles, from the first axis towards the second.
   * @param k Defaults to `1`.
   */
  rot90<V extends ArrayBufferView>(this: Tensor<V>, k?: number, axes?: readonly number[]): Tensor<V>;
  rot90<V extends ArrayBufferView>(
    this: Tensor<V>,
    k: number | undefined,
    options?: { axes?: readonly number[] },
  ): Tensor<V>;
  rot90<V extends ArrayBufferView>(this: Tensor<V>, options?: { k?: number; axes?: readonly number[] }): Tensor<V>;

  /**
   * Keeps each matrix on and below a diagonal, which counts up from the main one, and puts `fill` elsewhere.
   * @param diagonal Defaults to `0`.
   */
  tril<V extends ArrayBufferView>(
    this: Tensor<V>,
    diagonal?: number,
    options?: {
      /** Defaults to `0`. */
      fill?: number;
    },
  ): Tensor<V>;
  tril<V extends ArrayBufferView>(
    this: Tensor<V>,
    options?: { diagonal?: number } & {
      /** Defaults to `0`. */
      fill?: number;
    },
  ): Tensor<V>;

  /**
   * Keeps each matrix on and above a diagonal, which counts up from the main one, and puts `fill` elsewhere.
   * @param diagonal Defaults to `0`.
   */
  triu<V extends ArrayBufferView>(
    this: Tensor<V>,
    diagonal?: number,
    options?: {
      /** Defaults to `0`. */
      fill?: number;
    },
  ): Tensor<V>;
  triu<V extends ArrayBufferView>(
    this: Tensor<V>,
    options?: { diagonal?: number } & {
      /** Defaults to `0`. */
      fill?: number;
    },
  ): Tensor<V>;

  /** Turns each row of the last axis into the diagonal of a matrix. */
  diagEmbed<V extends ArrayBufferView>(this: Tensor<V>): Tensor<V>;

  /**
   * The matrix that has this vector on a diagonal, or that diagonal of this matrix.
   * @param diagonal Defaults to `0`.
   */
  diag<V extends ArrayBufferView>(this: Tensor<V>, diagonal?: number): Tensor<V>;
  diag<V extends ArrayBufferView>(this: Tensor<V>, options?: { diagonal?: number }): Tensor<V>;

  /** A copy in which `source` takes the place of some slices. */
  sliceScatter<V extends ArrayBufferView>(this: Tensor<V>, source: Tensor, options?: SliceScatterOptions): Tensor<V>;
}
