import { op, operandList } from '../call.js';
import type { DType, Shape } from '../dtype.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';

/** New tensors. */
export class CreationOps {
  /** A tensor of zeros, of any type. */
  zeros(this: Runtime, shape: Shape, dtype?: DType): Tensor {
    return op(this, 'zeros', {}, { shape, dtype });
  }

  /** A tensor of ones. */
  ones(this: Runtime, shape: Shape, dtype?: DType): Tensor {
    return op(this, 'ones', {}, { shape, dtype });
  }

  /** A tensor with one value everywhere. */
  full(this: Runtime, shape: Shape, value: number, dtype?: DType): Tensor {
    return op(this, 'full', {}, { shape, value, dtype });
  }

  /** The vector `start` (or 0), `start + step` (or 1), and so on, up to but not including `end`. `f32` by default. */
  arange(this: Runtime, end: number, dtype?: DType | { dtype?: DType }): Tensor;
  arange(this: Runtime, start: number, end: number, dtype?: DType | { dtype?: DType }): Tensor;
  arange(this: Runtime, start: number, end: number, step: number, dtype?: DType | { dtype?: DType }): Tensor;
  arange(this: Runtime, ...args: (number | DType | { dtype?: DType } | undefined)[]): Tensor {
    const last = typeof args.at(-1) === 'number' ? undefined : args.pop();
    const [start, end, step] = args.length > 1 ? args : [0, ...args];
    return op(this, 'arange', {}, { start, end, step }, typeof last === 'object' ? last : { dtype: last });
  }

  /** Joins tensors along an axis that they have. */
  concat(this: Runtime, tensors: readonly Tensor[], axis = 0): Tensor {
    return op(this, 'concat', operandList('concat', tensors), { axis });
  }

  /** Joins tensors along a new axis. */
  stack(this: Runtime, tensors: readonly Tensor[], axis = 0): Tensor {
    return op(this, 'stack', operandList('stack', tensors), { axis });
  }
}
