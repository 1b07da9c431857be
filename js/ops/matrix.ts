// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';

/** Matrices. */
export interface MatrixOps {
  /** The matrix product, with NumPy's rules for vectors and batch axes. Floats are summed in `f32`, and integers exactly. */
  matmul(this: Tensor, other: Tensor): Tensor;

  /** `x·wᵀ + bias` as `f32`, with `weight` of shape `[out, in]` in any type. */
  linear(this: Tensor, weight: Tensor, bias?: Tensor): Tensor;

  /**
   * A mixture of experts' `linear`. `weight` is `[experts, out, in]`, `ids` is `[..., chosen]`, and the input
   * is `[..., chosen, in]` or `[..., 1, in]`. Gives `[..., chosen, out]`.
   */
  linearExperts(this: Tensor, weight: Tensor, ids: Tensor): Tensor;

  /** The outer product of two vectors. */
  outer(this: Tensor, other: Tensor): Tensor;

  /** The `x` for which this matrix times `x` is `b`, reading only one triangle of each matrix. */
  solveTriangular(
    this: Tensor,
    b: Tensor,
    options?: {
      /** Reads the upper triangle, and not the lower. */
      upper?: boolean;
      /** Counts the diagonal as ones. */
      unitriangular?: boolean;
    },
  ): Tensor;
}
