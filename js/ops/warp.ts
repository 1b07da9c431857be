// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Warping. Places run from -1 to 1, across first. */
export interface WarpOps {
  /** Reads `[batch, channels, height, width]` at each place of a grid of `[batch, rows, columns, 2]`; likewise in 3-D. */
  gridSample(
    this: Tensor,
    grid: Tensor,
    options?: {
      /** Defaults to `'bilinear'`. */
      mode?: 'bilinear' | 'nearest' | 'bicubic';
      /** Defaults to `'zeros'`. */
      paddingMode?: 'zeros' | 'border' | 'reflection';
      /** Whether -1 and 1 are the centres of the corner pixels, rather than their outer edges. */
      alignCorners?: boolean;
    },
  ): Tensor<Floats>;

  /** The grid with which `gridSample` applies these matrices of `[batch, 2, 3]`, for a result of shape `size`; likewise in 3-D. */
  affineGrid(
    this: Tensor,
    size: readonly number[],
    options?: {
      alignCorners?: boolean;
    },
  ): Tensor<Floats>;
  affineGrid(
    this: Tensor,
    options: { size: readonly number[] } & {
      alignCorners?: boolean;
    },
  ): Tensor<Floats>;
}
