// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { InterpolateOptions, Sizes } from './types.js';

/** Resizing. */
export interface ResizeOps {
  /** Resizes the axes after `[batch, channels]`. */
  interpolate<V extends ArrayBufferView>(this: Tensor<V>, options?: InterpolateOptions): Tensor<Promoted<V>>;

  /** The mean of each cell of a grid of `outputSize` over `[batch, channels, length]`. */
  adaptiveAvgPool1d(this: Tensor, outputSize: Sizes): Tensor<Floats>;
  adaptiveAvgPool1d(this: Tensor, options: { outputSize: Sizes }): Tensor<Floats>;

  /** The mean of each cell of a grid of `outputSize` over `[batch, channels, height, width]`. */
  adaptiveAvgPool2d(this: Tensor, outputSize: Sizes): Tensor<Floats>;
  adaptiveAvgPool2d(this: Tensor, options: { outputSize: Sizes }): Tensor<Floats>;

  /** The largest value of each cell of a grid of `outputSize` over `[batch, channels, length]`. */
  adaptiveMaxPool1d<V extends ArrayBufferView>(this: Tensor<V>, outputSize: Sizes): Tensor<V>;
  adaptiveMaxPool1d<V extends ArrayBufferView>(this: Tensor<V>, options: { outputSize: Sizes }): Tensor<V>;

  /** The largest value of each cell of a grid of `outputSize` over `[batch, channels, height, width]`. */
  adaptiveMaxPool2d<V extends ArrayBufferView>(this: Tensor<V>, outputSize: Sizes): Tensor<V>;
  adaptiveMaxPool2d<V extends ArrayBufferView>(this: Tensor<V>, options: { outputSize: Sizes }): Tensor<V>;
}
