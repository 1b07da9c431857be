// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { DType, Shape } from '../dtype.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';

/** New tensors. These are methods of the runtime. */
export interface CreationOps {
  /**
   * A tensor of zeros, of any type.
   * @param dtype Defaults to `'f32'`.
   */
  zeros(this: Runtime, shape: Shape, dtype?: DType): Tensor;

  /**
   * A tensor of ones.
   * @param dtype Defaults to `'f32'`.
   */
  ones(this: Runtime, shape: Shape, dtype?: DType): Tensor;

  /**
   * A tensor of one value, which may be infinite or NaN.
   * @param dtype Defaults to `'f32'`.
   */
  full(this: Runtime, shape: Shape, value: number, dtype?: DType): Tensor;

  /**
   * Joins tensors along an axis that they have. Their other sizes must be equal.
   * @param axis Defaults to `0`.
   */
  concat(this: Runtime, tensors: readonly Tensor[], axis?: number): Tensor;

  /**
   * Joins tensors of one shape along a new axis.
   * @param axis Defaults to `0`.
   */
  stack(this: Runtime, tensors: readonly Tensor[], axis?: number): Tensor;
}
