// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { Axes, PadOptions, SliceScatterOptions } from './types.js';

/** Rearranging. Each of these gives a copy. */
export interface ArrangeOps {
  /** Pads the last axes. `padding` is pairs of (before, after), from the last axis backwards; a negative size crops. */
  pad(this: Tensor, padding: readonly number[], options?: PadOptions): Tensor;

  /** Tiles the tensor. `repeats` has a count for each axis, after any for new leading axes. */
  repeat(this: Tensor, repeats: readonly number[]): Tensor;

  /** Moves each of `axes` towards its end by its shift, wrapping round. With no axes, one shift rolls all values. */
  roll(this: Tensor, shifts: Axes, axes?: Axes): Tensor;

  /** Reverses some axes, or all if none is named. */
  flip(this: Tensor, axes?: Axes): Tensor;

  /**
   * Keeps each matrix on and below a diagonal, which counts up from the main one, and puts `fill` elsewhere.
   * @param diagonal Defaults to `0`.
   */
  tril(
    this: Tensor,
    diagonal?: number,
    options?: {
      /** Defaults to `0`. */
      fill?: number;
    },
  ): Tensor;

  /**
   * Keeps each matrix on and above a diagonal, which counts up from the main one, and puts `fill` elsewhere.
   * @param diagonal Defaults to `0`.
   */
  triu(
    this: Tensor,
    diagonal?: number,
    options?: {
      /** Defaults to `0`. */
      fill?: number;
    },
  ): Tensor;

  /** Turns each row of the last axis into the diagonal of a matrix. */
  diagEmbed(this: Tensor): Tensor;

  /** A copy in which `source` takes the place of some slices. */
  sliceScatter(this: Tensor, source: Tensor, options?: SliceScatterOptions): Tensor;
}
