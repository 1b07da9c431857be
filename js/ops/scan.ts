// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { Sorted } from './types.js';

/** Scans. */
export interface ScanOps {
  /**
   * The running sums along an axis.
   * @param axis Defaults to `-1`.
   */
  cumsum<V extends ArrayBufferView>(this: Tensor<V>, axis?: number): Tensor<Promoted<V>>;
  cumsum<V extends ArrayBufferView>(this: Tensor<V>, options?: { axis?: number }): Tensor<Promoted<V>>;

  /**
   * The running products along an axis.
   * @param axis Defaults to `-1`.
   */
  cumprod<V extends ArrayBufferView>(this: Tensor<V>, axis?: number): Tensor<Promoted<V>>;
  cumprod<V extends ArrayBufferView>(this: Tensor<V>, options?: { axis?: number }): Tensor<Promoted<V>>;

  /**
   * The largest value so far along an axis, and the last place that had it.
   * @param axis Defaults to `-1`.
   */
  cummax<V extends ArrayBufferView>(this: Tensor<V>, axis?: number): Sorted<V>;
  cummax<V extends ArrayBufferView>(this: Tensor<V>, options?: { axis?: number }): Sorted<V>;

  /**
   * The smallest value so far along an axis, and the last place that had it.
   * @param axis Defaults to `-1`.
   */
  cummin<V extends ArrayBufferView>(this: Tensor<V>, axis?: number): Sorted<V>;
  cummin<V extends ArrayBufferView>(this: Tensor<V>, options?: { axis?: number }): Sorted<V>;

  /**
   * The running `logSumExp` along an axis.
   * @param axis Defaults to `-1`.
   */
  logCumSumExp(this: Tensor, axis?: number): Tensor<Floats>;
  logCumSumExp(this: Tensor, options?: { axis?: number }): Tensor<Floats>;

  /** Another name for `logCumSumExp`. */
  logcumsumexp: Tensor['logCumSumExp'];

  /**
   * Each value less the one before it along an axis, `n` times over.
   * @param n Defaults to `1`.
   * @param axis Defaults to `-1`.
   */
  diff<V extends ArrayBufferView>(this: Tensor<V>, n?: number, axis?: number): Tensor<Promoted<V>>;
  diff<V extends ArrayBufferView>(
    this: Tensor<V>,
    n: number | undefined,
    options?: { axis?: number },
  ): Tensor<Promoted<V>>;
  diff<V extends ArrayBufferView>(this: Tensor<V>, options?: { n?: number; axis?: number }): Tensor<Promoted<V>>;
}
