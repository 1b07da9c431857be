import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Softmax and norms. */
export class NormOps {
  /** Softmax along an axis. A row that is all `-Infinity` gives zeros. */
  softmax(this: Tensor, axis = -1): Tensor {
    return op(this, 'softmax', {}, { axis });
  }

  /** The logarithm of `softmax`, accurate where that underflows. */
  logSoftmax(this: Tensor, axis = -1): Tensor {
    return op(this, 'logSoftmax', {}, { axis });
  }

  /** The mean cross-entropy of rows of logits. `target` is a class index for each row, or probabilities. */
  crossEntropy(this: Tensor, target: Tensor): Tensor {
    return op(this, 'crossEntropy', { target });
  }

  /** Divides by the root mean square of the last axis. `eps` defaults to 1e-5. */
  rmsNorm(this: Tensor, weight?: Tensor, options?: { eps?: number }): Tensor {
    return op(this, 'rmsNorm', { weight }, options);
  }

  /** Gives the last axis mean 0 and variance 1. `eps` defaults to 1e-5. */
  layerNorm(this: Tensor, weight?: Tensor, bias?: Tensor, options?: { eps?: number }): Tensor {
    return op(this, 'layerNorm', { weight, bias }, options);
  }

  /** `layerNorm` over each group of channels of `[batch, channels, ...]`, with a weight and bias for each channel. */
  groupNorm(this: Tensor, groups: number, weight?: Tensor, bias?: Tensor, options?: { eps?: number }): Tensor {
    return op(this, 'groupNorm', { weight, bias }, { groups }, options);
  }

  /** Divides by the Euclidean length along an axis, or by `eps` (1e-12) if that is larger. */
  normalize(this: Tensor, axis = -1, options?: { eps?: number }): Tensor {
    return op(this, 'normalize', {}, { axis }, options);
  }
}
