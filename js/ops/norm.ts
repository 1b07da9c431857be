// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';

/** Softmax and norms. */
export interface NormOps {
  /**
   * `exp(x)`, scaled to sum to 1 along an axis. A row that is all `-inf` gives zeros.
   * @param axis Defaults to `-1`.
   */
  softmax(this: Tensor, axis?: number): Tensor<Floats>;
  softmax(this: Tensor, options?: { axis?: number }): Tensor<Floats>;

  /**
   * The logarithm of the softmax, accurate where that underflows.
   * @param axis Defaults to `-1`.
   */
  logSoftmax(this: Tensor, axis?: number): Tensor<Floats>;
  logSoftmax(this: Tensor, options?: { axis?: number }): Tensor<Floats>;

  /** Divides each row of the last axis by its root mean square, then multiplies it by `weight`. */
  rmsNorm(
    this: Tensor,
    weight?: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  rmsNorm(
    this: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;

  /** Gives each row of the last axis mean 0 and variance 1, then multiplies it by `weight` and adds `bias`. */
  layerNorm(
    this: Tensor,
    weight?: Tensor,
    bias?: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  layerNorm(
    this: Tensor,
    weight: Tensor | undefined,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  layerNorm(
    this: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;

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
  ): Tensor<Floats>;
  groupNorm(
    this: Tensor,
    groups: number,
    weight: Tensor | undefined,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  groupNorm(
    this: Tensor,
    groups: number,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  groupNorm(
    this: Tensor,
    options: { groups: number } & {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;

  /** `groupNorm` with a group for each channel. */
  instanceNorm(
    this: Tensor,
    weight?: Tensor,
    bias?: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  instanceNorm(
    this: Tensor,
    weight: Tensor | undefined,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  instanceNorm(
    this: Tensor,
    options?: {
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;

  /** Normalises each channel of `[batch, channels, ...]` by its running statistics, or in training by the batch's own. */
  batchNorm(
    this: Tensor,
    runningMean?: Tensor,
    runningVar?: Tensor,
    weight?: Tensor,
    bias?: Tensor,
    options?: {
      /** Also updates the running statistics in place, if they are given, even inside `grad`. */
      training?: boolean;
      /** Defaults to `0.1`. */
      momentum?: number;
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  batchNorm(
    this: Tensor,
    runningMean: Tensor | undefined,
    runningVar: Tensor | undefined,
    weight: Tensor | undefined,
    options?: {
      /** Also updates the running statistics in place, if they are given, even inside `grad`. */
      training?: boolean;
      /** Defaults to `0.1`. */
      momentum?: number;
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  batchNorm(
    this: Tensor,
    runningMean: Tensor | undefined,
    runningVar: Tensor | undefined,
    options?: {
      /** Also updates the running statistics in place, if they are given, even inside `grad`. */
      training?: boolean;
      /** Defaults to `0.1`. */
      momentum?: number;
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  batchNorm(
    this: Tensor,
    runningMean: Tensor | undefined,
    options?: {
      /** Also updates the running statistics in place, if they are given, even inside `grad`. */
      training?: boolean;
      /** Defaults to `0.1`. */
      momentum?: number;
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  batchNorm(
    this: Tensor,
    options?: {
      /** Also updates the running statistics in place, if they are given, even inside `grad`. */
      training?: boolean;
      /** Defaults to `0.1`. */
      momentum?: number;
      /** Defaults to `1e-5`. */
      eps?: number;
    },
  ): Tensor<Floats>;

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
  ): Tensor<Floats>;
  normalize(
    this: Tensor,
    options?: { axis?: number } & {
      /** Defaults to `1e-12`. */
      eps?: number;
    },
  ): Tensor<Floats>;

  /**
   * The cosine of the angle between lines along an axis. Lengths count as at least `eps`.
   * @param axis Defaults to `1`.
   */
  cosineSimilarity(
    this: Tensor,
    other: Tensor,
    axis?: number,
    options?: {
      /** Defaults to `1e-8`. */
      eps?: number;
    },
  ): Tensor<Floats>;
  cosineSimilarity(
    this: Tensor,
    other: Tensor,
    options?: { axis?: number } & {
      /** Defaults to `1e-8`. */
      eps?: number;
    },
  ): Tensor<Floats>;
}
