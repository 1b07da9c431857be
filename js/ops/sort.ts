// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Ints } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { ReduceOptions, Sorted } from './types.js';

/** Order. Equal values keep theirs, and NaN is the largest value. */
export interface SortOps {
  /**
   * The `i32` index of the largest value along an axis: the first of equal ones, or the first NaN.
   * @param axis Defaults to `-1`.
   */
  argmax(this: Tensor, axis?: number, options?: ReduceOptions): Tensor<Ints>;
  argmax(this: Tensor, options?: ReduceOptions & { axis?: number }): Tensor<Ints>;

  /**
   * The `i32` index of the smallest value along an axis: the first of equal ones, or the first NaN.
   * @param axis Defaults to `-1`.
   */
  argmin(this: Tensor, axis?: number, options?: ReduceOptions): Tensor<Ints>;
  argmin(this: Tensor, options?: ReduceOptions & { axis?: number }): Tensor<Ints>;

  /**
   * The `i32` indices that sort an axis.
   * @param axis Defaults to `-1`.
   */
  argsort(
    this: Tensor,
    axis?: number,
    options?: {
      descending?: boolean;
    },
  ): Tensor<Ints>;
  argsort(
    this: Tensor,
    options?: { axis?: number } & {
      descending?: boolean;
    },
  ): Tensor<Ints>;

  /**
   * Sorts an axis.
   * @param axis Defaults to `-1`.
   */
  sort<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis?: number,
    options?: {
      descending?: boolean;
    },
  ): Sorted<V>;
  sort<V extends ArrayBufferView>(
    this: Tensor<V>,
    options?: { axis?: number } & {
      descending?: boolean;
    },
  ): Sorted<V>;

  /**
   * The `k` largest values along an axis, largest first; or the smallest, smallest first.
   * @param axis Defaults to `-1`.
   */
  topK<V extends ArrayBufferView>(
    this: Tensor<V>,
    k: number,
    axis?: number,
    options?: {
      /** Defaults to `true`. */
      largest?: boolean;
    },
  ): Sorted<V>;
  topK<V extends ArrayBufferView>(
    this: Tensor<V>,
    k: number,
    options?: { axis?: number } & {
      /** Defaults to `true`. */
      largest?: boolean;
    },
  ): Sorted<V>;
  topK<V extends ArrayBufferView>(
    this: Tensor<V>,
    options: { k: number; axis?: number } & {
      /** Defaults to `true`. */
      largest?: boolean;
    },
  ): Sorted<V>;

  /** Another name for `topK`. */
  topk: Tensor['topK'];

  /**
   * The `k`th smallest value along an axis, counted from 1.
   * @param axis Defaults to `-1`.
   */
  kthValue<V extends ArrayBufferView>(this: Tensor<V>, k: number, axis?: number, options?: ReduceOptions): Sorted<V>;
  kthValue<V extends ArrayBufferView>(
    this: Tensor<V>,
    k: number,
    options?: ReduceOptions & { axis?: number },
  ): Sorted<V>;
  kthValue<V extends ArrayBufferView>(
    this: Tensor<V>,
    options: ReduceOptions & { k: number; axis?: number },
  ): Sorted<V>;

  /** Another name for `kthValue`. */
  kthvalue: Tensor['kthValue'];

  /** The value below which a share `q` lies, along an axis or of all, with straight lines between neighbours. */
  quantile(this: Tensor, q: number, axis?: number, options?: ReduceOptions): Tensor<Floats>;
  quantile(this: Tensor, q: number, options?: ReduceOptions & { axis?: number }): Tensor<Floats>;
  quantile(this: Tensor, options: ReduceOptions & { q: number; axis?: number }): Tensor<Floats>;
}
