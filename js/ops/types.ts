// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Ints, TensorValues } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Options of `attention`. */
export interface AttentionOptions {
  /** Whether a query sees only the keys up to its own position. */
  causal?: boolean;
  /** Broadcast to `[batch, heads, queries, keys]`. A `bool` mask keeps the scores where it is true; a float mask is added. */
  mask?: Tensor;
  /** How many keys of a cache are filled: one integer, or one for each batch. Defaults to all. */
  keyLength?: Tensor;
  /** The position of the first query, likewise. By default the last query is at the last filled key. */
  queryStart?: Tensor;
  /** Multiplies the scores. Defaults to `1 / sqrt(headSize)`. */
  scale?: number;
  /** Bounds the scores by `softcap * tanh(score / softcap)`, before the mask. */
  softcap?: number;
  /** A query sees only keys less than this far from its position. */
  window?: number;
  /** ALiBi's maximum bias, usually 8: each head subtracts its own slope times the distance. */
  alibi?: number;
  /** One score for each head, which joins the softmax and has no value. */
  sinks?: Tensor;
}

/** Options of average pooling. */
export interface AvgPoolOptions extends PoolOptions {
  /** Whether padding counts as zeros. Defaults to `true`. */
  countIncludePad?: boolean;
}

/** One axis or several. */
export type Axes = number | readonly number[];

/** Options of the losses over classes. */
export interface ClassLossOptions {
  /** What becomes of the rows' losses. Defaults to `'mean'`. */
  reduction?: 'mean' | 'sum' | 'none' | 'batchmean';
  /** A row with this target has no loss, and does not count towards the mean. Defaults to `-100`. */
  ignoreIndex?: number;
  /** The share of each target that is spread over all classes. Defaults to `0`. */
  labelSmoothing?: number;
  /** One weight for each class. */
  weight?: Tensor;
}

/** Options of the convolutions. */
export interface ConvOptions extends SlidingOptions {
  /** Into how many independent groups the channels fall: all of them for a depthwise convolution. Defaults to `1`. */
  groups?: number;
}

/** Options of the transposed convolutions. */
export interface ConvTransposeOptions extends ConvOptions {
  /** Added to the end of each of the result's spatial axes. */
  outputPadding?: Sizes;
}

/** The parts of `eigenvectors·diag(eigenvalues)·eigenvectorsᵀ`. */
export interface Eigen<V extends ArrayBufferView = TensorValues> {
  /** From the smallest. */
  eigenvalues: Tensor<V>;
  /** Orthonormal columns. */
  eigenvectors: Tensor<V>;
}

/** Options of the Fourier transforms. */
export interface FftOptions {
  /** The length of the signal, to which the input is cut or padded with zeros. */
  n?: number;
  /** Which direction divides by the length. With `'ortho'` both divide by its root. Defaults to `'backward'`. */
  norm?: 'backward' | 'ortho' | 'forward';
}

/** Options of `gelu` and `geglu`. */
export interface GeluOptions {
  /** `'none'` is the erf form, and `'quick'` is `x * sigmoid(1.702 * x)`. Defaults to `'none'`. */
  approximate?: 'none' | 'tanh' | 'quick';
}

/** Options of `interpolate`. Give either `size` or `scaleFactor`. */
export interface InterpolateOptions {
  /** The new sizes. */
  size?: Sizes;
  /** Multiplies the sizes, which are then rounded down. */
  scaleFactor?: number;
  /** Defaults to `'nearest'`. */
  mode?: 'nearest' | 'linear' | 'bilinear' | 'trilinear' | 'bicubic' | 'lanczos';
  /** Whether the centres of the corner pixels stay in place, rather than their outer edges. */
  alignCorners?: boolean;
  /** Whether the filter widens when shrinking, so that every pixel counts. */
  antialias?: boolean;
}

/** Options of `pad`. */
export interface PadOptions {
  /** What lies beyond the ends of an axis. Defaults to `'constant'`. */
  mode?: 'constant' | 'reflect' | 'replicate' | 'circular';
  /** The constant. Defaults to `0`. */
  value?: number;
}

/** Options of pooling. */
export interface PoolOptions extends WindowOptions {
  /** Keeps a last window that hangs over the end. */
  ceilMode?: boolean;
}

/** The factors of `Q·R`. */
export interface Qr<V extends ArrayBufferView = TensorValues> {
  /** Its columns are orthonormal. */
  Q: Tensor<V>;
  /** Upper triangular. */
  R: Tensor<V>;
}

/** Options of the reductions. */
export interface ReduceOptions {
  /** Keeps the reduced axes, with size 1. */
  keepdim?: boolean;
}

/** Options of `rope`. */
export interface RopeOptions {
  /** The base of the frequencies. Defaults to `10000`. */
  base?: number;
  /** How many leading columns rotate. Defaults to all. */
  dims?: number;
  /** Whether pairs are adjacent columns, as in GGUF llama files, rather than one from each half. */
  interleaved?: boolean;
  /** One divisor for each pair's frequency. */
  factors?: readonly number[];
  /** Multiplies the positions: 0.25 stretches the context four times. Defaults to `1`. */
  scale?: number;
  /** Multiplies the rotated columns. Defaults to `1`. */
  magnitude?: number;
  /** The context length that the model was trained on. Turns on YaRN, which applies `scale` to slow pairs only. */
  yarnContext?: number;
  /** Pairs that make more revolutions than this over `yarnContext` are not scaled. Defaults to 32. */
  yarnBetaFast?: number;
  /** Pairs that make fewer revolutions than this are scaled in full. Defaults to 1. */
  yarnBetaSlow?: number;
}

/** What a recurrent layer gives, both as `f32`. */
export interface Scanned<V extends ArrayBufferView = TensorValues> {
  /** `[batch, tokens, heads, headSize]`. */
  output: Tensor<V>;
  /** The state after the last token. */
  state: Tensor<V>;
}

/** A determinant in parts, which cannot overflow. */
export interface SignAndLog<V extends ArrayBufferView = TensorValues> {
  /** -1, 0 or 1. */
  sign: Tensor<V>;
  /** The logarithm of its size. */
  logabsdet: Tensor<V>;
}

/** One size for each spatial axis, or one for all. */
export type Sizes = number | readonly number[];

/** Options of `sliceScatter`. */
export interface SliceScatterOptions {
  /** Defaults to `0`. */
  axis?: number;
  /** The first slice to replace. Defaults to `0`. */
  start?: number;
  /** Defaults to `1`. */
  step?: number;
  /** Adds `source` to the slices. */
  accumulate?: boolean;
}

/** How a window slides. */
export interface SlidingOptions {
  /** The step between windows. Defaults to 1, and for pooling to the window's size. */
  stride?: Sizes;
  /** Added at both ends. Defaults to 0, as `'valid'` is. For a convolution, `'same'` keeps the input's size. */
  padding?: Sizes | 'same' | 'valid';
  /** The step between a window's taps. Defaults to 1. */
  dilation?: Sizes;
}

/** Values, and the `i32` places that they came from. */
export interface Sorted<V extends ArrayBufferView = TensorValues> {
  /** In order. */
  values: Tensor<V>;
  /** Each value's place along the axis. */
  indices: Tensor<Ints>;
}

/** How a signal is cut into frames. */
export interface StftOptions {
  /** The length of a frame. */
  nFft: number;
  /** The step between frames. Defaults to a quarter of `nFft`. */
  hopLength?: number;
  /** The length of the window, which lies in the middle of its frame. Defaults to that of `window`, or to `nFft`. */
  winLength?: number;
  /** Multiplies each frame. Defaults to ones. */
  window?: Tensor;
  /** Whether frames are centred on multiples of the step, for which both ends are padded. Defaults to `true`. */
  center?: boolean;
  /** Divides by the root of `nFft`. */
  normalized?: boolean;
}

/** The parts of `U·diag(S)·Vh`. */
export interface Svd<V extends ArrayBufferView = TensorValues> {
  /** Orthonormal columns. */
  U: Tensor<V>;
  /** From the largest. */
  S: Tensor<V>;
  /** Orthonormal rows. */
  Vh: Tensor<V>;
}

/** Options of pooling and `unfold`. */
export interface WindowOptions extends SlidingOptions {
  /** The window's size. */
  kernelSize: Sizes;
}
