// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { ConvOptions, ConvTransposeOptions } from './types.js';

/** Convolutions. */
export interface ConvOps {
  /** Convolves `[batch, in, length]` with a weight of `[out, in / groups, size]`. */
  conv1d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvOptions): Tensor;

  /** Convolves `[batch, in, height, width]` with a weight of `[out, in / groups, height, width]`. */
  conv2d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvOptions): Tensor;

  /** Convolves `[batch, in, depth, height, width]` with a weight of `[out, in / groups, depth, height, width]`. */
  conv3d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvOptions): Tensor;

  /** The transpose of `conv1d`, with a weight of `[in, out / groups, size]`. */
  convTranspose1d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvTransposeOptions): Tensor;

  /** The transpose of `conv2d`, with a weight of `[in, out / groups, height, width]`. */
  convTranspose2d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvTransposeOptions): Tensor;

  /** Mamba's convolution of `[batch, channels, time]` with a weight of `[channels, size]`, as `[batch, time, channels]`. */
  ssmConv(this: Tensor, weight: Tensor): Tensor;
}
