// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { ConvOptions, ConvTransposeOptions } from './types.js';

/** Convolutions. */
export interface ConvOps {
  /** Convolves `[batch, in, length]` with a weight of `[out, in / groups, size]`. */
  conv1d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    bias?: Tensor,
    options?: ConvOptions,
  ): Tensor<Promoted<V>>;
  conv1d<V extends ArrayBufferView>(this: Tensor<V>, weight: Tensor, options?: ConvOptions): Tensor<Promoted<V>>;

  /** Convolves `[batch, in, height, width]` with a weight of `[out, in / groups, height, width]`. */
  conv2d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    bias?: Tensor,
    options?: ConvOptions,
  ): Tensor<Promoted<V>>;
  conv2d<V extends ArrayBufferView>(this: Tensor<V>, weight: Tensor, options?: ConvOptions): Tensor<Promoted<V>>;

  /** Convolves `[batch, in, depth, height, width]` with a weight of `[out, in / groups, depth, height, width]`. */
  conv3d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    bias?: Tensor,
    options?: ConvOptions,
  ): Tensor<Promoted<V>>;
  conv3d<V extends ArrayBufferView>(this: Tensor<V>, weight: Tensor, options?: ConvOptions): Tensor<Promoted<V>>;

  /** The transpose of `conv1d`, with a weight of `[in, out / groups, size]`. */
  convTranspose1d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    bias?: Tensor,
    options?: ConvTransposeOptions,
  ): Tensor<Promoted<V>>;
  convTranspose1d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    options?: ConvTransposeOptions,
  ): Tensor<Promoted<V>>;

  /** The transpose of `conv2d`, with a weight of `[in, out / groups, height, width]`. */
  convTranspose2d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    bias?: Tensor,
    options?: ConvTransposeOptions,
  ): Tensor<Promoted<V>>;
  convTranspose2d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    options?: ConvTransposeOptions,
  ): Tensor<Promoted<V>>;

  /** The transpose of `conv3d`, with a weight of `[in, out / groups, depth, height, width]`. */
  convTranspose3d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    bias?: Tensor,
    options?: ConvTransposeOptions,
  ): Tensor<Promoted<V>>;
  convTranspose3d<V extends ArrayBufferView>(
    this: Tensor<V>,
    weight: Tensor,
    options?: ConvTransposeOptions,
  ): Tensor<Promoted<V>>;

  /** Mamba's convolution of `[batch, channels, time]` with a weight of `[channels, size]`, as `[batch, time, channels]`. */
  ssmConv<V extends ArrayBufferView>(this: Tensor<V>, weight: Tensor): Tensor<Promoted<V>>;
}
