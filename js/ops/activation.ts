import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Options of `gelu` and `geglu`. */
export interface GeluOptions {
  /** Defaults to `'none'`, the erf form. `'quick'` is `x * sigmoid(1.702 * x)`. */
  approximate?: 'none' | 'tanh' | 'quick';
}

/** Activation functions. Without `up`, a gated one takes `x` and `up` from the halves of the last axis. */
export class ActivationOps {
  /** `max(x, 0)`. */
  relu(this: Tensor): Tensor {
    return op(this, 'relu');
  }

  /** 1 where `x > 0`, else 0. */
  step(this: Tensor): Tensor {
    return op(this, 'step');
  }

  /** The hyperbolic tangent. */
  tanh(this: Tensor): Tensor {
    return op(this, 'tanh');
  }

  /** `1 / (1 + exp(-x))`. */
  sigmoid(this: Tensor): Tensor {
    return op(this, 'sigmoid');
  }

  /** `x * sigmoid(x)`. */
  silu(this: Tensor): Tensor {
    return op(this, 'silu');
  }

  /** `log(1 + exp(x))`. */
  softplus(this: Tensor): Tensor {
    return op(this, 'softplus');
  }

  /** `clamp(x / 6 + 1 / 2, 0, 1)`. */
  hardsigmoid(this: Tensor): Tensor {
    return op(this, 'hardsigmoid');
  }

  /** `x * hardsigmoid(x)`. */
  hardswish(this: Tensor): Tensor {
    return op(this, 'hardswish');
  }

  /** The Gaussian error linear unit. */
  gelu(this: Tensor, options?: GeluOptions): Tensor {
    return op(this, 'gelu', {}, options);
  }

  /** `x` where it is positive, else `alpha * expm1(x)`. `alpha` defaults to 1. */
  elu(this: Tensor, options?: { alpha?: number }): Tensor {
    return op(this, 'elu', {}, options);
  }

  /** `x` where it is positive, else `negativeSlope * x`. The slope defaults to 0.01. */
  leakyRelu(this: Tensor, options?: { negativeSlope?: number }): Tensor {
    return op(this, 'leakyRelu', {}, options);
  }

  /**
   * `beta * x`, plus `alphaP * x²` where `x` is positive, else `alphaN * (expm1(min(x, eps)) - x)`.
   * The alphas default to 0.8, `beta` to 0.5 and `eps` to -1e-6.
   */
  xielu(this: Tensor, options?: { alphaN?: number; alphaP?: number; beta?: number; eps?: number }): Tensor {
    return op(this, 'xielu', {}, options);
  }

  /** `relu(x) * up`. */
  reglu(this: Tensor, up?: Tensor): Tensor {
    return op(this, 'reglu', { up });
  }

  /** `gelu(x) * up`. */
  geglu(this: Tensor, up?: Tensor, options?: GeluOptions): Tensor {
    return op(this, 'geglu', { up }, options);
  }

  /** `silu(x) * up`. */
  swiglu(this: Tensor, up?: Tensor): Tensor {
    return op(this, 'swiglu', { up });
  }

  /**
   * The unit of gpt-oss: `g * sigmoid(alpha * g) * (clamp(up, -limit, limit) + 1)` with `g = min(x, limit)`.
   * `alpha` defaults to 1.702 and `limit` to 7.
   */
  swigluOai(this: Tensor, up?: Tensor, options?: { alpha?: number; limit?: number }): Tensor {
    return op(this, 'swigluOai', { up }, options);
  }
}
