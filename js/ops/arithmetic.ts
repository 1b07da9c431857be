// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Arithmetic. Two operands broadcast by NumPy's rules. */
export interface ArithmeticOps {
  /** The sum. Integers wrap round. */
  add<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor | number | bigint): Tensor<Promoted<V>>;

  /** The difference. */
  sub<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor | number | bigint): Tensor<Promoted<V>>;

  /** The product. */
  mul<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor | number | bigint): Tensor<Promoted<V>>;

  /** The quotient, which is a float even for integers unless it is rounded. */
  div<V extends ArrayBufferView>(
    this: Tensor<V>,
    other: Tensor | number | bigint,
    options?: {
      /** Defaults to `'none'`. */
      roundingMode?: 'none' | 'trunc' | 'floor';
    },
  ): Tensor<Promoted<V>>;

  /** This to the power of `other`, as a float. A negative base needs a whole exponent. */
  pow(this: Tensor, other: Tensor | number | bigint): Tensor<Floats>;

  /** The quotient rounded down. An integer divided by 0 stays as it is. */
  floorDivide<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor | number | bigint): Tensor<Promoted<V>>;

  /** What the quotient leaves when it is rounded down. It has the sign of `other`. */
  remainder<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor | number | bigint): Tensor<Promoted<V>>;

  /** What the quotient leaves when it is rounded towards zero. It has the sign of `x`. */
  fmod<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor | number | bigint): Tensor<Promoted<V>>;

  /** `x + weight * (end - x)`. */
  lerp(this: Tensor, end: Tensor, weight: Tensor | number | bigint): Tensor<Floats>;

  /** The smaller of two values, or NaN if either is. */
  minimum<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor | number | bigint): Tensor<Promoted<V>>;

  /** The larger of two values, or NaN if either is. */
  maximum<V extends ArrayBufferView>(this: Tensor<V>, other: Tensor | number | bigint): Tensor<Promoted<V>>;

  /** Keeps values between two bounds, of which one may be left out. */
  clamp<V extends ArrayBufferView>(
    this: Tensor<V>,
    min?: Tensor | number | bigint,
    max?: Tensor | number | bigint,
  ): Tensor<Promoted<V>>;

  /** Another name for `clamp`. */
  clip: Tensor['clamp'];

  /** The absolute value. */
  abs<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** `-x`. */
  neg<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** -1, 0 or 1. */
  sign<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** `x * x`. */
  square<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** The square root. */
  sqrt(this: Tensor): Tensor<Floats>;

  /** `1 / sqrt(x)`. */
  rsqrt(this: Tensor): Tensor<Floats>;

  /** `1 / x`. */
  reciprocal(this: Tensor): Tensor<Floats>;

  /** `e` to the power of `x`. */
  exp(this: Tensor): Tensor<Floats>;

  /** `exp(x) - 1`, accurate near 0. */
  expm1(this: Tensor): Tensor<Floats>;

  /** The natural logarithm. */
  log(this: Tensor): Tensor<Floats>;

  /** `log(1 + x)`, accurate near 0. */
  log1p(this: Tensor): Tensor<Floats>;

  /** The error function. */
  erf(this: Tensor): Tensor<Floats>;

  /** Rounds down. */
  floor<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** Rounds up. */
  ceil<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** Rounds towards zero. */
  trunc<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** What `trunc` leaves. */
  frac(this: Tensor): Tensor<Floats>;

  /** Rounds to the nearest number with so many decimals. */
  round<V extends ArrayBufferView>(
    this: Tensor<V>,
    options?: {
      /** Whether halves go to the even number, as in PyTorch, or away from zero, as in ggml. Defaults to `'even'`. */
      halves?: 'even' | 'away';
      /** Defaults to `0`. */
      decimals?: number;
    },
  ): Tensor<Promoted<V>>;
}
