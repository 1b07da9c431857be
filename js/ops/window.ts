// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { AvgPoolOptions, PoolOptions, WindowOptions } from './types.js';

/** Pooling. */
export interface WindowOps {
  /** The largest value of each window of `[batch, channels, length]`. */
  maxPool1d<V extends ArrayBufferView>(this: Tensor<V>, options: PoolOptions): Tensor<V>;

  /** The largest value of each window of `[batch, channels, height, width]`. */
  maxPool2d<V extends ArrayBufferView>(this: Tensor<V>, options: PoolOptions): Tensor<V>;

  /** The largest value of each window of `[batch, channels, depth, height, width]`. */
  maxPool3d<V extends ArrayBufferView>(this: Tensor<V>, options: PoolOptions): Tensor<V>;

  /** The mean of each window of `[batch, channels, length]`. */
  avgPool1d(this: Tensor, options: AvgPoolOptions): Tensor<Floats>;

  /** The mean of each window of `[batch, channels, height, width]`. */
  avgPool2d(this: Tensor, options: AvgPoolOptions): Tensor<Floats>;

  /** The mean of each window of `[batch, channels, depth, height, width]`. */
  avgPool3d(this: Tensor, options: AvgPoolOptions): Tensor<Floats>;

  /** im2col: each window over one to three spatial axes becomes a column of `[batch, channels * taps, windows]`. */
  unfold<V extends ArrayBufferView>(this: Tensor<V>, options: WindowOptions): Tensor<V>;

  /** col2im: adds the columns that `unfold` gives back into a picture of `outputSize`. */
  fold<V extends ArrayBufferView>(
    this: Tensor<V>,
    outputSize: readonly number[],
    options: WindowOptions,
  ): Tensor<Promoted<V>>;
  fold<V extends ArrayBufferView>(
    this: Tensor<V>,
    options: WindowOptions & { outputSize: readonly number[] },
  ): Tensor<Promoted<V>>;
}
