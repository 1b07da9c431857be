// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { Axes, ReduceOptions } from './types.js';

/** Reductions. With no axis, they are over all values. */
export interface ReduceOps {
  /** The sum over some axes, or of all values. */
  sum(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor;

  /** The product over some axes, or of all values. */
  prod(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor;

  /** The mean over some axes, or of all values. */
  mean(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor;

  /** The sum of squares about the mean, divided by the count less `correction`. */
  var(
    this: Tensor,
    axis?: Axes,
    options?: ReduceOptions & {
      /** Defaults to `1`. */
      correction?: number;
    },
  ): Tensor;

  /** `log(sum(exp(x)))` over some axes, or of all values, with no overflow on the way. */
  logsumexp(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor;

  /** The largest value over some axes, or of all values; NaN if there is one. */
  max(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor;

  /** The smallest value over some axes, or of all values; NaN if there is one. */
  min(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor;

  /** Whether any value is not zero. */
  any(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor;

  /** Whether no value is zero. */
  all(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor;

  /**
   * The running sums along an axis.
   * @param axis Defaults to `-1`.
   */
  cumsum(this: Tensor, axis?: number): Tensor;
}
