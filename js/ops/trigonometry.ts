// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Trigonometry. */
export interface TrigonometryOps {
  /** The sine, accurate at any angle. */
  sin(this: Tensor): Tensor<Floats>;

  /** The cosine, accurate at any angle. */
  cos(this: Tensor): Tensor<Floats>;

  /** The tangent. */
  tan(this: Tensor): Tensor<Floats>;

  /** The inverse sine. */
  asin(this: Tensor): Tensor<Floats>;

  /** The inverse cosine. */
  acos(this: Tensor): Tensor<Floats>;

  /** The inverse tangent. */
  atan(this: Tensor): Tensor<Floats>;

  /** The angle of the point `(other, x)`, from `-π` to `π`. */
  atan2(this: Tensor, other: Tensor | number | bigint): Tensor<Floats>;

  /** The hyperbolic sine. */
  sinh(this: Tensor): Tensor<Floats>;

  /** The hyperbolic cosine. */
  cosh(this: Tensor): Tensor<Floats>;

  /** The inverse hyperbolic sine. */
  asinh(this: Tensor): Tensor<Floats>;

  /** The inverse hyperbolic cosine. */
  acosh(this: Tensor): Tensor<Floats>;

  /** The inverse hyperbolic tangent. */
  atanh(this: Tensor): Tensor<Floats>;

  /** `sin(πx) / πx`, and 1 at 0. */
  sinc(this: Tensor): Tensor<Floats>;

  /** From degrees to radians. */
  deg2rad(this: Tensor): Tensor<Floats>;

  /** From radians to degrees. */
  rad2deg(this: Tensor): Tensor<Floats>;
}
