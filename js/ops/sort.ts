import { op, opMany } from '../call.js';
import type { Tensor } from '../tensor.js';

/** What `sort` and `topK` give. */
export interface Sorted {
  /** In order. */
  values: Tensor;
  /** Each value's place in its row, as `i32`. */
  indices: Tensor;
}

/** Order along an axis. Equal values keep their order, and NaN is the largest value. */
export class SortOps {
  /** The `i32` index of the largest value along an axis; the first, if several are equal. */
  argmax(this: Tensor, axis = -1): Tensor {
    return op(this, 'argmax', {}, { axis });
  }

  /** The `i32` index of the smallest value along an axis; the first, if several are equal, or the first NaN. */
  argmin(this: Tensor, axis = -1): Tensor {
    return op(this, 'argmin', {}, { axis });
  }

  /** The `i32` indices that sort each row of the last axis. */
  argsort(this: Tensor, options?: { descending?: boolean }): Tensor {
    return op(this, 'argsort', {}, options);
  }

  /** Sorts each row of the last axis. */
  sort(this: Tensor, options?: { descending?: boolean }): Sorted {
    const [values, indices] = opMany(this, 'sort', {}, options);
    return { values, indices };
  }

  /** The `k` largest values of each row of the last axis, largest first. */
  topK(this: Tensor, k: number): Sorted {
    const [values, indices] = opMany(this, 'topK', {}, { k });
    return { values, indices };
  }

  /**
   * One `i32` index drawn from each row of logits. `settings` holds the temperature (0 is greedy), top-k (0 is off),
   * top-p and min-p; `step` is `i32` and holds a seed and a counter, which decide the draw.
   */
  sample(this: Tensor, settings: Tensor, step: Tensor): Tensor {
    return op(this, 'sample', { settings, step });
  }
}
