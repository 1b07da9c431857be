import { op, opMany } from '../call.js';
import type { Tensor } from '../tensor.js';

/** What a recurrent layer gives, both as `f32`. */
export interface Scanned {
  /** `[batch, tokens, heads, headSize]`. */
  output: Tensor;
  /** The state after the last token. */
  state: Tensor;
}

/** Layers that carry state from token to token, and the embedding of a time step. */
export class RecurrentOps {
  /** Mamba's convolution of `[batch, channels, time]` with a weight of `[channels, size]`, as `[batch, time, channels]`. */
  ssmConv(this: Tensor, weight: Tensor): Tensor {
    return op(this, 'ssmConv', { weight });
  }

  /**
   * Mamba's selective scan of `[batch, tokens, heads, headSize]`. With `d = softplus(dt)`, each token makes
   * `state = state * exp(d * a) + d * x ⊗ b` and gives `state·c`.
   *
   * `dt` is `[batch, tokens, heads]`, `a` is `[heads, 1 or n]`, `b` and `c` are `[batch, tokens, groups, n]`,
   * and `state` is `[batch, heads, headSize, n]`.
   */
  ssmScan(this: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, state: Tensor): Scanned {
    const [output, last] = opMany(this, 'ssmScan', { dt, a, b, c, state });
    return { output, state: last };
  }

  /**
   * The gated delta rule for these queries. Each token makes `state *= exp(gate)`, then
   * `state += beta * (value - state·key) ⊗ key`, and gives `state·query / sqrt(keySize)`.
   *
   * Queries and `keys` are `[batch, tokens, keyHeads, keySize]`, `values` is `[batch, tokens, heads, headSize]`,
   * `gate` is `[batch, tokens, heads, 1 or keySize]`, `beta` is `[batch, tokens, heads]`, and `state` is
   * `[batch, heads, headSize, keySize]`. Neighbouring heads share a key head.
   */
  gatedDeltaNet(this: Tensor, keys: Tensor, values: Tensor, gate: Tensor, beta: Tensor, state: Tensor): Scanned {
    const [output, last] = opMany(this, 'gatedDeltaNet', { keys, values, gate, beta, state });
    return { output, state: last };
  }
}
