import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** One axis or several. */
export type Axes = number | readonly number[];

/** Options of the reductions. */
export interface ReduceOptions {
  /** Keeps the reduced axes, with size 1. */
  keepdim?: boolean;
}

/** Reductions. With no axis, they are over all values. */
export class ReduceOps {
  /** The sum over some axes, or of all values. */
  sum(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return op(this, 'sum', {}, { axis }, options);
  }

  /** The product over some axes, or of all values. */
  prod(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return op(this, 'prod', {}, { axis }, options);
  }

  /** The mean over some axes, or of all values. */
  mean(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return op(this, 'mean', {}, { axis }, options);
  }

  /** The sum of squares about the mean, divided by the count less `correction`, which defaults to 1. */
  var(this: Tensor, axis?: Axes, options?: ReduceOptions & { correction?: number }): Tensor {
    return op(this, 'var', {}, { axis }, options);
  }

  /** The largest value over some axes, or of all values; NaN if there is one. */
  max(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return op(this, 'max', {}, { axis }, options);
  }

  /** The smallest value over some axes, or of all values; NaN if there is one. */
  min(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return op(this, 'min', {}, { axis }, options);
  }

  /** Whether any value is not zero. */
  any(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return op(this, 'any', {}, { axis }, options);
  }

  /** Whether no value is zero. */
  all(this: Tensor, axis?: Axes, options?: ReduceOptions): Tensor {
    return op(this, 'all', {}, { axis }, options);
  }

  /** The running sums along an axis. */
  cumsum(this: Tensor, axis = -1): Tensor {
    return op(this, 'cumsum', {}, { axis });
  }
}
