import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Matrix products and linear systems. */
export class MatrixOps {
  /** The matrix product over the last two axes; the others broadcast. */
  matmul(this: Tensor, other: Tensor): Tensor {
    return op(this, 'matmul', { other });
  }

  /** `x·wᵀ + bias` as `f32`, with `weight` of shape `[out, in]` in any weight type. */
  linear(this: Tensor, weight: Tensor, bias?: Tensor): Tensor {
    return op(this, 'linear', { weight, bias });
  }

  /**
   * A mixture of experts' `linear`. `weight` is `[experts, out, in]`, `ids` is `[..., chosen]`, and this tensor is
   * `[..., chosen, in]` or `[..., 1, in]`. Gives `[..., chosen, out]`.
   */
  linearExperts(this: Tensor, weight: Tensor, ids: Tensor): Tensor {
    return op(this, 'linearExperts', { weight, ids });
  }

  /** The outer product of two vectors. */
  outer(this: Tensor, other: Tensor): Tensor {
    return op(this, 'outer', { other });
  }

  /**
   * The `x` for which `this·x = b`, reading only the lower triangle, or the `upper` one.
   * With `unitriangular`, the diagonal counts as ones.
   */
  solveTriangular(this: Tensor, b: Tensor, options?: { upper?: boolean; unitriangular?: boolean }): Tensor {
    return op(this, 'solveTriangular', { b }, options);
  }
}
