import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Arithmetic on each value. Two operands broadcast by NumPy's rules. */
export class ElementwiseOps {
  /** `this + other`. Integers wrap round. */
  add(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'add', { other });
  }

  /** `this - other`. */
  sub(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'sub', { other });
  }

  /** `this * other`. */
  mul(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'mul', { other });
  }

  /** `this / other`, which is a float even for integers. */
  div(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'div', { other });
  }

  /** `this` to the power of `other`, as a float. A negative base needs a whole exponent. */
  pow(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'pow', { other });
  }

  /** The quotient rounded down. An integer divided by 0 stays as it is. */
  floorDivide(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'floorDivide', { other });
  }

  /** What `floorDivide` leaves, which has the sign of `other`. */
  remainder(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'remainder', { other });
  }

  /** The smaller of two values, or NaN if either is. */
  minimum(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'minimum', { other });
  }

  /** The larger of two values, or NaN if either is. */
  maximum(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'maximum', { other });
  }

  /** Keeps values between two bounds, of which one may be left out. */
  clamp(this: Tensor, min?: Tensor | number, max?: Tensor | number): Tensor {
    return op(this, 'clamp', { min, max });
  }

  /** The absolute value. */
  abs(this: Tensor): Tensor {
    return op(this, 'abs');
  }

  /** `-x`. */
  neg(this: Tensor): Tensor {
    return op(this, 'neg');
  }

  /** -1, 0 or 1. */
  sign(this: Tensor): Tensor {
    return op(this, 'sign');
  }

  /** `x * x`. */
  square(this: Tensor): Tensor {
    return op(this, 'square');
  }

  /** The square root. */
  sqrt(this: Tensor): Tensor {
    return op(this, 'sqrt');
  }

  /** `1 / sqrt(x)`. */
  rsqrt(this: Tensor): Tensor {
    return op(this, 'rsqrt');
  }

  /** `1 / x`. */
  reciprocal(this: Tensor): Tensor {
    return op(this, 'reciprocal');
  }

  /** `e` to the power of `x`. */
  exp(this: Tensor): Tensor {
    return op(this, 'exp');
  }

  /** `exp(x) - 1`, accurate near 0. */
  expm1(this: Tensor): Tensor {
    return op(this, 'expm1');
  }

  /** The natural logarithm. */
  log(this: Tensor): Tensor {
    return op(this, 'log');
  }

  /** `log(1 + x)`, accurate near 0. */
  log1p(this: Tensor): Tensor {
    return op(this, 'log1p');
  }

  /** The sine, accurate at any angle. */
  sin(this: Tensor): Tensor {
    return op(this, 'sin');
  }

  /** The cosine, accurate at any angle. */
  cos(this: Tensor): Tensor {
    return op(this, 'cos');
  }

  /** The error function. */
  erf(this: Tensor): Tensor {
    return op(this, 'erf');
  }

  /** Rounds down. */
  floor(this: Tensor): Tensor {
    return op(this, 'floor');
  }

  /** Rounds up. */
  ceil(this: Tensor): Tensor {
    return op(this, 'ceil');
  }

  /** Rounds towards zero. */
  trunc(this: Tensor): Tensor {
    return op(this, 'trunc');
  }

  /** Rounds to the nearest whole number. Halves go to the even one, or with `halves: 'away'` away from zero. */
  round(this: Tensor, options?: { halves?: 'even' | 'away' }): Tensor {
    return op(this, 'round', {}, options);
  }
}
