// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';

/** Comparisons and logic. These give `bool`, or choose by it. */
export interface CompareOps {
  /** Where the values are equal. NaN equals nothing. */
  eq(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Where the values are not equal. */
  ne(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Where `x < other`. */
  lt(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Where `x <= other`. */
  le(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Where `x > other`. */
  gt(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Where `x >= other`. */
  ge(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Where the value is NaN. */
  isNan(this: Tensor): Tensor;

  /** Where the value is zero. */
  logicalNot(this: Tensor): Tensor;

  /** Where neither value is zero. */
  logicalAnd(this: Tensor, other: Tensor): Tensor;

  /** Where either value is not zero. */
  logicalOr(this: Tensor, other: Tensor): Tensor;

  /** This tensor where a `bool` condition holds, and `other` elsewhere. */
  where(this: Tensor, condition: Tensor, other: Tensor | number | bigint): Tensor;

  /** `value` where a `bool` mask holds, and this tensor elsewhere. */
  maskedFill(this: Tensor, mask: Tensor, value: Tensor | number | bigint): Tensor;

  /** Counts the places where two tensors, broadcast together, are equal. The result is an `i64` scalar. */
  countEqual(this: Tensor, other: Tensor | number | bigint): Tensor;
}
