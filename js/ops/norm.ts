// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';

/** Softmax and norms. */
export interface NormOps {
  /**
   * `exp(x)`, scaled to sum to 1 along an axis. A row that is all `-inf` gives zeros.
   * @param axis Defaults to `-1`.
   */
  softmax(this: Tensor, axis?: number): Tensor;

  /**
   * The logarithm of the softmax, accurate where that underflows.
   * @param axis Defaults to `-1`.
   */
  logSoftmax(this: Tensor, axis?: number): Tensor;

  /**
   * The mean cross-entropy of rows of logits (the last axis), as an `f32` scalar. `target` is either a class index
   * for each row, or probabilities of the logits' shape.
   */
  crossEntropy(this: Tensor, target: Tensor): Tensor;

  /** Divides each row of the last axis by its root mean square, then multiplies it by `weight`. */
  rmsNorm(
    this: Tensor,
    weight?: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor;

  /** Gives each row of the last axis mean 0 and variance 1, then multiplies it by `weight` and adds `bias`. */
  layerNorm(
    this: Tensor,
    weight?: Tensor,
    bias?: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor;

  /** A layer norm over each group of channels of `[batch, channels, ...]`, with a weight and bias for each channel. */
  groupNorm(
    this: Tensor,
    groups: number,
    weight?: Tensor,
    bias?: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor;

  /**
   * Divides by the Euclidean length along an axis, or by `eps` if that is larger.
   * @param axis Defaults to `-1`.
   */
  normalize(
    this: Tensor,
    axis?: number,
    options?: {
      /** Defaults to `1e-12`. */
      eps?: number;
    },
  ): Tensor;
}
