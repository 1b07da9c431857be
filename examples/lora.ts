// Trains a LoRA adapter on a frozen, quantised Llama, such as SmolLM2, which is written here in ops.
import type { Runtime, Tensor, Weights } from 'weftml';
import { adamW, clipGradNorm } from 'weftml/optim';

/** For some of the model's matrices, by name, two thin ones whose product is added to it. */
export type Adapter = Record<string, { down: Tensor; up: Tensor }>;

const RANK = 8;

/** The loss of predicting each of some tokens from those before it, for the tensors of a GGUF file. */
function loss(rt: Runtime, { tensors, metadata }: Weights, adapter: Adapter, tokens: Tensor): Tensor {
  const setting = (key: string) => Number(metadata[`llama.${key}`]);
  const weight = (name: string) => tensors.get(`${name}.weight`) as Tensor;
  const norm = (x: Tensor, name: string) =>
    x.rmsNorm(weight(name), { eps: setting('attention.layer_norm_rms_epsilon') });
  const linear = (x: Tensor, name: string) => {
    const frozen = x.linear(weight(name));
    return name in adapter ? frozen.add(x.linear(adapter[name].down).linear(adapter[name].up)) : frozen;
  };
  const positions = rt.arange(tokens.size - 1, 'i32');
  const headSize = setting('embedding_length') / setting('attention.head_count');
  const rotated = (x: Tensor) => x.rope(positions, { base: setting('rope.freq_base'), interleaved: true });

  let x = tokens.slice(0, 0, -1).unsqueeze(0).embedding(weight('token_embd'));
  for (let layer = 0; layer < setting('block_count'); layer++) {
    const at = `blk.${layer}`;
    const before = norm(x, `${at}.attn_norm`);
    const [q, k, v] = ['q', 'k', 'v'].map((part) =>
      linear(before, `${at}.attn_${part}`).unflatten(2, [-1, headSize]).transpose(1, 2),
    );
    x = x.add(
      linear(rotated(q).attention(rotated(k), v, { causal: true }).transpose(1, 2).flatten(2), `${at}.attn_output`),
    );
    const hidden = norm(x, `${at}.ffn_norm`);
    x = x.add(linear(linear(hidden, `${at}.ffn_gate`).swiglu(linear(hidden, `${at}.ffn_up`)), `${at}.ffn_down`));
  }
  const logits = linear(norm(x, 'output_norm'), tensors.has('output.weight') ? 'output' : 'token_embd');
  return logits.squeeze(0).crossEntropy(tokens.slice(0, 1));
}

/** Adapts the queries and values of every layer to a text. Gives the adapter, and the loss before each step. */
export async function trainAdapter(
  rt: Runtime,
  weights: Weights,
  ids: number[],
  steps: number,
): Promise<{ adapter: Adapter; losses: number[] }> {
  const adapter: Adapter = {};
  for (const [name, { shape }] of weights.tensors) {
    if (!/attn_[qv]\.weight$/.test(name)) continue;
    const down = rt.scope(() => rt.randn([RANK, shape[1]]).div(Math.sqrt(shape[1])));
    adapter[name.replace('.weight', '')] = { down, up: rt.zeros([shape[0], RANK]) };
  }
  const tokens = rt.tensor(ids, { dtype: 'i32' });
  const optimizer = adamW(adapter, { lr: 2e-3 });
  const step = rt.compile(() => {
    const { value, grad } = rt.valueAndGrad((adapter: Adapter) => loss(rt, weights, adapter, tokens))(adapter);
    clipGradNorm(grad, 1);
    optimizer.step(grad);
    return value;
  });
  const losses: number[] = [];
  while (losses.length < steps) {
    using value = step();
    losses.push(await value.item());
  }
  for (const held of [step, optimizer, tokens]) held.dispose();
  return { adapter, losses };
}
