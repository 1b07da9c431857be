import { op, opInPlace } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Reading and writing rows (axis -2) by `i32` or `i64` indices. */
export class RowOps {
  /** These rows of a table of any type, as `f32`. */
  getRows(this: Tensor, indices: Tensor): Tensor {
    return op(this, 'getRows', { indices });
  }

  /** Writes rows in place, converting or quantising, and gives this tensor. Of duplicate indices the last wins. */
  setRows(this: Tensor, indices: Tensor, values: Tensor): Tensor {
    return opInPlace(this, 'setRows', { indices, values });
  }
}
