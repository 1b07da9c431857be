// Greedy llama decoding written on the tensor API alone, to show that user code gains from fusion as built-in code does.

/** @typedef {import('weftml').Tensor} Tensor */

const STEPS_IN_FLIGHT = 8;

/**
 * @param {import('weftml').Runtime} rt
 * @param {Awaited<ReturnType<typeof import('weftml').openWeights>>} weights A llama GGUF.
 * @param {number} context
 */
export function llama(rt, { tensors, metadata }, context) {
  const setting = (/** @type {string} */ key) => Number(metadata[`llama.${key}`]);
  const weight = (/** @type {string} */ name) => /** @type {Tensor} */ (tensors.get(`${name}.weight`));
  const headSize = setting('embedding_length') / setting('attention.head_count');
  const norm = { eps: setting('attention.layer_norm_rms_epsilon') };
  const rope = { base: setting('rope.freq_base'), interleaved: true };
  const cache = () => rt.zeros([1, setting('attention.head_count_kv'), context, headSize], 'f16');
  const caches = Array.from({ length: setting('block_count') }, () => ({ keys: cache(), values: cache() }));
  const [token, position, keyLength] = [0, 0, 1].map((value) => rt.tensor(Int32Array.of(value)));

  const step = rt.compile(() => {
    let x = weight('token_embd').getRows(token);
    for (const [layer, { keys, values }] of caches.entries()) {
      const w = (/** @type {string} */ name) => weight(`blk.${layer}.${name}`);
      const normed = x.rmsNorm(w('attn_norm'), norm);
      const heads = (/** @type {string} */ name) =>
        normed.linear(w(name)).reshape([1, 1, -1, headSize]).transpose(1, 2);
      const queries = heads('attn_q').rope(position, rope);
      keys.setRows(position, heads('attn_k').rope(position, rope));
      values.setRows(position, heads('attn_v'));
      const attended = queries.attention(keys, values, { causal: true, keyLength });
      x = x.add(attended.transpose(1, 2).reshape([1, -1]).linear(w('attn_output')));
      const hidden = x.rmsNorm(w('ffn_norm'), norm);
      x = x.add(
        hidden
          .linear(w('ffn_gate'))
          .silu()
          .mul(hidden.linear(w('ffn_up')))
          .linear(w('ffn_down')),
      );
    }
    const next = x
      .rmsNorm(weight('output_norm'), norm)
      .linear(weight('output') ?? weight('token_embd'))
      .argmax();
    // The next step finds its inputs on the GPU, so it need not wait for this one's read.
    token.copyFrom(next);
    position.copyFrom(position.add(1));
    keyLength.copyFrom(keyLength.add(1));
    return next;
  });

  return async (/** @type {number} */ first, /** @type {number} */ count) => {
    token.copyFrom(first);
    position.copyFrom(0);
    keyLength.copyFrom(1);
    const reads = [];
    for (let index = 0; index < count; index++) {
      const next = step();
      reads.push(next.read());
      next.dispose();
      await reads[index - STEPS_IN_FLIGHT];
    }
    return (await Promise.all(reads)).map(([id]) => Number(id));
  };
}
