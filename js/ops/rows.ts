import { op, opInPlace } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Reading and writing by `i32` or `i64` indices. */
export class RowOps {
  /** These rows (axis -2) of a table of any type, as `f32`. */
  getRows(this: Tensor, indices: Tensor): Tensor {
    return op(this, 'getRows', { indices });
  }

  /** Writes rows in place, converting or quantising, and gives this tensor. Of duplicate indices the last wins. */
  setRows(this: Tensor, indices: Tensor, values: Tensor): Tensor {
    return opInPlace(this, 'setRows', { indices, values });
  }

  /** Adds the rows of `table` that `indices` names, as a mixture of experts adds its biases. */
  addRows(this: Tensor, table: Tensor, indices: Tensor): Tensor {
    return op(this, 'addRows', { table, indices });
  }

  /** For axis 1, `result[i][j][k] = this[i][indices[i][j][k]][k]`; likewise for the others. */
  gather(this: Tensor, axis: number, indices: Tensor): Tensor {
    return op(this, 'gather', { indices }, { axis });
  }

  /** The slices of an axis that a vector of indices names. */
  indexSelect(this: Tensor, axis: number, indices: Tensor): Tensor {
    return op(this, 'indexSelect', { indices }, { axis });
  }
}
