import { op, optionsOf } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Options of `rope`. */
export interface RopeOptions {
  /** The base of the frequencies. Defaults to 10000. */
  base?: number;
  /** How many leading columns turn. Defaults to all. */
  dims?: number;
  /** Whether pairs are adjacent columns, as in GGUF llama files, rather than one from each half. */
  interleaved?: boolean;
  /** One divisor for each pair's frequency. */
  factors?: readonly number[];
  /** Multiplies the positions: 0.25 stretches the context four times. */
  scale?: number;
  /** Multiplies the turned columns. */
  magnitude?: number;
  /** The context length that the model was trained on. Turns on YaRN, which applies `scale` to slow pairs only. */
  yarnContext?: number;
  /** Pairs that make more turns than this over `yarnContext` are not scaled. Defaults to 32. */
  yarnBetaFast?: number;
  /** Pairs that make fewer turns than this are scaled in full. Defaults to 1. */
  yarnBetaSlow?: number;
}

/** Options of `attention`. */
export interface AttentionOptions {
  /** Hides later keys from each query. The last query lines up with the last key that is filled. */
  causal?: boolean;
  /** An `i32` tensor that says how many keys of a cache are filled. */
  keyLength?: Tensor;
  /** A `bool` mask keeps the scores where it is true; a float mask is added to them. */
  mask?: Tensor;
  /** Multiplies the scores. Defaults to `1 / sqrt(headSize)`. */
  scale?: number;
  /** Bounds the scores to `softcap * tanh(score / softcap)`. */
  softcap?: number;
  /** An `i32` tensor with the position of the first query, if the last query is not at the last filled key. */
  queryStart?: Tensor;
  /** A query sees only keys less than this far from its position. */
  window?: number;
  /** ALiBi's maximum bias, usually 8: each head subtracts its own slope times the distance. */
  alibi?: number;
  /** One score for each head, which joins the softmax and has no value. */
  sinks?: Tensor;
}

/** Position encoding and attention. */
export class AttentionOps {
  /** Rotary position encoding. `positions` is an `i32` tensor with one value for each token. */
  rope(this: Tensor, positions: Tensor, options?: RopeOptions): Tensor {
    return op(this, 'rope', { positions }, options);
  }

  /**
   * Attention of these queries, `[batch, heads, tokens, headSize]`, as `f32`. Keys and values may have fewer heads.
   * The result is laid out token by token, so `transpose(1, 2)` and a `reshape` that joins the heads cost nothing.
   */
  attention(this: Tensor, keys: Tensor, values: Tensor, options?: AttentionOptions): Tensor {
    const { mask, keyLength, queryStart, sinks, ...settings } = optionsOf('attention', options);
    return op(this, 'attention', { keys, values, mask, keyLength, queryStart, sinks }, settings);
  }

  /** A diffusion model's embedding of time steps, on a new last axis: cosines, then sines. `maxPeriod` defaults to 10000. */
  timestepEmbedding(this: Tensor, size: number, options?: { maxPeriod?: number }): Tensor {
    return op(this, 'timestepEmbedding', {}, { size }, options);
  }
}
