// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { StftOptions } from './types.js';

/** Spectrograms. */
export interface SpectrogramOps {
  /** The `rfft` of each frame of the last axis, as `[..., frequencies, frames, 2]`. */
  stft(
    this: Tensor,
    options: StftOptions & {
      /** What lies beyond the ends. Defaults to `'reflect'`. */
      padMode?: 'constant' | 'reflect' | 'replicate' | 'circular';
    },
  ): Tensor<Floats>;

  /** The inverse of `stft`. */
  istft(
    this: Tensor,
    options: StftOptions & {
      /** The count of samples, to which the result is cut or padded with zeros. */
      length?: number;
    },
  ): Tensor<Floats>;
}
