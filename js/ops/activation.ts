// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats, Promoted } from '../dtype.js';
import type { Tensor } from '../tensor.js';
import type { GeluOptions } from './types.js';

/** Activations. Without `up`, a gated one takes `x` and `up` from the halves of the last axis. */
export interface ActivationOps {
  /** `max(x, 0)`. */
  relu<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** `clamp(x, 0, 6)`. */
  relu6<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /**
   * `clamp(x, minVal, maxVal)`.
   * @param minVal Defaults to `-1`.
   * @param maxVal Defaults to `1`.
   */
  hardtanh(this: Tensor, minVal?: number, maxVal?: number): Tensor<Floats>;
  hardtanh(this: Tensor, minVal: number | undefined, options?: { maxVal?: number }): Tensor<Floats>;
  hardtanh(this: Tensor, options?: { minVal?: number; maxVal?: number }): Tensor<Floats>;

  /** 1 where `x > 0`, else 0. */
  step<V extends ArrayBufferView>(this: Tensor<V>): Tensor<Promoted<V>>;

  /** The hyperbolic tangent. */
  tanh(this: Tensor): Tensor<Floats>;

  /** `1 / (1 + exp(-x))`. */
  sigmoid(this: Tensor): Tensor<Floats>;

  /** `x * sigmoid(x)`. */
  silu(this: Tensor): Tensor<Floats>;

  /** `log(1 + exp(x))`. */
  softplus(this: Tensor): Tensor<Floats>;

  /** `log(sigmoid(x))`, accurate where that underflows. */
  logSigmoid(this: Tensor): Tensor<Floats>;

  /** Another name for `logSigmoid`. */
  logsigmoid: Tensor['logSigmoid'];

  /** `x * tanh(softplus(x))`. */
  mish(this: Tensor): Tensor<Floats>;

  /** `x / (1 + abs(x))`. */
  softsign(this: Tensor): Tensor<Floats>;

  /** `clamp(x / 6 + 1 / 2, 0, 1)`. */
  hardsigmoid(this: Tensor): Tensor<Floats>;

  /** `x * hardsigmoid(x)`. */
  hardswish(this: Tensor): Tensor<Floats>;

  /** The Gaussian error linear unit. */
  gelu(this: Tensor, options?: GeluOptions): Tensor<Floats>;

  /** `x` where it is positive, else `alpha * expm1(x)`. */
  elu(
    this: Tensor,
    options?: {
      /** Defaults to `1`. */
      alpha?: number;
    },
  ): Tensor<Floats>;

  /** `elu` with the constants that keep a mean of 0 and a variance of 1. */
  selu(this: Tensor): Tensor<Floats>;

  /** `alpha * elu(x / alpha)`. */
  celu(
    this: Tensor,
    options?: {
      /** Defaults to `1`. */
      alpha?: number;
    },
  ): Tensor<Floats>;

  /** `leakyRelu` with one slope, or one for each channel of `[batch, channels, ...]`. */
  prelu(this: Tensor, weight: Tensor): Tensor<Floats>;

  /** `x` where it is positive, else `x` times the negative slope. */
  leakyRelu(
    this: Tensor,
    options?: {
      /** Defaults to `0.01`. */
      negativeSlope?: number;
    },
  ): Tensor<Floats>;

  /** `beta * x`, plus `alphaP * x²` where `x` is positive, else `alphaN * (expm1(min(x, eps)) - x)`. */
  xielu(
    this: Tensor,
    options?: {
      /** Defaults to `0.8`. */
      alphaN?: number;
      /** Defaults to `0.8`. */
      alphaP?: number;
      /** Defaults to `0.5`. */
      beta?: number;
      /** Defaults to `-1e-6`. */
      eps?: number;
    },
  ): Tensor<Floats>;

  /**
   * The first half of an axis times the sigmoid of the second.
   * @param axis Defaults to `-1`.
   */
  glu(this: Tensor, axis?: number): Tensor<Floats>;
  glu(this: Tensor, options?: { axis?: number }): Tensor<Floats>;

  /** `relu(x) * up`. Like each gated unit, without `up` it takes `x` and `up` from the halves of the last axis. */
  reglu(this: Tensor, up?: Tensor): Tensor<Floats>;

  /** `gelu(x) * up`. */
  geglu(this: Tensor, up?: Tensor, options?: GeluOptions): Tensor<Floats>;
  geglu(this: Tensor, options?: GeluOptions): Tensor<Floats>;

  /** `silu(x) * up`. */
  swiglu(this: Tensor, up?: Tensor): Tensor<Floats>;

  /** The unit of gpt-oss: `g * sigmoid(alpha * g) * (clamp(up, -limit, limit) + 1)` with `g = min(x, limit)`. */
  swigluOai(
    this: Tensor,
    up?: Tensor,
    options?: {
      /** Defaults to `1.702`. */
      alpha?: number;
      /** Defaults to `7`. */
      limit?: number;
    },
  ): Tensor<Floats>;
  swigluOai(
    this: Tensor,
    options?: {
      /** Defaults to `1.702`. */
      alpha?: number;
      /** Defaults to `7`. */
      limit?: number;
    },
  ): Tensor<Floats>;
}
