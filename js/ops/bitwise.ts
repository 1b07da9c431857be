// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';

/** Bits. These take integers, or `bool`. */
export interface BitwiseOps {
  /** The bits that both have. */
  bitwiseAnd(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** The bits that either has. */
  bitwiseOr(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** The bits that exactly one has. */
  bitwiseXor(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Moves the bits up. A count that is negative or too large leaves none. */
  bitwiseLeftShift(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Moves the bits down, and keeps the sign. A count that is negative or too large leaves only that. */
  bitwiseRightShift(this: Tensor, other: Tensor | number | bigint): Tensor;

  /** Inverts each bit. */
  bitwiseNot<V extends ArrayBufferView>(this: Tensor<V>): Tensor<V>;
}
