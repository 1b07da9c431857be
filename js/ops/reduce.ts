import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Reductions. */
export class ReduceOps {
  /** The sum along an axis, or of all values. */
  sum(this: Tensor, axis?: number): Tensor {
    return op(this, 'sum', {}, { axis });
  }

  /** The mean along an axis, or of all values. */
  mean(this: Tensor, axis?: number): Tensor {
    return op(this, 'mean', {}, { axis });
  }

  /** The largest value along an axis, or of all values. */
  max(this: Tensor, axis?: number): Tensor {
    return op(this, 'max', {}, { axis });
  }

  /** The `i32` index of the largest value along an axis; the first, if several are equal. */
  argmax(this: Tensor, axis = -1): Tensor {
    return op(this, 'argmax', {}, { axis });
  }
}
