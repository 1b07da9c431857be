// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { Qr, SignAndLog } from './types.js';

/** Linear algebra. Leading axes are a batch. */
export interface FactorOps {
  /** The lower triangular `L` for which `L·Lᵀ` is this positive definite matrix, of which one triangle is read. */
  cholesky(
    this: Tensor,
    options?: {
      /** Reads the upper triangle, and gives `Lᵀ`. */
      upper?: boolean;
    },
  ): Tensor<Floats>;

  /** The `x` for which this matrix times `x` is `b`, which is a matrix, or a vector for each matrix. */
  solve(this: Tensor, b: Tensor): Tensor<Floats>;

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
  ): Tensor<Floats>;

  /** The inverse. */
  inverse(this: Tensor): Tensor<Floats>;

  /** Another name for `inverse`. */
  inv: Tensor['inverse'];

  /** The determinant. */
  det(this: Tensor): Tensor<Floats>;

  /** The sign of the determinant, and the logarithm of its size. */
  slogdet(this: Tensor): SignAndLog<Floats>;

  /** Orthonormal columns `Q` and an upper triangular `R`, with LAPACK's signs. */
  qr(
    this: Tensor,
    options?: {
      /** Defaults to `'reduced'`. */
      mode?: 'reduced' | 'complete';
    },
  ): Qr<Floats>;
}
