// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { Axes, FftOptions } from './types.js';

/** Fourier transforms. A complex tensor has a last axis of 2, and the transform is over the axis before it. */
export interface FourierOps {
  /** The transform of complex values. */
  fft(this: Tensor, options?: FftOptions): Tensor<Floats>;

  /** The inverse of `fft`. */
  ifft(this: Tensor, options?: FftOptions): Tensor<Floats>;

  /** The first `n / 2 + 1` terms of the transform of the real values of the last axis. */
  rfft(this: Tensor, options?: FftOptions): Tensor<Floats>;

  /** The inverse of `rfft`. `n` defaults to the even length that has so many terms. */
  irfft(this: Tensor, options?: FftOptions): Tensor<Floats>;

  /** `fft` over two axes. */
  fft2(
    this: Tensor,
    options?: {
      /** Defaults to `'backward'`. */
      norm?: 'backward' | 'ortho' | 'forward';
    },
  ): Tensor<Floats>;

  /** The inverse of `fft2`. */
  ifft2(
    this: Tensor,
    options?: {
      /** Defaults to `'backward'`. */
      norm?: 'backward' | 'ortho' | 'forward';
    },
  ): Tensor<Floats>;

  /** `rfft` of the last axis, and `fft` of the one before it. */
  rfft2(
    this: Tensor,
    options?: {
      /** Defaults to `'backward'`. */
      norm?: 'backward' | 'ortho' | 'forward';
    },
  ): Tensor<Floats>;

  /** The inverse of `rfft2`, where `n` is the width. */
  irfft2(this: Tensor, options?: FftOptions): Tensor<Floats>;

  /** Rolls some axes so that frequency 0 is in the middle. */
  fftShift<V extends ArrayBufferView>(this: Tensor<V>, axis: Axes): Tensor<V>;
  fftShift<V extends ArrayBufferView>(this: Tensor<V>, options: { axis: Axes }): Tensor<V>;

  /** Another name for `fftShift`. */
  fftshift: Tensor['fftShift'];

  /** The inverse of `fftShift`. */
  ifftShift<V extends ArrayBufferView>(this: Tensor<V>, axis: Axes): Tensor<V>;
  ifftShift<V extends ArrayBufferView>(this: Tensor<V>, options: { axis: Axes }): Tensor<V>;

  /** Another name for `ifftShift`. */
  ifftshift: Tensor['ifftShift'];

  /** The product of complex values. Their sizes are `norm(-1)`. */
  complexMul(this: Tensor, other: Tensor): Tensor<Floats>;
}
