import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Comparisons and logic, which give `bool`, and choosing by a condition. */
export class CompareOps {
  /** Where the values are equal. NaN equals nothing. */
  eq(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'eq', { other });
  }

  /** Where the values are not equal. */
  ne(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'ne', { other });
  }

  /** Where `this < other`. */
  lt(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'lt', { other });
  }

  /** Where `this <= other`. */
  le(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'le', { other });
  }

  /** Where `this > other`. */
  gt(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'gt', { other });
  }

  /** Where `this >= other`. */
  ge(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'ge', { other });
  }

  /** Where the value is NaN. */
  isNan(this: Tensor): Tensor {
    return op(this, 'isNan');
  }

  /** Where the value is zero. */
  logicalNot(this: Tensor): Tensor {
    return op(this, 'logicalNot');
  }

  /** Where neither value is zero. */
  logicalAnd(this: Tensor, other: Tensor): Tensor {
    return op(this, 'logicalAnd', { other });
  }

  /** Where either value is not zero. */
  logicalOr(this: Tensor, other: Tensor): Tensor {
    return op(this, 'logicalOr', { other });
  }

  /** This tensor where a `bool` condition holds, and `other` elsewhere. */
  where(this: Tensor, condition: Tensor, other: Tensor | number): Tensor {
    return op(this, 'where', { condition, other });
  }

  /** `value` where a `bool` mask holds, and this tensor elsewhere. */
  maskedFill(this: Tensor, mask: Tensor, value: Tensor | number): Tensor {
    return op(this, 'maskedFill', { mask, value });
  }

  /** Counts the places where two tensors are equal, as an `i64` scalar. */
  countEqual(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'countEqual', { other });
  }
}
