// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { AttentionOptions } from './types.js';

/** Attention. */
export interface AttentionOps {
  /**
   * Attention of these queries over `keys` and `values`, all `[batch, heads, tokens, headSize]`, as `f32`.
   *
   * Keys and values may have fewer heads, and be of any type. A query that sees no key gives zeros.
   * The result is laid out token by token, so `transpose(1, 2)` and a reshape that joins the heads cost nothing.
   */
  attention(this: Tensor, keys: Tensor, values: Tensor, options?: AttentionOptions): Tensor<Floats>;
}
