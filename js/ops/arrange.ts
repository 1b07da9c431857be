import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Options of `pad`. */
export interface PadOptions {
  /** What lies beyond the ends of an axis. Defaults to `'constant'`. */
  mode?: 'constant' | 'reflect' | 'replicate' | 'circular';
  /** The constant. Defaults to 0. */
  value?: number;
}

/** Options of `sliceScatter`. */
export interface SliceScatterOptions {
  /** Defaults to 0. */
  axis?: number;
  /** The first slice to replace. Defaults to 0. */
  start?: number;
  /** Defaults to 1. */
  step?: number;
  /** Adds `source` to the slices. */
  accumulate?: boolean;
}

/** Ops that move values to other places. Each gives a copy. */
export class ArrangeOps {
  /** Pads the last axes. `padding` is pairs of (before, after), from the last axis backwards; a negative size crops. */
  pad(this: Tensor, padding: readonly number[], options?: PadOptions): Tensor {
    return op(this, 'pad', {}, { padding }, options);
  }

  /** Tiles the tensor. `repeats` has a count for each axis, after any for new leading axes. */
  repeat(this: Tensor, repeats: readonly number[]): Tensor {
    return op(this, 'repeat', {}, { repeats });
  }

  /** Moves each axis towards its end by its shift, wrapping round. With no axes, one shift rolls all values. */
  roll(this: Tensor, shifts: number | readonly number[], axes?: number | readonly number[]): Tensor {
    return op(this, 'roll', {}, { shifts, axes });
  }

  /** Reverses some axes, or all. */
  flip(this: Tensor, axes?: number | readonly number[]): Tensor {
    return op(this, 'flip', {}, { axes });
  }

  /** Keeps each matrix on and below a diagonal, which counts up from the main one. The rest becomes `fill`, or 0. */
  tril(this: Tensor, diagonal = 0, options?: { fill?: number }): Tensor {
    return op(this, 'tril', {}, { diagonal }, options);
  }

  /** Keeps each matrix on and above a diagonal, which counts up from the main one. The rest becomes `fill`, or 0. */
  triu(this: Tensor, diagonal = 0, options?: { fill?: number }): Tensor {
    return op(this, 'triu', {}, { diagonal }, options);
  }

  /** Turns each row of the last axis into the diagonal of a matrix. */
  diagEmbed(this: Tensor): Tensor {
    return op(this, 'diagEmbed');
  }

  /** A copy in which `source` takes the place of some slices. */
  sliceScatter(this: Tensor, source: Tensor, options?: SliceScatterOptions): Tensor {
    return op(this, 'sliceScatter', { source }, options);
  }
}
