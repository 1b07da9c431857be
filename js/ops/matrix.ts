import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Matrix products. */
export class MatrixOps {
  /** The matrix product over the last two axes; the others broadcast. */
  matmul(this: Tensor, other: Tensor): Tensor {
    return op(this, 'matmul', { other });
  }

  /** `x·wᵀ + bias` as `f32`, with `weight` of shape `[out, in]` in any weight type. */
  linear(this: Tensor, weight: Tensor, bias?: Tensor): Tensor {
    return op(this, 'linear', { weight, bias });
  }
}
