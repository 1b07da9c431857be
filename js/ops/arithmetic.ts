// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';

/** Arithmetic. Two operands broadcast by NumPy's rules. */
export interface ArithmeticOps {
  /** The sum. Integers wrap round. */
  add(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** The difference. */
  sub(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** The product. */
  mul(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** The quotient, which is a float even for integers. */
  div(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** This to the power of `other`, as a float. A negative base needs a whole exponent. */
  pow(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** The quotient rounded down. An integer divided by 0 stays as it is. */
  floorDivide(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** What the quotient leaves when it is rounded down. It has the sign of `other`. */
  remainder(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** The smaller of two values, or NaN if either is. */
  minimum(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** The larger of two values, or NaN if either is. */
  maximum(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Keeps values between two bounds, of which one may be left out. */
  clamp(this: Tensor, min?: Tensor | number | bigint, max?: Tensor | number | bigint): Tensor;

  /** The absolute value. */
  abs(this: Tensor): Tensor;

  /** `-x`. */
  neg(this: Tensor): Tensor;

  /** -1, 0 or 1. */
  sign(this: Tensor): Tensor;

  /** `x * x`. */
  square(this: Tensor): Tensor;

  /** The square root. */
  sqrt(this: Tensor): Tensor;

  /** `1 / sqrt(x)`. */
  rsqrt(this: Tensor): Tensor;

  /** `1 / x`. */
  reciprocal(this: Tensor): Tensor;

  /** `e` to the power of `x`. */
  exp(this: Tensor): Tensor;

  /** `exp(x) - 1`, accurate near 0. */
  expm1(this: Tensor): Tensor;

  /** The natural logarithm. */
  log(this: Tensor): Tensor;

  /** `log(1 + x)`, accurate near 0. */
  log1p(this: Tensor): Tensor;

  /** The sine, accurate at any angle. */
  sin(this: Tensor): Tensor;

  /** The cosine, accurate at any angle. */
  cos(this: Tensor): Tensor;

  /** The error function. */
  erf(this: Tensor): Tensor;

  /** Rounds down. */
  floor(this: Tensor): Tensor;

  /** Rounds up. */
  ceil(this: Tensor): Tensor;

  /** Rounds towards zero. */
  trunc(this: Tensor): Tensor;

  /** Rounds to the nearest whole number. */
  round(
    this: Tensor,
    options?: {
      /** Whether halves go to the even number, as in PyTorch, or away from zero, as in ggml. Defaults to `'even'`. */
      halves?: 'even' | 'away';
    },
  ): Tensor;
}
