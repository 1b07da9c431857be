// No bound on logits catches a wrong eps, so the parsed settings are checked as they are.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CONFIGS, tinyModel } from './support/models.mjs';
import { parsedMetadata, sources } from './support/node.mjs';

const fromJson = (json, ...rest) => sources.configFromJson(new sources.Fields(json, 'config.json'), ...rest);

function fromGguf(name, changes, context) {
  const { metadata, tensors } = tinyModel(name);
  const list = Object.entries(tensors).map(([name, { shape }]) => ({ name, shape }));
  const file = { file: { label: 'test.gguf' }, metadata: parsedMetadata({ ...metadata, ...changes }), tensors: list };
  return sources.configFromGguf([file], context);
}

const pick = (object, like) => Object.fromEntries(Object.keys(like).map((key) => [key, object[key]]));

const USUAL = {
  ...{ vocabSize: 261, embeddingSize: 128, feedForwardSize: 96, layers: 2, heads: 4, kvHeads: 2, headSize: 32 },
  ...{ contextLength: 128, normEps: 2e-5, activation: 'silu', embeddingScale: 1, attentionScale: 32 ** -0.5 },
  ...{ windows: [0, 0], localRope: undefined, experts: undefined, pooling: undefined, logitSoftcap: undefined },
};
const WIDE_HEADS = { headSize: 64, attentionScale: 0.125 };
/** What both formats give, then what only the checkpoint does. */
const EXPECTED = {
  llama: [{ architecture: 'llama', contextLength: 2048 }],
  llama3: [{ architecture: 'llama' }],
  mistral: [{ architecture: 'llama' }, { windows: [8, 8] }],
  qwen2: [{ architecture: 'qwen2' }],
  qwen3: [{ architecture: 'qwen3', ...WIDE_HEADS }],
  qwen3moe: [{ architecture: 'qwen3moe', experts: { count: 12, used: 3, size: 32, normalize: true } }],
  gemma3: [
    {
      ...{ architecture: 'gemma3', ...WIDE_HEADS, layers: 7, activation: 'geluTanh', embeddingScale: Math.sqrt(128) },
      ...{ windows: [8, 8, 8, 8, 8, 0, 8], localRope: { base: 1e4, dims: 64, interleaved: false, magnitude: 1 } },
    },
    { normOffset: 1 },
  ],
  phi3: [{ architecture: 'phi3' }, { windows: [8, 8] }],
  bert: [
    {
      architecture: 'bert',
      vocabSize: 58,
      kvHeads: 4,
      contextLength: 60,
      normEps: 1e-12,
      activation: 'gelu',
      pooling: 'mean',
    },
  ],
};

for (const [name, [both, checkpointOnly]] of Object.entries(EXPECTED)) {
  test(`${name}: the settings of both formats`, () => {
    const expected = { ...USUAL, normOffset: 0, ...both };
    assert.deepEqual(pick(fromGguf(name).config, expected), expected);
    assert.deepEqual(pick(fromJson(CONFIGS[name]), expected), { ...expected, ...checkpointOnly });
  });
}

test('the default context is modest, and LongRoPE follows the context', () => {
  assert.equal(fromJson({ ...CONFIGS.llama, max_position_embeddings: 131072 }).contextLength, 4096);
  assert.deepEqual(fromJson(CONFIGS.phi3, 32).rope.factors, CONFIGS.phi3.rope_scaling.short_factor);
  assert.deepEqual(fromJson(CONFIGS.phi3, 33).rope.factors, CONFIGS.phi3.rope_scaling.long_factor);
  assert.equal(fromGguf('phi3', {}, 32).ropeTensor, 'rope_factors_short.weight');
});

test('the spellings of transformers 5, and a multimodal Gemma, give the same settings', () => {
  for (const name of ['llama3', 'qwen2', 'phi3']) {
    const { rope_scaling, rope_theta, partial_rotary_factor, ...rest } = CONFIGS[name];
    assert.deepEqual(
      fromJson({ ...rest, rope_parameters: { ...rope_scaling, rope_theta, partial_rotary_factor } }),
      fromJson(CONFIGS[name]),
    );
  }
  const { rope_scaling, rope_theta, rope_local_base_freq, ...gemma } = CONFIGS.gemma3;
  const text_config = {
    ...gemma,
    layer_types: [1, 1, 1, 1, 1, 0, 1].map((slides) => (slides ? 'sliding_attention' : 'full_attention')),
    rope_parameters: {
      full_attention: { ...rope_scaling, rope_theta },
      sliding_attention: { rope_theta: rope_local_base_freq },
    },
  };
  assert.deepEqual(fromJson({ model_type: 'gemma3', text_config }), fromJson(CONFIGS.gemma3));
});

test('null and missing optional keys give the defaults of transformers', () => {
  const { rms_norm_eps, rope_theta, num_key_value_heads, ...bare } = CONFIGS.llama;
  const nulls = { rms_norm_eps: null, rope_theta: null, num_key_value_heads: null, head_dim: null, rope_scaling: null };
  const config = fromJson(bare);
  assert.deepEqual(fromJson({ ...bare, ...nulls }), config);
  assert.deepEqual([config.normEps, config.rope.base, config.kvHeads], [1e-6, 1e4, 4]);
  assert.deepEqual(fromJson({ ...CONFIGS.mistral, sliding_window: null }).windows, [0, 0]);
});

test('refusals name the key', () => {
  const json = (changes) => () => fromJson({ ...CONFIGS.llama, ...changes });
  const cases = [
    [json({ model_type: 'mamba' }), 'unsupported', /architecture "mamba"/],
    [json({ rope_scaling: { type: 'future' } }), 'unsupported', /scaling "future"/],
    [json({ hidden_act: 'relu2' }), 'unsupported', /"relu2"/],
    [json({ quantization_config: { quant_method: 'awq' } }), 'unsupported', /"awq"/],
    [json({ num_hidden_layers: 1e9 }), 'bad-file', /num_hidden_layers must be .* 1024/],
    [json({ hidden_size: '128' }), 'bad-file', /hidden_size/],
    [json({ hidden_size: null }), 'bad-file', /hidden_size is missing/],
    [json({ num_key_value_heads: 3 }), 'bad-file', /3 key-value heads/],
    [json({ hidden_size: 130 }), 'bad-file', /head size/],
    [() => fromGguf('llama', { 'general.architecture': 'rwkv7' }), 'unsupported', /architecture "rwkv7"/],
    [() => fromGguf('llama', { 'llama.expert_count': 8 }), 'unsupported', /llama with experts/],
    [() => fromGguf('llama', { 'llama.block_count': 2 ** 32 - 1 }), 'bad-file', /llama.block_count/],
    [() => fromGguf('llama', { 'llama.attention.head_count': 0 }), 'bad-file', /head_count/],
    [() => fromGguf('llama', { 'llama.rope.dimension_count': 34 }), 'bad-file', /34 dimensions/],
  ];
  for (const [read, code, message] of cases) assert.throws(read, { code, message });
});

test('the pacer fills a slow read-back, and wastes nothing on a slow GPU', () => {
  const settle = (stepMs, roundTripMs) => {
    const pacer = new sources.Pacer();
    pacer.sawRoundTrip(roundTripMs);
    for (let i = 0; i < 20; i++) pacer.sawSteps(pacer.depth, Math.max(pacer.depth * stepMs, roundTripMs + stepMs));
    return pacer.depth;
  };
  assert.deepEqual([settle(1, 3), settle(2, 100), settle(30, 3), settle(2000, 3)], [15, 105, 2, 1]);
});
