import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Softmax and norms. */
export class NormOps {
  /** Softmax along an axis. A row that is all `-Infinity` gives zeros. */
  softmax(this: Tensor, axis = -1): Tensor {
    return op(this, 'softmax', {}, { axis });
  }

  /** Divides by the root mean square of the last axis. `eps` defaults to 1e-5. */
  rmsNorm(this: Tensor, weight?: Tensor, options?: { eps?: number }): Tensor {
    return op(this, 'rmsNorm', { weight }, options);
  }

  /** Gives the last axis mean 0 and variance 1. `eps` defaults to 1e-5. */
  layerNorm(this: Tensor, weight?: Tensor, bias?: Tensor, options?: { eps?: number }): Tensor {
    return op(this, 'layerNorm', { weight, bias }, options);
  }
}
