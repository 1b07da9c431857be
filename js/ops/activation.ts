// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { GeluOptions } from './types.js';

/** Activations. Without `up`, a gated one takes `x` and `up` from the halves of the last axis. */
export interface ActivationOps {
  /** `max(x, 0)`. */
  relu(this: Tensor): Tensor;

  /** 1 where `x > 0`, else 0. */
  step(this: Tensor): Tensor;

  /** The hyperbolic tangent. */
  tanh(this: Tensor): Tensor;

  /** `1 / (1 + exp(-x))`. */
  sigmoid(this: Tensor): Tensor;

  /** `x * sigmoid(x)`. */
  silu(this: Tensor): Tensor;

  /** `log(1 + exp(x))`. */
  softplus(this: Tensor): Tensor;

  /** `clamp(x / 6 + 1 / 2, 0, 1)`. */
  hardsigmoid(this: Tensor): Tensor;

  /** `x * hardsigmoid(x)`. */
  hardswish(this: Tensor): Tensor;

  /** The Gaussian error linear unit. */
  gelu(this: Tensor, options?: GeluOptions): Tensor;

  /** `x` where it is positive, else `alpha * expm1(x)`. */
  elu(
    this: Tensor,
    options?: {
      /** Defaults to `1`. */
      alpha?: number;
    },
  ): Tensor;

  /** `x` where it is positive, else `x` times the negative slope. */
  leakyRelu(
    this: Tensor,
    options?: {
      /** Defaults to `0.01`. */
      negativeSlope?: number;
    },
  ): Tensor;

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
  ): Tensor;

  /** `relu(x) * up`. Like each gated unit, without `up` it takes `x` and `up` from the halves of the last axis. */
  reglu(this: Tensor, up?: Tensor): Tensor;

  /** `gelu(x) * up`. */
  geglu(this: Tensor, up?: Tensor, options?: GeluOptions): Tensor;

  /** `silu(x) * up`. */
  swiglu(this: Tensor, up?: Tensor): Tensor;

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
  ): Tensor;
}
