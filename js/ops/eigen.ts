// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { Eigen, Svd } from './types.js';

/** Eigenvalues and singular values. The sign of each vector is open, as it is in PyTorch. */
export interface EigenOps {
  /** The eigenvalues and eigenvectors of a symmetric matrix, of which one triangle is read. */
  eigh(
    this: Tensor,
    options?: {
      /** Reads the upper triangle, and not the lower. */
      upper?: boolean;
    },
  ): Eigen<Floats>;

  /** The eigenvalues of `eigh`. */
  eigvalsh(
    this: Tensor,
    options?: {
      upper?: boolean;
    },
  ): Tensor<Floats>;

  /** The singular value decomposition. */
  svd(
    this: Tensor,
    options?: {
      /** Whether `U` and `Vh` are square, rather than only as large as `S` needs. Defaults to `true`. */
      fullMatrices?: boolean;
    },
  ): Svd<Floats>;

  /** The singular values, from the largest. */
  svdvals(this: Tensor): Tensor<Floats>;

  /** The pseudo-inverse, which times `b` solves a problem of least squares. */
  pinv(
    this: Tensor,
    options?: {
      /** Singular values below this share of the largest count as 0. Defaults to the rounding error. */
      rtol?: number;
    },
  ): Tensor<Floats>;

  /** Another name for `pinv`. */
  pinverse: Tensor['pinv'];
}
