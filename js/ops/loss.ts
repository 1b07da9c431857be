// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { ClassLossOptions } from './types.js';

/** Losses. Classes are on the last axis. */
export interface LossOps {
  /** The cross-entropy of rows of logits. `target` is a class index for each row, or probabilities of the logits' shape. */
  crossEntropy(this: Tensor, target: Tensor, options?: ClassLossOptions): Tensor<Floats>;

  /** `crossEntropy` for rows of log-probabilities. */
  nllLoss(this: Tensor, target: Tensor, options?: ClassLossOptions): Tensor<Floats>;

  /** `(x - target)²`. */
  mseLoss(
    this: Tensor,
    target: Tensor,
    options?: {
      /** Defaults to `'mean'`. */
      reduction?: 'mean' | 'sum' | 'none' | 'batchmean';
    },
  ): Tensor<Floats>;

  /** `abs(x - target)`. */
  l1Loss(
    this: Tensor,
    target: Tensor,
    options?: {
      /** Defaults to `'mean'`. */
      reduction?: 'mean' | 'sum' | 'none' | 'batchmean';
    },
  ): Tensor<Floats>;

  /** Half the squared error up to `delta`, and a straight line from there. */
  huberLoss(
    this: Tensor,
    target: Tensor,
    options?: {
      /** Defaults to `'mean'`. */
      reduction?: 'mean' | 'sum' | 'none' | 'batchmean';
      /** Defaults to `1`. */
      delta?: number;
    },
  ): Tensor<Floats>;

  /** `l1Loss`, rounded off below `beta`. */
  smoothL1Loss(
    this: Tensor,
    target: Tensor,
    options?: {
      /** Defaults to `'mean'`. */
      reduction?: 'mean' | 'sum' | 'none' | 'batchmean';
      /** Defaults to `1`. */
      beta?: number;
    },
  ): Tensor<Floats>;

  /** The cross-entropy of probabilities of yes or no. */
  binaryCrossEntropy(
    this: Tensor,
    target: Tensor,
    options?: {
      /** Defaults to `'mean'`. */
      reduction?: 'mean' | 'sum' | 'none' | 'batchmean';
    },
  ): Tensor<Floats>;

  /** `binaryCrossEntropy` of `sigmoid(x)`, accurate for any logit. */
  binaryCrossEntropyWithLogits(
    this: Tensor,
    target: Tensor,
    options?: {
      /** Defaults to `'mean'`. */
      reduction?: 'mean' | 'sum' | 'none' | 'batchmean';
    },
  ): Tensor<Floats>;

  /** `target * (log(target) - x)`, for log-probabilities `x`. With `'batchmean'` it is the Kullback-Leibler divergence. */
  klDiv(
    this: Tensor,
    target: Tensor,
    options?: {
      /** Defaults to `'mean'`. */
      reduction?: 'mean' | 'sum' | 'none' | 'batchmean';
      logTarget?: boolean;
    },
  ): Tensor<Floats>;
}
