// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Matrices. */
export interface MatrixOps {
  /** The matrix product, with NumPy's rules for vectors and batch axes. Floats are summed in `f32`, and integers exactly. */
  matmul<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor): Tensor<Promoted<V>>;

  /** Another name for `matmul`. */
  mm: Tensor['matmul'];

  /** Another name for `matmul`. */
  bmm: Tensor['matmul'];

  /** Another name for `matmul`. */
  mv: Tensor['matmul'];

  /** `x·wᵀ + bias` as `f32`, with `weight` of shape `[out, in]` in any type. */
  linear(this: Tensor, weight: Tensor, bias?: Tensor): Tensor<Floats>;

  /**
   * A mixture of experts' `linear`. `weight` is `[experts, out, in]`, `ids` is `[..., chosen]`, and the input
   * is `[..., chosen, in]` or `[..., 1, in]`. Gives `[..., chosen, out]`.
   */
  linearExperts(this: Tensor, weight: Tensor, ids: Tensor): Tensor<Floats>;

  /** The outer product of two vectors. */
  outer<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor): Tensor<Promoted<V>>;

  /** The dot product of two vectors. */
  dot<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor): Tensor<Promoted<V>>;

  /**
   * The cross product along an axis of size 3.
   * @param axis Defaults to `-1`.
   */
  cross<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor, axis?: number): Tensor<Promoted<V>>;
  cross<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor, options?: { axis?: number }): Tensor<Promoted<V>>;

  /** The Kronecker product. */
  kron<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor): Tensor<Promoted<V>>;

  /** The sum of each matrix's diagonal. */
  trace<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** Each square matrix to a whole power, which may be negative. */
  matrixPower<V extends ArrayBufferView>(this: Tensor<V>, n: number): Tensor<Promoted<V>>;
  matrixPower<V extends ArrayBufferView>(this: Tensor<V>, options: { n: number }): Tensor<Promoted<V>>;

  /**
   * The `p`-norm of the difference of each row from each row of `other`: `[..., rows, otherRows]`.
   * @param p Defaults to `2`.
   */
  cdist(this: Tensor, other: Tensor, p?: number): Tensor<Floats>;
  cdist(this: Tensor, other: Tensor, options?: { p?: number }): Tensor<Floats>;
}
