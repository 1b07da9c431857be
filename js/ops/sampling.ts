// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Ints } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Drawing. All but `sample` follow `manualSeed`. */
export interface SamplingOps {
  /**
   * Zeroes each value with probability `p`, and divides the rest by `1 - p`.
   * @param p Defaults to `0.5`.
   */
  dropout(
    this: Tensor,
    p?: number,
    options?: {
      /** Defaults to `true`. */
      training?: boolean;
    },
  ): Tensor<Floats>;
  dropout(
    this: Tensor,
    options?: { p?: number } & {
      /** Defaults to `true`. */
      training?: boolean;
    },
  ): Tensor<Floats>;

  /** 1 with each of these probabilities, and else 0. */
  bernoulli(this: Tensor): Tensor<Floats>;

  /**
   * `i32` indices drawn from each row of weights, which need not add up to 1.
   * @param numSamples Defaults to `1`.
   */
  multinomial(
    this: Tensor,
    numSamples?: number,
    options?: {
      replacement?: boolean;
    },
  ): Tensor<Ints>;
  multinomial(
    this: Tensor,
    options?: { numSamples?: number } & {
      replacement?: boolean;
    },
  ): Tensor<Ints>;

  /**
   * One `i32` index drawn from each row of logits. The last axis of the result has size 1.
   *
   * `settings` holds the temperature (0 is greedy), top-k (0 is off), top-p and min-p, which apply in that order
   * and keep all ties. `step` holds a seed and a counter, which decide the draw. Both are tensors so that one plan
   * serves every setting. NaN and `-inf` are never drawn; a row of nothing else gives 0.
   * Either may have a row for each row of logits. A row with a step of its own draws what it would draw alone.
   */
  sample(this: Tensor, settings: Tensor, step: Tensor): Tensor<Ints>;
}
