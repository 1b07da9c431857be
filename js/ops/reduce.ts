// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Bytes, Floats, Ints, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { Axes, ReduceOptions } from './types.js';

/** Reductions. With no axis, they are over all values. */
export interface ReduceOps {
  /** The sum over some axes, or of all values. */
  sum<V extends ArrayBufferView>(this: Tensor<V>, axis?: Axes, options?: ReduceOptions): Tensor<Promoted<V>>;
  sum<V extends ArrayBufferView>(this: Tensor<V>, options?: ReduceOptions & { axis?: Axes }): Tensor<Promoted<V>>;

  /** The product over some axes, or of all values. */
  prod<V extends ArrayBufferView>(this: Tensor<V>, axis?: Axes, options?: ReduceOptions): Tensor<Promoted<V>>;
  prod<V extends ArrayBufferView>(this: Tensor<V>, options?: ReduceOptions & { axis?: Axes }): Tensor<Promoted<V>>;

  /** The mean over some axes, or of all values. */
  mean(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor<Floats>;
  mean(this: Tensor, options?: ReduceOptions & { axis?: Axes }): Tensor<Floats>;

  /** The sum of squares about the mean, divided by the count less `correction`. */
  var(
    this: Tensor,
    axis?: Axes,
    options?: ReduceOptions & {
      /** Defaults to `1`. */
      correction?: number;
    },
  ): Tensor<Floats>;
  var(
    this: Tensor,
    options?: ReduceOptions & { axis?: Axes } & {
      /** Defaults to `1`. */
      correction?: number;
    },
  ): Tensor<Floats>;

  /** The square root of `var`. */
  std(
    this: Tensor,
    axis?: Axes,
    options?: ReduceOptions & {
      /** Defaults to `1`. */
      correction?: number;
    },
  ): Tensor<Floats>;
  std(
    this: Tensor,
    options?: ReduceOptions & { axis?: Axes } & {
      /** Defaults to `1`. */
      correction?: number;
    },
  ): Tensor<Floats>;

  /** The `p`-norm of the values over some axes, or of all. `p` may be 0 or an infinity. */
  norm(
    this: Tensor,
    axis?: Axes,
    options?: ReduceOptions & {
      /** Defaults to `2`. */
      p?: number;
    },
  ): Tensor<Floats>;
  norm(
    this: Tensor,
    options?: ReduceOptions & { axis?: Axes } & {
      /** Defaults to `2`. */
      p?: number;
    },
  ): Tensor<Floats>;

  /** Another name for `norm`. */
  vectorNorm: Tensor['norm'];

  /** `log(sum(exp(x)))` over some axes, or of all values, with no overflow on the way. */
  logSumExp(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor<Floats>;
  logSumExp(this: Tensor, options?: ReduceOptions & { axis?: Axes }): Tensor<Floats>;

  /** Another name for `logSumExp`. */
  logsumexp: Tensor['logSumExp'];

  /** The largest value over some axes, or of all values; NaN if there is one. */
  max<V extends ArrayBufferView>(this: Tensor<V>, axis?: Axes, options?: ReduceOptions): Tensor<V>;
  max<V extends ArrayBufferView>(this: Tensor<V>, options?: ReduceOptions & { axis?: Axes }): Tensor<V>;

  /** Another name for `max`. */
  amax: Tensor['max'];

  /** The smallest value over some axes, or of all values; NaN if there is one. */
  min<V extends ArrayBufferView>(this: Tensor<V>, axis?: Axes, options?: ReduceOptions): Tensor<V>;
  min<V extends ArrayBufferView>(this: Tensor<V>, options?: ReduceOptions & { axis?: Axes }): Tensor<V>;

  /** Another name for `min`. */
  amin: Tensor['min'];

  /** Whether any value is not zero. */
  any(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor<Bytes>;
  any(this: Tensor, options?: ReduceOptions & { axis?: Axes }): Tensor<Bytes>;

  /** Whether no value is zero. */
  all(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor<Bytes>;
  all(this: Tensor, options?: ReduceOptions & { axis?: Axes }): Tensor<Bytes>;

  /** The `i32` count of the values that are not zero. */
  countNonzero(this: Tensor, axis?: Axes): Tensor<Ints>;
  countNonzero(this: Tensor, options?: { axis?: Axes }): Tensor<Ints>;

  /** The sum of the values that are not NaN. */
  nansum<V extends ArrayBufferView>(this: Tensor<V>, axis?: Axes, options?: ReduceOptions): Tensor<Promoted<V>>;
  nansum<V extends ArrayBufferView>(this: Tensor<V>, options?: ReduceOptions & { axis?: Axes }): Tensor<Promoted<V>>;

  /** The mean of the values that are not NaN. */
  nanmean(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor<Floats>;
  nanmean(this: Tensor, options?: ReduceOptions & { axis?: Axes }): Tensor<Floats>;
}
