// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** More functions. */
export interface SpecialOps {
  /** 2 to the power of `x`. */
  exp2(this: Tensor): Tensor<Floats>;

  /** The logarithm to base 2. */
  log2(this: Tensor): Tensor<Floats>;

  /** The logarithm to base 10. */
  log10(this: Tensor): Tensor<Floats>;

  /** `log(x / (1 - x))`, the inverse of `sigmoid`. */
  logit(this: Tensor): Tensor<Floats>;

  /** `1 - erf(x)`. */
  erfc(this: Tensor): Tensor<Floats>;

  /** `log(exp(x) + exp(other))`, with no overflow on the way. */
  logAddExp(this: Tensor, other: Tensor | number | bigint): Tensor<Floats>;

  /** Another name for `logAddExp`. */
  logaddexp: Tensor['logAddExp'];

  /** `sqrt(x² + other²)`, with no overflow on the way. */
  hypot(this: Tensor, other: Tensor | number | bigint): Tensor<Floats>;

  /** `x * log(other)`, and 0 where `x` is. */
  xlogy(this: Tensor, other: Tensor | number | bigint): Tensor<Floats>;

  /** The size of `x` with the sign of `other`. */
  copySign(this: Tensor, other: Tensor | number | bigint): Tensor<Floats>;

  /** Another name for `copySign`. */
  copysign: Tensor['copySign'];

  /** Replaces NaN and the infinities, which by default become the largest finite values of the type. */
  nanToNum<V extends ArrayBufferView>(
    this: Tensor<V>,
    options?: {
      /** Defaults to `0`. */
      nan?: number;
      posinf?: number;
      neginf?: number;
    },
  ): Tensor<V>;
}
