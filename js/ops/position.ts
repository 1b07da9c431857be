// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { RopeOptions } from './types.js';

/** Position encodings. */
export interface PositionOps {
  /**
   * Rotary position encoding: rotates pairs of columns by angles that grow with the position.
   *
   * `positions` broadcasts over all axes but the last: `[tokens]` for `[batch, heads, tokens, headSize]`, and
   * `[tokens, 1]` for `[tokens, heads, headSize]`.
   */
  rope(this: Tensor, positions: Tensor, options?: RopeOptions): Tensor<Floats>;

  /** A diffusion model's embedding of time steps, on a new last axis: cosines, then sines, of falling frequencies. */
  timestepEmbedding(
    this: Tensor,
    size: number,
    options?: {
      /** Defaults to `10000`. */
      maxPeriod?: number;
    },
  ): Tensor<Floats>;
  timestepEmbedding(
    this: Tensor,
    options: { size: number } & {
      /** Defaults to `10000`. */
      maxPeriod?: number;
    },
  ): Tensor<Floats>;
}
