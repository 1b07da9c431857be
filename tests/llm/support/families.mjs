// Tiny models of the architectures whose tensors are not Llama's. Each has its config, the GGUF keys that are its own,
// and its tensors, with what llama.cpp's converter does to them.
import { float } from './files.mjs';

const mapped =
  (map) =>
  ({ shape, data }) => ({ shape, data: data.map(map) });
const squeezed = ({ shape, data }) => ({ shape: shape.filter((size) => size > 1), data });
const gathered = ({ data }, shape, source) => ({
  shape,
  data: Float32Array.from({ length: shape.reduce((a, b) => a * b) }, (_, at) => data[source(at)]),
});

function transposed(tensor) {
  const [rows, columns] = tensor.shape.slice(-2);
  const source = (at) => at - (at % (rows * columns)) + (at % rows) * columns + (Math.floor(at / rows) % columns);
  return gathered(tensor, [...tensor.shape.slice(0, -2), columns, rows], source);
}

/** Every other row of each expert, from the `first`. */
function everyOther(tensor, first) {
  const [experts, rows, ...rest] = tensor.shape;
  const width = rest[0] ?? 1;
  const source = (at) => (2 * Math.floor(at / width) + first) * width + (at % width);
  return gathered(tensor, [experts, rows / 2, ...rest], source);
}

/** The divisors by which GGUF stops all but the first pairs from turning. */
const partlyStill = (pairs, turning) => ({
  'rope_freqs.weight': {
    shape: [pairs],
    data: Float32Array.from({ length: pairs }, (_, i) => (i < turning ? 1 : 1e30)),
  },
});
const twoRopes = (share) => ({
  sliding_attention: { rope_type: 'default', rope_theta: 300 },
  full_attention: { rope_type: 'proportional', rope_theta: 5000, partial_rotary_factor: share },
});
const slides = (config) => config.layer_types.map((type) => type === 'sliding_attention');
const [FULL, SLIDING] = ['full_attention', 'sliding_attention'];
const WIDTH = 128;

const gpt2 = {
  architecture: 'gpt2',
  config: { model_type: 'gpt2', n_embd: WIDTH, n_layer: 2, n_head: 4, n_positions: 128, layer_norm_epsilon: 2e-5 },
  standsAlone: true,
  settings: () => ({
    ...{ context_length: 128, embedding_length: WIDTH, feed_forward_length: 4 * WIDTH, block_count: 2 },
    ...{ 'attention.head_count': 4, 'attention.layer_norm_epsilon': float(2e-5) },
  }),
  tensors({ vocab_size: vocabulary }, add) {
    const both = (name, gguf, shape, options) => {
      add(`transformer.${name}.weight`, `${gguf}.weight`, shape, options);
      add(`transformer.${name}.bias`, `${gguf}.bias`, shape.slice(-1));
    };
    add('transformer.wte.weight', 'token_embd.weight', [vocabulary, WIDTH]);
    add('transformer.wpe.weight', 'position_embd.weight', [128, WIDTH]);
    both('ln_f', 'output_norm', [WIDTH]);
    for (const layer of [0, 1]) {
      const part = (name, gguf, ...shape) =>
        both(`h.${layer}.${name}`, `blk.${layer}.${gguf}`, shape, shape[1] ? { convert: transposed } : {});
      part('ln_1', 'attn_norm', WIDTH);
      part('attn.c_attn', 'attn_qkv', WIDTH, 3 * WIDTH);
      part('attn.c_proj', 'attn_output', WIDTH, WIDTH);
      part('ln_2', 'ffn_norm', WIDTH);
      part('mlp.c_fc', 'ffn_up', WIDTH, 4 * WIDTH);
      part('mlp.c_proj', 'ffn_down', 4 * WIDTH, WIDTH);
    }
  },
};

/** Adds the tables, and calls `layer` with functions that add a module's weight, and a tensor by its whole names. */
function decoder(config, add, { lastNorm = ['norm', 'output_norm'], norm }, layer) {
  add('model.embed_tokens.weight', 'token_embd.weight', [config.vocab_size, WIDTH]);
  add(`model.${lastNorm[0]}.weight`, `${lastNorm[1]}.weight`, [WIDTH], norm);
  if (!config.tie_word_embeddings) add('lm_head.weight', 'output.weight', [config.vocab_size, WIDTH]);
  for (let index = 0; index < config.num_hidden_layers; index++) {
    const whole = (name, gguf, ...rest) =>
      add(
        `model.layers.${index}.${name}`,
        [gguf].flat().map((it) => `blk.${index}.${it}`),
        ...rest,
      );
    layer({ index, whole, part: (name, gguf, ...rest) => whole(`${name}.weight`, `${gguf}.weight`, ...rest) });
  }
}

function gated(part, path, inner, suffix = '') {
  for (const x of ['gate', 'up']) part(`${path}.${x}_proj`, `ffn_${x}${suffix}`, [inner, WIDTH]);
  part(`${path}.down_proj`, `ffn_down${suffix}`, [WIDTH, inner]);
}

function stackedExperts(whole, path) {
  whole(`${path}.gate_up_proj`, 'ffn_gate_up_exps.weight', [12, 64, WIDTH]);
  whole(`${path}.down_proj`, 'ffn_down_exps.weight', [12, WIDTH, 32]);
}

const gptOss = {
  architecture: 'gpt-oss',
  config: {
    ...{ model_type: 'gpt_oss', head_dim: 64, sliding_window: 8, num_local_experts: 12, num_experts_per_tok: 3 },
    rope_scaling: { rope_type: 'yarn', factor: 4, original_max_position_embeddings: 32, truncate: false },
  },
  settings: () => ({ 'attention.sliding_window': 8, expert_count: 12, expert_feed_forward_length: 96 }),
  tensors: (config, add) =>
    decoder(config, add, {}, ({ part, whole }) => {
      const biased = (name, gguf, shape, options) => {
        part(name, gguf, shape, options);
        whole(`${name}.bias`, `${gguf}.bias`, [shape[0]]);
      };
      part('input_layernorm', 'attn_norm', [WIDTH]);
      part('post_attention_layernorm', 'post_attention_norm', [WIDTH]);
      for (const x of 'qkv') biased(`self_attn.${x}_proj`, `attn_${x}`, [x === 'q' ? 256 : 128, WIDTH]);
      biased('self_attn.o_proj', 'attn_output', [WIDTH, 256]);
      whole('self_attn.sinks', 'attn_sinks.weight', [4], { centre: 2 });
      // Decided enough that rounding changes no choice which has a share to speak of.
      biased('mlp.router', 'ffn_gate_inp', [12, WIDTH], { spread: 0.8 });
      const pair = (kind) => [`ffn_gate_exps.${kind}`, `ffn_up_exps.${kind}`];
      const convert = (tensor, nth) => everyOther(transposed(tensor), nth);
      // Large enough to reach the limit of the gated unit.
      whole('mlp.experts.gate_up_proj_bias', pair('bias'), [12, 192], { convert: everyOther, spread: 6 });
      whole('mlp.experts.gate_up_proj', pair('weight'), [12, WIDTH, 192], { convert });
      whole('mlp.experts.down_proj', 'ffn_down_exps.weight', [12, 96, WIDTH], { convert: transposed, spread: 0.05 });
      whole('mlp.experts.down_proj_bias', 'ffn_down_exps.bias', [12, WIDTH]);
    }),
};

function lfm(version, own, settings) {
  const [old, head] = [version === 2, own.head_dim ?? 32];
  return {
    architecture: `lfm${version}`,
    config: { model_type: `lfm${version}`, norm_eps: 2e-5, tie_word_embeddings: true, ...own },
    settings: (config) => ({
      'attention.head_count_kv': Int32Array.from(config.layer_types, (type) => (type === 'conv' ? 0 : 2)),
      'shortconv.l_cache': config.conv_L_cache,
      ...settings(config),
    }),
    extra: old ? {} : partlyStill(32, 16),
    tensors: (config, add) =>
      decoder(config, add, { lastNorm: ['embedding_norm', old ? 'token_embd_norm' : 'output_norm'] }, (layer) => {
        const { part } = layer;
        part('operator_norm', 'attn_norm', [WIDTH]);
        part('ffn_norm', 'ffn_norm', [WIDTH]);
        part('feed_forward.w1', 'ffn_gate', [96, WIDTH]);
        part('feed_forward.w3', 'ffn_up', [96, WIDTH]);
        part('feed_forward.w2', 'ffn_down', [WIDTH, 96]);
        if (!old) part('post_operator_norm', 'post_attention_norm', [WIDTH]);
        if (!old) part('post_ffn_norm', 'post_ffw_norm', [WIDTH]);
        if (config.layer_types[layer.index] === 'conv') {
          part('conv.conv', 'shortconv.conv', [WIDTH, 1, config.conv_L_cache], { convert: squeezed, spread: 0.6 });
          part('conv.in_proj', 'shortconv.in_proj', [3 * WIDTH, WIDTH]);
          return part('conv.out_proj', 'shortconv.out_proj', [WIDTH, WIDTH]);
        }
        for (const x of 'qkv') part(`self_attn.${x}_proj`, `attn_${x}`, [(x === 'q' ? 4 : 2) * head, WIDTH]);
        for (const x of 'qk') part(`self_attn.${x}_${old ? 'layernorm' : 'norm'}`, `attn_${x}_norm`, [head]);
        part(`self_attn.${old ? 'out' : 'o'}_proj`, 'attn_output', [WIDTH, 4 * head]);
        if (!old) part('self_attn.g_proj', 'attn_gate', [4, WIDTH]);
      }),
  };
}

/** GGUF has the 4 value heads of the delta rule in the order 0, 2, 1, 3. Each spans `size` values, from `start` on. */
function tiledHeads(size, start = 0) {
  const source = (at) => {
    const head = Math.floor((at - start) / size) % 4;
    return at < start ? at : at + size * [0, 1, -1, 0][head];
  };
  return (tensor) => gathered(tensor, tensor.shape, source);
}

function deltaNet({ part, whole }) {
  const mixer = (name, ...rest) => part(`linear_attn.${name}`, ...rest);
  mixer('in_proj_qkv', 'attn_qkv', [256, WIDTH], { convert: tiledHeads(32 * WIDTH, 128 * WIDTH) });
  mixer('in_proj_z', 'attn_gate', [128, WIDTH], { convert: tiledHeads(32 * WIDTH) });
  mixer('in_proj_a', 'ssm_alpha', [4, WIDTH], { convert: tiledHeads(WIDTH) });
  mixer('in_proj_b', 'ssm_beta', [4, WIDTH], { convert: tiledHeads(WIDTH) });
  const taps = (tensor) => tiledHeads(32 * 4, 128 * 4)(squeezed(tensor));
  mixer('conv1d', 'ssm_conv1d', [256, 1, 4], { convert: taps, spread: 0.6 });
  mixer('norm', 'ssm_norm', [32]);
  mixer('out_proj', 'ssm_out', [WIDTH, 128], { convert: tiledHeads(32) });
  // Slow enough that the state holds the whole prompt.
  const decay = (tensor) => tiledHeads(1)(mapped((log) => -Math.exp(log))(tensor));
  whole('linear_attn.A_log', 'ssm_a', [4], { convert: decay, centre: -3, spread: 1 });
  whole('linear_attn.dt_bias', 'ssm_dt.bias', [4], { convert: tiledHeads(1) });
}

function qwen35(architecture, own, settings) {
  const norm = { centre: 0, convert: mapped((weight) => weight + 1) };
  return {
    architecture,
    config: {
      ...{ head_dim: 64, layer_types: ['linear_attention', FULL], linear_conv_kernel_dim: 4 },
      ...{ linear_num_key_heads: 2, linear_num_value_heads: 4, linear_key_head_dim: 32, linear_value_head_dim: 32 },
      rope_parameters: {
        ...{ rope_type: 'default', rope_theta: 5000, partial_rotary_factor: 0.25 },
        ...{ mrope_section: [3, 3, 2], mrope_interleaved: true },
      },
      ...own,
    },
    settings: () => ({
      ...{
        'rope.dimension_count': 16,
        'rope.dimension_sections': Int32Array.of(3, 3, 2, 0),
        full_attention_interval: 2,
      },
      ...{ 'ssm.conv_kernel': 4, 'ssm.state_size': 32, 'ssm.group_count': 2, 'ssm.time_step_rank': 4 },
      ...{ 'ssm.inner_size': 128, ...settings },
    }),
    tensors: (config, add) =>
      decoder(config, add, { norm }, (layer) => {
        const { part, whole } = layer;
        part('input_layernorm', 'attn_norm', [WIDTH], norm);
        part('post_attention_layernorm', 'post_attention_norm', [WIDTH], norm);
        if (config.num_experts) {
          part('mlp.gate', 'ffn_gate_inp', [12, WIDTH]);
          stackedExperts(whole, 'mlp.experts');
          part('mlp.shared_expert_gate', 'ffn_gate_inp_shexp', [1, WIDTH], {
            convert: layer.index ? squeezed : undefined,
          });
          gated(part, 'mlp.shared_expert', 64, '_shexp');
        } else gated(part, 'mlp', 96);
        if (config.layer_types[layer.index] !== FULL) return deltaNet(layer);
        for (const x of 'qkv') part(`self_attn.${x}_proj`, `attn_${x}`, [x === 'q' ? 512 : 128, WIDTH]);
        for (const x of 'qk') part(`self_attn.${x}_norm`, `attn_${x}_norm`, [64], norm);
        part('self_attn.o_proj', 'attn_output', [WIDTH, 256]);
      }),
  };
}

function gemma4(own) {
  const config = {
    ...{ model_type: 'gemma4_text', head_dim: 32, global_head_dim: 64, sliding_window: 8, tie_word_embeddings: true },
    ...{ rope_parameters: twoRopes(0.25), final_logit_softcapping: 4.5, num_kv_shared_layers: 0 },
    ...{ num_hidden_layers: own.layer_types.length, ...own },
  };
  const { hidden_size_per_layer_input: size, num_hidden_layers: layers } = config;
  const shares = (index) => index >= layers - config.num_kv_shared_layers;
  const keysAreValues = (index) => config.attention_k_eq_v && !slides(config)[index];
  const [innerOf, kvHeadsOf] = [(index) => (shares(index) ? 192 : 96), (index) => (keysAreValues(index) ? 1 : 2)];
  const byLayer = (of) => Int32Array.from({ length: layers }, (_, index) => of(index));
  const layer = ({ index, part, whole }) => {
    const head = slides(config)[index] ? 32 : 64;
    const norm = (name, gguf) => part(name, gguf, [WIDTH]);
    norm('input_layernorm', 'attn_norm');
    norm('post_attention_layernorm', 'post_attention_norm');
    norm('pre_feedforward_layernorm', 'ffn_norm');
    norm('post_feedforward_layernorm', 'post_ffw_norm');
    whole('layer_scalar', 'layer_output_scale.weight', [1], { centre: 0.8 });
    gated(part, 'mlp', innerOf(index));
    for (const x of shares(index) ? 'q' : keysAreValues(index) ? 'qk' : 'qkv') {
      part(`self_attn.${x}_proj`, `attn_${x}`, [(x === 'q' ? 4 : kvHeadsOf(index)) * head, WIDTH]);
      // Nothing else scales the scores.
      if (x !== 'v') part(`self_attn.${x}_norm`, `attn_${x}_norm`, [head], { centre: 0.4, spread: 0.2 });
    }
    part('self_attn.o_proj', 'attn_output', [WIDTH, 4 * head]);
    if (size) {
      part('per_layer_input_gate', 'inp_gate', [size, WIDTH]);
      part('per_layer_projection', 'proj', [WIDTH, size]);
      norm('post_per_layer_input_norm', 'post_norm');
    }
    if (!config.enable_moe_block) return;
    part('router.proj', 'ffn_gate_inp', [12, WIDTH], { spread: 2 });
    whole('router.scale', 'ffn_gate_inp.scale', [WIDTH], { centre: 1 });
    whole('router.per_expert_scale', 'ffn_down_exps.scale', [12], { centre: 1, spread: 0.5 });
    stackedExperts(whole, 'experts');
    for (const [when, nth] of ['post_1', 'pre_2', 'post_2'].map((it) => it.split('_')))
      part(`${when}_feedforward_layernorm_${nth}`, `${when}_ffw_norm_${nth}`, [WIDTH], { centre: 1, spread: 0.5 });
  };
  return {
    architecture: 'gemma4',
    config,
    extra: partlyStill(32, 8),
    settings: () => ({
      ...{ feed_forward_length: byLayer(innerOf), 'attention.head_count_kv': byLayer(kvHeadsOf) },
      ...{ 'attention.key_length': 64, 'attention.value_length': 64, 'rope.dimension_count': 64 },
      ...{ 'attention.key_length_swa': 32, 'attention.value_length_swa': 32, 'rope.dimension_count_swa': 32 },
      ...{ 'attention.sliding_window': 8, 'attention.sliding_window_pattern': slides(config) },
      ...{ 'attention.shared_kv_layers': config.num_kv_shared_layers, embedding_length_per_layer_input: size },
      ...{
        'rope.freq_base_swa': float(300),
        final_logit_softcapping: float(4.5),
        expert_used_count: own.top_k_experts,
      },
    }),
    tensors(whole, add) {
      decoder(whole, add, {}, layer);
      if (!size) return;
      add('model.embed_tokens_per_layer.weight', 'per_layer_token_embd.weight', [whole.vocab_size, layers * size]);
      add('model.per_layer_model_projection.weight', 'per_layer_model_proj.weight', [layers * size, WIDTH]);
      add('model.per_layer_projection_norm.weight', 'per_layer_proj_norm.weight', [size]);
    },
  };
}

export const FAMILIES = {
  gpt2,
  gptoss: gptOss,
  lfm2: lfm(
    2,
    // The stated size of the feed-forward network comes to 96.
    { layer_types: ['conv', FULL], conv_L_cache: 3, block_ff_dim: 130, block_multiple_of: 32 },
    () => ({}),
  ),
  lfm3: lfm(
    3,
    {
      ...{ num_hidden_layers: 3, layer_types: ['conv', SLIDING, FULL], conv_L_cache: 7 },
      ...{ head_dim: 64, sliding_window: 8, rope_parameters: twoRopes(0.5) },
    },
    (config) => ({
      ...{ 'attention.sliding_window': 8, 'attention.sliding_window_pattern': slides(config) },
      ...{ 'rope.dimension_count': 64, 'rope.freq_base_swa': float(300) },
    }),
  ),
  qwen35: qwen35('qwen35', { model_type: 'qwen3_5_text' }, {}),
  qwen35moe: qwen35(
    'qwen35moe',
    {
      ...{ model_type: 'qwen3_5_moe_text', intermediate_size: undefined, shared_expert_intermediate_size: 64 },
      ...{ num_experts: 12, num_experts_per_tok: 3, moe_intermediate_size: 32 },
    },
    { expert_shared_feed_forward_length: 64 },
  ),
  gemma4: gemma4({
    ...{ layer_types: [SLIDING, SLIDING, FULL, SLIDING, FULL], num_kv_shared_layers: 2, use_double_wide_mlp: true },
    ...{ hidden_size_per_layer_input: 32, vocab_size_per_layer_input: 261 },
  }),
  gemma4moe: gemma4({
    ...{ layer_types: [SLIDING, FULL], hidden_size_per_layer_input: 0, use_bidirectional_attention: 'vision' },
    ...{ attention_k_eq_v: true, num_global_key_value_heads: 1 },
    ...{ enable_moe_block: true, num_experts: 12, top_k_experts: 3, moe_intermediate_size: 32 },
  }),
};
