// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Bytes, Longs, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Comparisons and logic. These give `bool`, or choose by it. */
export interface CompareOps {
  /** Where the values are equal. NaN equals nothing. */
  eq(this: Tensor, other: Tensor | number | bigint): Tensor<Bytes>;

  /** Where the values are not equal. */
  ne(this: Tensor, other: Tensor | number | bigint): Tensor<Bytes>;

  /** Where `x < other`. */
  lt(this: Tensor, other: Tensor | number | bigint): Tensor<Bytes>;

  /** Where `x <= other`. */
  le(this: Tensor, other: Tensor | number | bigint): Tensor<Bytes>;

  /** Where `x > other`. */
  gt(this: Tensor, other: Tensor | number | bigint): Tensor<Bytes>;

  /** Where `x >= other`. */
  ge(this: Tensor, other: Tensor | number | bigint): Tensor<Bytes>;

  /** Where the value is NaN. */
  isNan(this: Tensor): Tensor<Bytes>;

  /** Another name for `isNan`. */
  isnan: Tensor['isNan'];

  /** Where the value is an infinity. */
  isInf(this: Tensor): Tensor<Bytes>;

  /** Another name for `isInf`. */
  isinf: Tensor['isInf'];

  /** Where the value is neither an infinity nor NaN. */
  isFinite(this: Tensor): Tensor<Bytes>;

  /** Another name for `isFinite`. */
  isfinite: Tensor['isFinite'];

  /** Where the values are equal, or finite and within `atol + rtol * abs(other)` of each other. */
  isClose(
    this: Tensor,
    other: Tensor | number | bigint,
    options?: {
      /** Defaults to `1e-5`. */
      rtol?: number;
      /** Defaults to `1e-8`. */
      atol?: number;
    },
  ): Tensor<Bytes>;

  /** Another name for `isClose`. */
  isclose: Tensor['isClose'];

  /** Where the value is zero. */
  logicalNot(this: Tensor): Tensor<Bytes>;

  /** Where neither value is zero. */
  logicalAnd(this: Tensor, other: Tensor): Tensor<Bytes>;

  /** Where either value is not zero. */
  logicalOr(this: Tensor, other: Tensor): Tensor<Bytes>;

  /** Where exactly one value is not zero. */
  logicalXor(this: Tensor, other: Tensor): Tensor<Bytes>;

  /** This tensor where a `bool` condition holds, and `other` elsewhere. */
  where<V extends ArrayBufferView>(
    this: Tensor<V>,
    condition: Tensor,
    other: Tensor | number | bigint,
  ): Tensor<Promoted<V>>;

  /** `value` where a `bool` mask holds, and this tensor elsewhere. */
  maskedFill<V extends ArrayBufferView>(
    this: Tensor<V>,
    mask: Tensor,
    value: Tensor | number | bigint,
  ): Tensor<Promoted<V>>;

  /** Counts the places where two tensors, broadcast together, are equal. The result is an `i64` scalar. */
  countEqual(this: Tensor, other: Tensor | number | bigint): Tensor<Longs>;
}
