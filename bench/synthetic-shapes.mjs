// The shapes of real models: their sizes, their GGUF keys, and the tensors of their layers.

/**
 * A tensor has a `type`, or else the mix's usual one, or the finer one in every other layer if it is `sensitive`.
 * @typedef {{ name: string, experts?: number, rows?: number, width: number, type?: string, sensitive?: boolean }} Part
 */

/**
 * @typedef {object} Shape
 * @property {string} architecture
 * @property {number} width
 * @property {number} layers
 * @property {number} heads
 * @property {number} kvHeads
 * @property {number} headSize
 * @property {number} hidden
 * @property {number} vocabulary
 * @property {boolean} tied
 * @property {(index: number) => Part[]} layer
 * @property {Part[]} [others] Those outside the layers, but for the tables. By default the last norm.
 * @property {Record<string, number | number[]>} [counts] Further GGUF keys.
 */

/** @typedef {Omit<Shape, 'architecture' | 'layer' | 'headSize'> & { headSize?: number }} Sizes */

/** @type {(name: string, width: number, type?: string) => Part} */
const vector = (name, width, type = 'f32') => ({ name, width, type });
/** @type {(name: string, rows: number, width: number) => Part} */
const matrix = (name, rows, width) => ({ name, rows, width });

/** @param {Sizes} sizes @returns {Part[]} */
const attention = ({ width, heads, kvHeads, headSize = width / heads }, queries = heads * headSize) => [
  matrix('attn_q', queries, width),
  matrix('attn_k', kvHeads * headSize, width),
  { ...matrix('attn_v', kvHeads * headSize, width), sensitive: true },
  matrix('attn_output', width, heads * headSize),
];
const headNorms = (/** @type {number} */ size, type = 'f32') =>
  ['q', 'k'].map((x) => vector(`attn_${x}_norm`, size, type));
/** @type {(width: number, inner: number, suffix?: string) => Part[]} */
const gated = (width, inner, suffix = '') => [
  matrix(`ffn_gate${suffix}`, inner, width),
  matrix(`ffn_up${suffix}`, inner, width),
  { ...matrix(`ffn_down${suffix}`, width, inner), sensitive: true },
];
/** @type {(count: number, of: (index: number) => number | boolean) => number[]} */
const byLayer = (count, of) => Array.from({ length: count }, (_, index) => Number(of(index)));

/** @param {Sizes} sizes @returns {Shape} */
function llama(sizes, mlp = gated(sizes.width, sizes.hidden)) {
  const layer = () => [vector('attn_norm', sizes.width), ...attention(sizes), vector('ffn_norm', sizes.width), ...mlp];
  return { architecture: 'llama', headSize: sizes.width / sizes.heads, ...sizes, layer };
}

/** The used experts together are as wide as `hidden`. @param {Sizes} sizes @param {number} count @param {number} used @returns {Shape} */
function mixture(sizes, count, used) {
  const { width, heads, hidden } = sizes;
  const experts = gated(width, hidden / used, '_exps').map((part) => ({ ...part, experts: count }));
  const mlp = [...headNorms(width / heads), { ...matrix('ffn_gate_inp', count, width), type: 'f32' }, ...experts];
  return { ...llama(sizes, mlp), architecture: 'qwen3moe', counts: { expert_count: count, expert_used_count: used } };
}

/** Qwen3.5 2B. @returns {Shape} */
function qwen35() {
  const sizes = {
    width: 2048,
    layers: 24,
    heads: 8,
    kvHeads: 2,
    headSize: 256,
    hidden: 6144,
    vocabulary: 248320,
    tied: true,
  };
  const { width } = sizes;
  const deltaNet = [
    { ...matrix('attn_qkv', 6144, width), sensitive: true },
    { ...matrix('ssm_conv1d', 6144, 4), type: 'small' },
    ...[matrix('attn_gate', 2048, width), matrix('ssm_alpha', 16, width), matrix('ssm_beta', 16, width)],
    ...[
      vector('ssm_a', 16, 'negative'),
      vector('ssm_dt.bias', 16),
      vector('ssm_norm', 128),
      matrix('ssm_out', width, 2048),
    ],
  ];
  const layer = (/** @type {number} */ index) => [
    ...[vector('attn_norm', width), vector('post_attention_norm', width), ...gated(width, sizes.hidden)],
    ...(index % 4 === 3 ? [...attention(sizes, 4096), ...headNorms(256)] : deltaNet),
  ];
  const counts = {
    ...{ 'rope.dimension_count': 64, 'rope.dimension_sections': [11, 11, 10, 0], 'ssm.conv_kernel': 4 },
    ...{ 'ssm.state_size': 128, 'ssm.group_count': 16, 'ssm.time_step_rank': 16, 'ssm.inner_size': 2048 },
  };
  return { architecture: 'qwen35', ...sizes, layer, counts };
}

/** LFM2 1.2B. @returns {Shape} */
function lfm2() {
  const sizes = { ...ONE_B, headSize: 64, vocabulary: 65536 };
  const { width } = sizes;
  const attends = (/** @type {number} */ index) => [2, 5, 8, 10, 12, 14].includes(index);
  const convolution = [
    { ...matrix('shortconv.conv', width, 3), type: 'small' },
    ...[matrix('shortconv.in_proj', 3 * width, width), matrix('shortconv.out_proj', width, width)],
  ];
  const layer = (/** @type {number} */ index) => [
    ...[vector('attn_norm', width), vector('ffn_norm', width), ...gated(width, sizes.hidden)],
    ...(attends(index) ? [...attention(sizes), ...headNorms(64)] : convolution),
  ];
  const counts = {
    'shortconv.l_cache': 3,
    'attention.head_count_kv': byLayer(16, (index) => (attends(index) ? 8 : 0)),
  };
  return { architecture: 'lfm2', ...sizes, layer, counts, others: [vector('token_embd_norm', width)] };
}

/** Gemma 4 E2B. @returns {Shape} */
function gemma4() {
  const sizes = {
    width: 1536,
    layers: 35,
    heads: 8,
    kvHeads: 1,
    headSize: 512,
    hidden: 6144,
    vocabulary: 262144,
    tied: true,
  };
  const { width, layers } = sizes;
  const slides = (/** @type {number} */ index) => index % 5 < 4;
  const inner = (/** @type {number} */ index) => (index < 15 ? 1 : 2) * sizes.hidden;
  const layer = (/** @type {number} */ index) => {
    const headSize = slides(index) ? 256 : 512;
    const all = [...attention({ ...sizes, headSize }), ...headNorms(headSize, 'small')];
    return [
      ...all.filter(({ name }) => index < 15 || !/attn_[kv]/.test(name)),
      ...['attn_norm', 'post_attention_norm', 'ffn_norm', 'post_ffw_norm', 'post_norm'].map((name) =>
        vector(name, width),
      ),
      ...[...gated(width, inner(index)), matrix('inp_gate', 256, width), matrix('proj', width, 256)],
      vector('layer_output_scale', 1),
    ];
  };
  const others = [
    ...[
      matrix('per_layer_token_embd', sizes.vocabulary, 256 * layers),
      matrix('per_layer_model_proj', 256 * layers, width),
    ],
    ...[vector('per_layer_proj_norm', 256), vector('rope_freqs', 256), vector('output_norm', width)],
  ];
  const counts = {
    ...{ feed_forward_length: byLayer(layers, inner), embedding_length_per_layer_input: 256 },
    ...{ 'attention.sliding_window': 512, 'attention.sliding_window_pattern': byLayer(layers, slides) },
    ...{ 'attention.key_length_swa': 256, 'attention.value_length_swa': 256, 'rope.dimension_count_swa': 256 },
    'attention.shared_kv_layers': 20,
  };
  return { architecture: 'gemma4', ...sizes, layer, counts, others };
}

const ONE_B = { width: 2048, layers: 16, heads: 32, kvHeads: 8, hidden: 8192, vocabulary: 128256, tied: true };
/**
 * The Llamas are SmolLM2-135M, Llama 3.2 1B and 3B, and Llama 3.1 8B. The mixture has OLMoE's experts, and the 1B's
 * active weights.
 * @type {Record<string, Shape>}
 */
export const SHAPES = {
  tiny: llama({ width: 256, layers: 2, heads: 4, kvHeads: 2, hidden: 512, vocabulary: 512, tied: true }),
  '135m': llama({ width: 576, layers: 30, heads: 9, kvHeads: 3, hidden: 1536, vocabulary: 49152, tied: true }),
  '1b': llama(ONE_B),
  mixture: mixture(ONE_B, 64, 8),
  '3b': llama({ width: 3072, layers: 28, heads: 24, kvHeads: 8, hidden: 8192, vocabulary: 128256, tied: true }),
  '8b': llama({ width: 4096, layers: 32, heads: 32, kvHeads: 8, hidden: 14336, vocabulary: 128256, tied: false }),
  qwen35: qwen35(),
  lfm2: lfm2(),
  gemma4: gemma4(),
};
