// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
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
export interface AvgPoolOptions extends WindowOptions {
  /** Whether padding counts as zeros. Defaults to `true`. */
  countIncludePad?: boolean;
}

/** One axis or several. */
export type Axes = number | readonly number[];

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
  mode?: 'nearest' | 'linear' | 'bilinear' | 'trilinear' | 'bicubic';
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
export interface Scanned {
  /** `[batch, tokens, heads, headSize]`. */
  output: Tensor;
  /** The state after the last token. */
  state: Tensor;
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
  /** Added at both ends. Defaults to 0. */
  padding?: Sizes;
  /** The step between a window's taps. Defaults to 1. */
  dilation?: Sizes;
}

/** Values, and the `i32` columns that they came from. */
export interface Sorted {
  /** In order. */
  values: Tensor;
  /** Each value's place in its row. */
  indices: Tensor;
}

/** Options of pooling and `unfold`. */
export interface WindowOptions extends SlidingOptions {
  /** The window's size. */
  kernelSize: Sizes;
}
