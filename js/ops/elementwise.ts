import { op } from '../call.js';
import type { Tensor } from '../tensor.js';

/** Ops on each value. Two operands broadcast by NumPy's rules. */
export class ElementwiseOps {
  /** `this + other`. */
  add(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'add', { other });
  }

  /** `this - other`. */
  sub(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'sub', { other });
  }

  /** `this * other`. */
  mul(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'mul', { other });
  }

  /** `this / other`. */
  div(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'div', { other });
  }

  /** `this` to the power of `other`. */
  pow(this: Tensor, other: Tensor | number): Tensor {
    return op(this, 'pow', { other });
  }

  /** GELU: the erf form, or the tanh form with `approximate: 'tanh'`. */
  gelu(this: Tensor, options?: { approximate?: 'none' | 'tanh' }): Tensor {
    return op(this, 'gelu', {}, options);
  }

  /** `max(x, 0)`. */
  relu(this: Tensor): Tensor {
    return op(this, 'relu');
  }

  /** The hyperbolic tangent. */
  tanh(this: Tensor): Tensor {
    return op(this, 'tanh');
  }

  /** `x * sigmoid(x)`. */
  silu(this: Tensor): Tensor {
    return op(this, 'silu');
  }

  /** `1 / (1 + exp(-x))`. */
  sigmoid(this: Tensor): Tensor {
    return op(this, 'sigmoid');
  }
}
