// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { DType, Floats, Ints, ValuesOf } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Indexing. Indices may be of any integer type. */
export interface IndexingOps {
  /**
   * Rows (axis -2) of a table of any type, as `f32`.
   *
   * For a matrix, the result has the shape of `indices`, then the width. For a table with batch axes, `indices`
   * is `[..., count]` and its leading axes broadcast with the table's.
   */
  getRows(this: Tensor, indices: Tensor): Tensor<Floats>;

  /**
   * Writes rows (axis -2) in place, converting or quantising, and gives this tensor. Of duplicate indices the last wins.
   *
   * `indices` is `[..., count]` and `values` is `[..., count, width]`; both broadcast over the table's batch
   * axes. Finite values too large for an `f16` table saturate.
   */
  setRows<V extends ArrayBufferView>(this: Tensor<V>, indices: Tensor, values: Tensor): Tensor<V>;

  /** Adds the rows of `table` that `indices` names, as a mixture of experts adds its biases. */
  addRows(this: Tensor, table: Tensor, indices: Tensor): Tensor<Floats>;

  /** For axis 1, `result[i][j][k] = x[i][indices[i][j][k]][k]`; likewise for the others. */
  gather<V extends ArrayBufferView>(this: Tensor<V>, axis: number, indices: Tensor): Tensor<V>;

  /** The slices of an axis that a vector of indices names. */
  indexSelect<V extends ArrayBufferView>(this: Tensor<V>, axis: number, indices: Tensor): Tensor<V>;

  /**
   * `gather`, with the other axes of the tensor and the indices broadcast together.
   * @param axis Defaults to `-1`.
   */
  takeAlongDim<V extends ArrayBufferView>(this: Tensor<V>, indices: Tensor, axis?: number): Tensor<V>;
  takeAlongDim<V extends ArrayBufferView>(this: Tensor<V>, indices: Tensor, options?: { axis?: number }): Tensor<V>;

  /** Another name for `takeAlongDim`. */
  takeAlongAxis: Tensor['takeAlongDim'];

  /** The values at some places in row-major order, in the shape of `indices`. */
  take<V extends ArrayBufferView>(this: Tensor<V>, indices: Tensor): Tensor<V>;

  /** The rows of `weight` that these indices name, as `f32`. */
  embedding(this: Tensor, weight: Tensor): Tensor<Floats>;

  /**
   * A new last axis that is 1 at each of these indices, and else 0.
   * @param dtype Defaults to `'i32'`.
   */
  oneHot<D extends DType = 'i32'>(this: Tensor, numClasses: number, dtype?: D): Tensor<ValuesOf<D>>;
  oneHot<D extends DType = 'i32'>(this: Tensor, numClasses: number, options?: { dtype?: D }): Tensor<ValuesOf<D>>;
  oneHot<D extends DType = 'i32'>(this: Tensor, options: { numClasses: number; dtype?: D }): Tensor<ValuesOf<D>>;

  /** Where each value would go into the sorted rows of the last axis. One row serves values of any shape. */
  searchSorted(
    this: Tensor,
    values: Tensor | number | bigint,
    options?: {
      /** Goes after equal values, and not before them. */
      right?: boolean;
    },
  ): Tensor<Ints>;

  /** Another name for `searchSorted`. */
  searchsorted: Tensor['searchSorted'];

  /** The bucket of each value, among those between sorted `boundaries`. */
  bucketize(
    this: Tensor,
    boundaries: Tensor,
    options?: {
      right?: boolean;
    },
  ): Tensor<Ints>;
}
