// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';

/** Indexing. Indices may be of any integer type. */
export interface IndexingOps {
  /**
   * Rows (axis -2) of a table of any type, as `f32`.
   *
   * For a matrix, the result has the shape of `indices`, then the width. For a table with batch axes, `indices`
   * is `[..., count]` and its leading axes broadcast with the table's.
   */
  getRows(this: Tensor, indices: Tensor): Tensor;

  /**
   * Writes rows (axis -2) in place, converting or quantising, and gives this tensor. Of duplicate indices the last wins.
   *
   * `indices` is `[..., count]` and `values` is `[..., count, width]`; both broadcast over the table's batch
   * axes. Finite values too large for an `f16` table saturate.
   */
  setRows(this: Tensor, indices: Tensor, values: Tensor): Tensor;

  /** Adds the rows of `table` that `indices` names, as a mixture of experts adds its biases. */
  addRows(this: Tensor, table: Tensor, indices: Tensor): Tensor;

  /** For axis 1, `result[i][j][k] = x[i][indices[i][j][k]][k]`; likewise for the others. */
  gather(this: Tensor, axis: number, indices: Tensor): Tensor;

  /** The slices of an axis that a vector of indices names. */
  indexSelect(this: Tensor, axis: number, indices: Tensor): Tensor;
}
