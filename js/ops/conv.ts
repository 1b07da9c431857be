import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** One size for each spatial axis, or one for all. */
export type Sizes = number | readonly number[];

/** How a window slides. */
export interface SlidingOptions {
  /** The step between windows. Defaults to 1, and for pooling to the window's size. */
  stride?: Sizes;
  /** Added at both ends. Defaults to 0. */
  padding?: Sizes;
  /** The step between a window's taps. Defaults to 1. */
  dilation?: Sizes;
}

/** Options of the convolutions. */
export interface ConvOptions extends SlidingOptions {
  /** Into how many independent groups the channels fall: all of them for a depthwise convolution. Defaults to 1. */
  groups?: number;
}

/** Options of the transposed convolutions. */
export interface ConvTransposeOptions extends ConvOptions {
  /** Added to the end of each of the result's spatial axes. */
  outputPadding?: Sizes;
}

/** Options of pooling and `unfold`. */
export interface WindowOptions extends SlidingOptions {
  /** The window's size. */
  kernelSize: Sizes;
}

/** Options of average pooling. */
export interface AvgPoolOptions extends WindowOptions {
  /** Whether padding counts as zeros. Defaults to true. */
  countIncludePad?: boolean;
}

/** Options of `interpolate`. Give either `size` or `scaleFactor`. */
export interface InterpolateOptions {
  /** The new sizes. */
  size?: Sizes;
  /** Multiplies the sizes, which are then rounded down. */
  scaleFactor?: number;
  /** Defaults to `'nearest'`. */
  mode?: 'nearest' | 'linear' | 'bilinear' | 'trilinear' | 'bicubic';
  /** Whether the centres of the corner pixels stay in place, rather than their outer edges. */
  alignCorners?: boolean;
  /** Whether the filter widens when shrinking, so that every pixel counts. */
  antialias?: boolean;
}

/** Windows that slide over the axes after `[batch, channels]`, and resizing those axes. */
export class ConvOps {
  /** Convolves `[batch, in, length]` with a weight of `[out, in / groups, size]`. */
  conv1d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvOptions): Tensor {
    return op(this, 'conv1d', { weight, bias }, options);
  }

  /** Convolves `[batch, in, height, width]` with a weight of `[out, in / groups, height, width]`. */
  conv2d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvOptions): Tensor {
    return op(this, 'conv2d', { weight, bias }, options);
  }

  /** Convolves `[batch, in, depth, height, width]` with a weight of `[out, in / groups, depth, height, width]`. */
  conv3d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvOptions): Tensor {
    return op(this, 'conv3d', { weight, bias }, options);
  }

  /** The transpose of `conv1d`, with a weight of `[in, out / groups, size]`. */
  convTranspose1d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvTransposeOptions): Tensor {
    return op(this, 'convTranspose1d', { weight, bias }, options);
  }

  /** The transpose of `conv2d`, with a weight of `[in, out / groups, height, width]`. */
  convTranspose2d(this: Tensor, weight: Tensor, bias?: Tensor, options?: ConvTransposeOptions): Tensor {
    return op(this, 'convTranspose2d', { weight, bias }, options);
  }

  /** The largest value of each window of `[batch, channels, length]`. */
  maxPool1d(this: Tensor, options: WindowOptions): Tensor {
    return op(this, 'maxPool1d', {}, options);
  }

  /** The largest value of each window of `[batch, channels, height, width]`. */
  maxPool2d(this: Tensor, options: WindowOptions): Tensor {
    return op(this, 'maxPool2d', {}, options);
  }

  /** The mean of each window of `[batch, channels, length]`. */
  avgPool1d(this: Tensor, options: AvgPoolOptions): Tensor {
    return op(this, 'avgPool1d', {}, options);
  }

  /** The mean of each window of `[batch, channels, height, width]`. */
  avgPool2d(this: Tensor, options: AvgPoolOptions): Tensor {
    return op(this, 'avgPool2d', {}, options);
  }

  /** im2col: each window over one to three axes becomes a column of `[batch, channels * taps, windows]`. */
  unfold(this: Tensor, options: WindowOptions): Tensor {
    return op(this, 'unfold', {}, options);
  }

  /** Resizes the axes after `[batch, channels]`. */
  interpolate(this: Tensor, options: InterpolateOptions): Tensor {
    return op(this, 'interpolate', {}, options);
  }
}
