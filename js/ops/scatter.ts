// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Scattering. Each of these gives a new tensor. On a GPU, floats that meet are added in no fixed order. */
export interface ScatterOps {
  /** For axis 1, `result[i][indices[i][j][k]][k] = source[i][j][k]`; likewise for the others. Of duplicates the last wins. */
  scatter<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    indices: Tensor,
    source: Tensor | number | bigint,
  ): Tensor<V>;

  /** Like `scatter`, but adds. */
  scatterAdd<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    indices: Tensor,
    source: Tensor | number | bigint,
  ): Tensor<V>;

  /**
   * Like `scatter`, but combines the values that meet.
   * @param reduce Defaults to `'sum'`.
   */
  scatterReduce<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    indices: Tensor,
    source: Tensor,
    reduce: 'sum' | 'prod' | 'mean' | 'amax' | 'amin',
    options?: {
      /** Whether this tensor's own value counts, where any other lands. Defaults to `true`. */
      includeSelf?: boolean;
    },
  ): Tensor<V>;
  scatterReduce<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    indices: Tensor,
    source: Tensor,
    options: { reduce: 'sum' | 'prod' | 'mean' | 'amax' | 'amin' } & {
      /** Whether this tensor's own value counts, where any other lands. Defaults to `true`. */
      includeSelf?: boolean;
    },
  ): Tensor<V>;

  /** Adds each slice of `source`, times `alpha`, to the slice of an axis that a vector of indices names. */
  indexAdd<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    indices: Tensor,
    source: Tensor,
    options?: {
      /** Defaults to `1`. */
      alpha?: number;
    },
  ): Tensor<V>;

  /** Puts each slice of `source` at the slice of an axis that a vector of indices names. */
  indexCopy<V extends ArrayBufferView>(this: Tensor<V>, axis: number, indices: Tensor, source: Tensor): Tensor<V>;

  /** Fills the slices of an axis that a vector of indices names. */
  indexFill<V extends ArrayBufferView>(
    this: Tensor<V>,
    axis: number,
    indices: Tensor,
    value: Tensor | number | bigint,
  ): Tensor<V>;

  /**
   * The `f32` count of the values in each of some equal bins from `min` to `max`, which by default are the values' own.
   * @param bins Defaults to `100`.
   * @param min Defaults to `0`.
   * @param max Defaults to `0`.
   */
  histc(this: Tensor, bins?: number, min?: number, max?: number): Tensor<Floats>;
  histc(this: Tensor, bins: number | undefined, min: number | undefined, options?: { max?: number }): Tensor<Floats>;
  histc(this: Tensor, bins: number | undefined, options?: { min?: number; max?: number }): Tensor<Floats>;
  histc(this: Tensor, options?: { bins?: number; min?: number; max?: number }): Tensor<Floats>;
}
