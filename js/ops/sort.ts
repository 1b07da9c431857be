// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { Sorted } from './types.js';

/** Order. Equal values keep theirs, and NaN is the largest value. */
export interface SortOps {
  /**
   * The `i32` index of the largest value along an axis: the first of equal ones, or the first NaN.
   * @param axis Defaults to `-1`.
   */
  argmax(this: Tensor, axis?: number): Tensor;

  /**
   * The `i32` index of the smallest value along an axis: the first of equal ones, or the first NaN.
   * @param axis Defaults to `-1`.
   */
  argmin(this: Tensor, axis?: number): Tensor;

  /** The `i32` indices that sort each row of the last axis. */
  argsort(
    this: Tensor,
    options?: {
      descending?: boolean;
    },
  ): Tensor;

  /** Sorts each row of the last axis. */
  sort(
    this: Tensor,
    options?: {
      descending?: boolean;
    },
  ): Sorted;

  /** The `k` largest values of each row of the last axis, largest first. */
  topK(this: Tensor, k: number): Sorted;

  /**
   * One `i32` index drawn from each row of logits. The last axis of the result has size 1.
   *
   * `settings` holds the temperature (0 is greedy), top-k (0 is off), top-p and min-p, which apply in that order
   * and keep all ties. `step` holds a seed and a counter, which decide the draw. Both are tensors so that one plan
   * serves every setting. NaN and `-inf` are never drawn; a row of nothing else gives 0.
   * Either may have a row for each row of logits. A row with a step of its own draws what it would draw alone.
   */
  sample(this: Tensor, settings: Tensor, step: Tensor): Tensor;
}
