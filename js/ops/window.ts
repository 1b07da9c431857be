// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { AvgPoolOptions, WindowOptions } from './types.js';

/** Pooling. */
export interface WindowOps {
  /** The largest value of each window of `[batch, channels, length]`. */
  maxPool1d(this: Tensor, options: WindowOptions): Tensor;

  /** The largest value of each window of `[batch, channels, height, width]`. */
  maxPool2d(this: Tensor, options: WindowOptions): Tensor;

  /** The mean of each window of `[batch, channels, length]`. */
  avgPool1d(this: Tensor, options: AvgPoolOptions): Tensor;

  /** The mean of each window of `[batch, channels, height, width]`. */
  avgPool2d(this: Tensor, options: AvgPoolOptions): Tensor;

  /** im2col: each window over one to three spatial axes becomes a column of `[batch, channels * taps, windows]`. */
  unfold(this: Tensor, options: WindowOptions): Tensor;
}
