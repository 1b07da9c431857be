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

  /** Joins tensors along an axis that they have. */
  concat(this: Runtime, tensors: readonly Tensor[], axis = 0): Tensor {
    return op(this, 'concat', operandList('concat', tensors), { axis });
  }

  /** Joins tensors along a new axis. */
  stack(this: Runtime, tensors: readonly Tensor[], axis = 0): Tensor {
    return op(this, 'stack', operandList('stack', tensors), { axis });
  }
}
