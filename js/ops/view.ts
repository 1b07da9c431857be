import { op, opInPlace } from '../call.js';
import type { DType, Shape } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Views, which share storage with their base, and copies. */
export class ViewOps {
  /** The same values in another shape, where one length may be -1. A view if the layout allows. */
  reshape(this: Tensor, shape: Shape): Tensor {
    return op(this, 'reshape', {}, { shape });
  }

  /** A view with two axes swapped. */
  transpose(this: Tensor, a: number, b: number): Tensor {
    return op(this, 'transpose', {}, { a, b });
  }

  /** A view with the axes in this order. */
  permute(this: Tensor, axes: readonly number[]): Tensor {
    return op(this, 'permute', {}, { axes });
  }

  /** A view of every `step`th index from `start` up to, but not including, `end`. */
  slice(this: Tensor, axis: number, start: number, end: number, step?: number): Tensor {
    return op(this, 'slice', {}, { axis, start, end, step });
  }

  /** A view that repeats axes of length 1, as broadcasting does. */
  expand(this: Tensor, shape: Shape): Tensor {
    return op(this, 'expand', {}, { shape });
  }

  /** A copy that is converted, quantised or dequantised to `dtype`. */
  cast(this: Tensor, dtype: DType): Tensor {
    return op(this, 'cast', {}, { dtype });
  }

  /** A copy with storage of its own. */
  clone(this: Tensor): Tensor {
    return op(this, 'clone');
  }

  /** Writes `source`, broadcast and converted, into this tensor, and gives this tensor. */
  copyFrom(this: Tensor, source: Tensor | number): Tensor {
    return opInPlace(this, 'copyFrom', { source });
  }
}
