// Generated from src/ops by `WEFT_UPDATE=1 cargo test --package weftml --lib generate`.
import type { Floats } from '../dtype.js';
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
  ssmScan(this: Tensor, dt: Tensor, a: Tensor, b: Tensor, c: Tensor, state: Tensor): Scanned<Floats>;

  /**
   * The gated delta rule for these queries. Each token makes `state *= exp(gate)`, then
   * `state += beta * (value - state·key) ⊗ key`, and gives `state·query / sqrt(keySize)`.
   *
   * Queries and `keys` are `[batch, tokens, keyHeads, keySize]`, `values` is `[batch, tokens, heads, headSize]`,
   * `gate` is `[batch, tokens, heads, 1 or keySize]`, `beta` is `[batch, tokens, heads]`, and `state` is
   * `[batch, heads, headSize, keySize]`. Neighbouring heads share a key head.
   */
  gatedDeltaNet(
    this: Tensor,
    keys: Tensor,
    values: Tensor,
    gate: Tensor,
    beta: Tensor,
    state: Tensor,
  ): Scanned<Floats>;

  /**
   * Gated linear attention for these queries. Each token makes `state = state * decay + value ⊗ key`, and gives
   * `state·query * scale`.
   *
   * Shapes are those of `gatedDeltaNet`, with `decay` like its gate. `scale` defaults to `1 / sqrt(keySize)`.
   */
  gatedLinearAttention(
    this: Tensor,
    keys: Tensor,
    values: Tensor,
    decay: Tensor,
    state: Tensor,
    options?: {
      scale?: number;
    },
  ): Scanned<Floats>;

  /**
   * RWKV-6 for this receptance. Each token gives `(state + value ⊗ (bonus * key))·receptance`, and then makes
   * `state = state * decay + value ⊗ key`.
   *
   * `bonus` is `[heads, keySize]`. The other shapes are those of `gatedLinearAttention`, with a key for each head.
   */
  rwkv6(this: Tensor, keys: Tensor, values: Tensor, bonus: Tensor, decay: Tensor, state: Tensor): Scanned<Floats>;

  /**
   * RWKV-7 for this receptance. Each token makes `state = state * decay + value ⊗ key + (state·a) ⊗ b`, and gives
   * `state·receptance`.
   *
   * `a` and `b` are like the keys. The other shapes are those of `gatedLinearAttention`.
   */
  rwkv7(
    this: Tensor,
    keys: Tensor,
    values: Tensor,
    decay: Tensor,
    a: Tensor,
    b: Tensor,
    state: Tensor,
  ): Scanned<Floats>;
}
