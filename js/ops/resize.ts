// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { InterpolateOptions } from './types.js';

/** Resizing. */
export interface ResizeOps {
  /** Resizes the axes after `[batch, channels]`. */
  interpolate(this: Tensor, options?: InterpolateOptions): Tensor;
}
