// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Tensor } from '../tensor.js';
import type { Scanned } from './types.js';

/** Recurrent layers. */
export interface RecurrentOps {
  /**
   * Mamba's selective scan of `[batch, tokens, heads, headSize]`. With `d = softplus(dt)`, each token makes
   * `state = state * exp(d * a) + d * x ⊗ b` and gives `state·c`.
   *
   * `dt` is `[batch, tokens, heads]`, `a` is `[heads, 1 or n]`, `b` and `c` are `[batch, tokens, groups, n]`,
   * and `state` is `[batch, heads, headSize, n]`.
   */
  ssmScan(this: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, state: Tensor): Scanned;

  /**
   * The gated delta rule for these queries. Each token makes `state *= exp(gate)`, then
   * `state += beta * (value - state·key) ⊗ key`, and gives `state·query / sqrt(keySize)`.
   *
   * Queries and `keys` are `[batch, tokens, keyHeads, keySize]`, `values` is `[batch, tokens, heads, headSize]`,
   * `gate` is `[batch, tokens, heads, 1 or keySize]`, `beta` is `[batch, tokens, heads]`, and `state` is
   * `[batch, heads, headSize, keySize]`. Neighbouring heads share a key head.
   */
  gatedDeltaNet(this: Tensor, keys: Tensor, values: Tensor, gate: Tensor, beta: Tensor, state: Tensor): Scanned;
}
