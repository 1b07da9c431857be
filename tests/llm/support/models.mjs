// A tiny model of each architecture with seeded random weights, as a checkpoint and as a GGUF file.
import { FAMILIES } from './families.mjs';
import { float, gguf, random, safetensors, shardedSafetensors, splitGguf } from './files.mjs';
import { byteLevel, letterPieces } from './tokenizers.mjs';

export const [BOS, IM_START, IM_END] = [257, 258, 259];
export const VOCAB_SIZE = 261;
export const CHAT_TEMPLATE =
  '{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}';
/** Longer than every sliding window and original context below. */
export const PROMPT = Array.from({ length: 45 }, (_, index) => (index * index * 7 + index * 13 + 5) % 256);
export const SENTENCES = ['Hello, world.', 'a', 'The quick brown fox jumps over the lazy dog.'];

const SIZES = {
  hidden_size: 128,
  intermediate_size: 96,
  num_hidden_layers: 2,
  num_attention_heads: 4,
  max_position_embeddings: 128,
};
const TOKENS = { vocab_size: VOCAB_SIZE, bos_token_id: BOS, eos_token_id: IM_END, pad_token_id: 0 };
const DECODER = {
  ...SIZES,
  ...TOKENS,
  num_key_value_heads: 2,
  rms_norm_eps: 2e-5,
  rope_theta: 5000,
  tie_word_embeddings: false,
};
const ramp = (step) => Array.from({ length: 12 }, (_, pair) => 1 + pair * step);

export const CONFIGS = {
  llama: { ...DECODER, model_type: 'llama', max_position_embeddings: 2048 },
  llama3: {
    ...DECODER,
    model_type: 'llama',
    tie_word_embeddings: true,
    rope_scaling: {
      rope_type: 'llama3',
      factor: 8,
      low_freq_factor: 1,
      high_freq_factor: 4,
      original_max_position_embeddings: 32,
    },
  },
  mistral: { ...DECODER, model_type: 'mistral', sliding_window: 8 },
  qwen2: {
    ...DECODER,
    model_type: 'qwen2',
    sliding_window: 8,
    use_sliding_window: false,
    rope_scaling: { type: 'yarn', factor: 4, original_max_position_embeddings: 32 },
  },
  qwen3: { ...DECODER, model_type: 'qwen3', head_dim: 64, tie_word_embeddings: true },
  qwen3moe: {
    ...DECODER,
    model_type: 'qwen3_moe',
    head_dim: 32,
    num_experts: 12,
    num_experts_per_tok: 3,
    moe_intermediate_size: 32,
    norm_topk_prob: true,
  },
  gemma3: {
    ...DECODER,
    model_type: 'gemma3_text',
    num_hidden_layers: 7,
    head_dim: 64,
    query_pre_attn_scalar: 64,
    sliding_window: 8,
    rope_theta: 1e6,
    rope_local_base_freq: 1e4,
    rope_scaling: { rope_type: 'linear', factor: 8 },
    tie_word_embeddings: true,
  },
  phi3: {
    ...DECODER,
    model_type: 'phi3',
    sliding_window: 8,
    partial_rotary_factor: 0.75,
    original_max_position_embeddings: 32,
    rope_scaling: { type: 'longrope', short_factor: ramp(0.125), long_factor: ramp(1.5) },
  },
  smollm3: { ...DECODER, model_type: 'smollm3', num_hidden_layers: 4, tie_word_embeddings: true },
  ...Object.fromEntries(
    Object.entries(FAMILIES).map(([name, { config, standsAlone }]) => [
      name,
      { ...(standsAlone ? TOKENS : DECODER), ...config },
    ]),
  ),
  bert: {
    ...SIZES,
    model_type: 'bert',
    vocab_size: 58,
    max_position_embeddings: 60,
    type_vocab_size: 2,
    layer_norm_eps: 1e-12,
    hidden_act: 'gelu',
  },
};

/** `[checkpoint name, GGUF name, shape]` of each tensor. */
function tensorList(config) {
  const { model_type: type, hidden_size: width, intermediate_size: inner, vocab_size: vocabulary } = config;
  const head = config.head_dim ?? width / config.num_attention_heads;
  const [queries, keys] = [config.num_attention_heads * head, (config.num_key_value_heads ?? 0) * head];
  const list = [];
  const add = (name, ggufName, shape, bias) => {
    list.push([`${name}.weight`, `${ggufName}.weight`, shape]);
    if (bias) list.push([`${name}.bias`, `${ggufName}.bias`, [shape[0]]]);
  };
  if (type === 'bert') {
    add('embeddings.word_embeddings', 'token_embd', [vocabulary, width]);
    add('embeddings.position_embeddings', 'position_embd', [config.max_position_embeddings, width]);
    add('embeddings.token_type_embeddings', 'token_types', [2, width]);
    add('embeddings.LayerNorm', 'token_embd_norm', [width], true);
  } else {
    add('model.embed_tokens', 'token_embd', [vocabulary, width]);
    add('model.norm', 'output_norm', [width]);
    if (!config.tie_word_embeddings) add('lm_head', 'output', [vocabulary, width]);
  }
  for (let layer = 0; layer < config.num_hidden_layers; layer++) {
    const prefix = type === 'bert' ? `encoder.layer.${layer}` : `model.layers.${layer}`;
    const part = (name, ggufName, shape, bias = type === 'bert') =>
      add(`${prefix}.${name}`, `blk.${layer}.${ggufName}`, shape, bias);
    if (type === 'bert') {
      for (const name of ['query', 'key', 'value']) part(`attention.self.${name}`, `attn_${name[0]}`, [width, width]);
      part('attention.output.dense', 'attn_output', [width, width]);
      part('attention.output.LayerNorm', 'attn_output_norm', [width]);
      part('intermediate.dense', 'ffn_up', [inner, width]);
      part('output.dense', 'ffn_down', [width, inner]);
      part('output.LayerNorm', 'layer_output_norm', [width]);
      continue;
    }
    part('input_layernorm', 'attn_norm', [width]);
    if (type === 'phi3') part('self_attn.qkv_proj', 'attn_qkv', [queries + 2 * keys, width]);
    else
      for (const x of 'qkv')
        part(`self_attn.${x}_proj`, `attn_${x}`, [x === 'q' ? queries : keys, width], type === 'qwen2');
    if (/qwen3|gemma3/.test(type)) for (const x of 'qk') part(`self_attn.${x}_norm`, `attn_${x}_norm`, [head]);
    part('self_attn.o_proj', 'attn_output', [width, queries]);
    part('post_attention_layernorm', type === 'gemma3_text' ? 'post_attention_norm' : 'ffn_norm', [width]);
    if (type === 'gemma3_text') {
      part('pre_feedforward_layernorm', 'ffn_norm', [width]);
      part('post_feedforward_layernorm', 'post_ffw_norm', [width]);
    }
    const gated = (path, suffix, size) => {
      if (type === 'phi3') part('mlp.gate_up_proj', 'ffn_up', [2 * size, width]);
      else for (const x of ['gate', 'up']) part(`${path}.${x}_proj`, `ffn_${x}${suffix}`, [size, width]);
      part(`${path}.down_proj`, `ffn_down${suffix}`, [width, size]);
    };
    if (config.num_experts) {
      part('mlp.gate', 'ffn_gate_inp', [config.num_experts, width]);
      for (let e = 0; e < config.num_experts; e++) gated(`mlp.experts.${e}`, '_exps', config.moe_intermediate_size);
    } else gated('mlp', '', inner);
  }
  return list;
}

/** GGUF's llama rotates adjacent pairs where a checkpoint rotates halves, so the rows of each head are interleaved. */
function interleaveHeads({ shape, data }, head) {
  const result = new Float32Array(data.length);
  for (let row = 0; row < shape[0]; row++) {
    const within = row % head;
    const source = row - within + (within % 2) * (head / 2) + (within >> 1);
    result.set(data.subarray(source * shape[1], (source + 1) * shape[1]), row * shape[1]);
  }
  return { shape, data: result };
}

function ropeTensors({ rope_scaling: scaling, rope_theta: base }) {
  const vector = (values) => ({ shape: [values.length], data: Float32Array.from(values) });
  if (scaling?.long_factor) {
    return {
      'rope_factors_long.weight': vector(scaling.long_factor),
      'rope_factors_short.weight': vector(scaling.short_factor),
    };
  }
  if (scaling?.rope_type !== 'llama3') return {};
  const factor = (_, pair) => {
    const turns = scaling.original_max_position_embeddings / (2 * Math.PI * base ** (pair / 16));
    if (turns > scaling.high_freq_factor) return 1;
    const kept = Math.max(turns - scaling.low_freq_factor, 0) / (scaling.high_freq_factor - scaling.low_freq_factor);
    return 1 / (kept + (1 - kept) / scaling.factor);
  };
  return { 'rope_freqs.weight': vector(Array.from({ length: 16 }, factor)) };
}

function ggufSettings(config, architecture, own) {
  const { rope_scaling: scaling } = config;
  const kind = scaling?.rope_type ?? scaling?.type;
  const head = config.head_dim ?? 32;
  const optional = (value) => (value === undefined ? undefined : float(value));
  const keys = {
    context_length: config.max_position_embeddings,
    embedding_length: config.hidden_size,
    feed_forward_length: config.intermediate_size,
    block_count: config.num_hidden_layers,
    'attention.head_count': config.num_attention_heads,
    'attention.head_count_kv': config.num_key_value_heads,
    'attention.key_length': config.head_dim,
    'attention.value_length': config.head_dim,
    'attention.layer_norm_rms_epsilon': optional(config.rms_norm_eps),
    'attention.layer_norm_epsilon': optional(config.layer_norm_eps),
    'attention.sliding_window': /gemma3|phi3/.test(architecture) ? config.sliding_window : undefined,
    'rope.freq_base': optional(config.rope_theta),
    'rope.dimension_count': config.partial_rotary_factor && head * config.partial_rotary_factor,
    expert_count: config.num_experts,
    expert_used_count: config.num_experts_per_tok,
    expert_feed_forward_length: config.moe_intermediate_size,
    ...(architecture === 'bert' && { pooling_type: 1, 'attention.causal': false }),
    ...(/yarn|linear/.test(kind) && { 'rope.scaling.type': kind, 'rope.scaling.factor': float(scaling.factor) }),
    ...(/yarn|longrope/.test(kind) && { 'rope.scaling.original_context_length': 32 }),
    ...(kind === 'longrope' && { 'rope.scaling.attn_factor': float(Math.sqrt(1 + Math.log(4) / Math.log(32))) }),
    ...own,
  };
  const named = Object.entries(keys).map(([key, value]) => [`${architecture}.${key}`, value]);
  return { 'general.architecture': architecture, ...Object.fromEntries(named) };
}

function llamaLikeWeights(name, config, draw) {
  const [checkpoint, tensors] = [{}, ropeTensors(config)];
  for (const [hubName, ggufName, shape] of tensorList(config)) {
    const isNorm = ggufName.endsWith('norm.weight');
    const offset = isNorm && name === 'gemma3' ? 1 : 0;
    const length = shape.reduce((a, b) => a * b);
    const data = Float32Array.from({ length }, () => (isNorm ? draw(1 - offset, 0.5) : draw(0, 0.2)));
    checkpoint[hubName] = { shape, data };
    if (ggufName.includes('_exps')) {
      tensors[ggufName] ??= {
        shape: [config.num_experts, ...shape],
        data: new Float32Array(config.num_experts * length),
      };
      tensors[ggufName].data.set(data, Number(/experts\.(\d+)/.exec(hubName)[1]) * length);
    } else if (/llama|mistral|smollm3/.test(name) && /attn_[qk]\./.test(ggufName))
      tensors[ggufName] = interleaveHeads({ shape, data }, 32);
    else tensors[ggufName] = { shape, data: data.map((value) => value + offset) };
  }
  return { checkpoint, tensors };
}

function familyWeights(family, config, draw) {
  const [checkpoint, tensors] = [{}, { ...family.extra }];
  family.tensors(config, (hubName, ggufNames, shape, options = {}) => {
    const names = [ggufNames].flat();
    const isNorm = names[0].endsWith('norm.weight');
    const { centre = isNorm ? 1 : 0, spread = isNorm ? 0.5 : 0.2, convert = (tensor) => tensor } = options;
    const data = Float32Array.from({ length: shape.reduce((a, b) => a * b) }, () => draw(centre, spread));
    checkpoint[hubName] = { shape, data };
    for (const [nth, name] of names.entries()) tensors[name] = convert({ shape, data }, nth);
  });
  return { checkpoint, tensors };
}

/** The parts of a model: `checkpoint` and `tensors` are its weights under each format's names. */
export function tinyModel(name, changes = {}) {
  const [config, family] = [{ ...CONFIGS[name], ...changes }, FAMILIES[name]];
  const architecture = family?.architecture ?? { llama3: 'llama', mistral: 'llama' }[name] ?? name;
  const next = random(name.length * 1000 + name.charCodeAt(0));
  // A deviation of 0.1, at which attention and RoPE matter. Rounded so that bf16 holds each value.
  const draw = (centre, spread) => Math.round((centre + spread * (next() + next() + next() - 1.5)) * 128) / 128;
  const { checkpoint, tensors } = family ? familyWeights(family, config, draw) : llamaLikeWeights(name, config, draw);
  const tokenizer = name === 'bert' ? letterPieces() : byteLevel('gpt-2', [['~', '~']]);
  const metadata = {
    ...ggufSettings(config, architecture, family?.settings(config)),
    ...tokenizer.gguf,
    'tokenizer.chat_template': CHAT_TEMPLATE,
  };
  return { config, checkpoint, tensors, metadata, tokenizer: tokenizer.json };
}

export function toBf16({ shape, data }) {
  return { shape, type: 'bf16', data: Uint16Array.from(new Uint32Array(data.buffer), (bits) => bits >>> 16) };
}

/** A model's files by name: a checkpoint, and `model.gguf`. */
export function modelFiles({ config, checkpoint, tensors, metadata, tokenizer }) {
  return {
    'config.json': JSON.stringify(config, null, 2),
    'tokenizer.json': JSON.stringify(tokenizer),
    'tokenizer_config.json': JSON.stringify({ chat_template: CHAT_TEMPLATE, bos_token: '<s>' }, null, 2),
    'model.safetensors': safetensors(checkpoint),
    'model.gguf': gguf(metadata, tensors),
  };
}

/** The same model in bf16 shards, in a split GGUF, and in a GGUF of version 2 with mixed types and alignment 64. */
export function otherLayouts(model) {
  const { 'model.safetensors': _, ...files } = modelFiles(model);
  const convert = (tensors, chosen) =>
    Object.fromEntries(Object.entries(tensors).map(([k, t]) => [k, chosen(k) ? toBf16(t) : t]));
  const mixed = convert(model.tensors, (name) => /attn_[qv]\.|ffn_up/.test(name));
  return {
    ...files,
    ...shardedSafetensors(
      convert(model.checkpoint, () => true),
      3,
    ),
    ...splitGguf('split', model.metadata, model.tensors, 3),
    'model.gguf': gguf({ ...model.metadata, 'general.alignment': 64 }, mixed, { version: 2 }),
  };
}
