// Matches a model's tensors with its config, before any of them is downloaded.
import type { StoredTensor, WeightFile } from '../../files/checkpoint.js';
import { badFile, unsupported } from '../../files/file.js';
import type { Config } from './config.js';
import { ggufName } from './tensor-names.js';

/** The types that `quantize` converts to, with the bits that each takes for a weight. */
export const QUANTIZED_BITS = { f16: 16, q8_0: 8.5, q5_1: 6, q5_0: 5.5, q4_1: 5, q4_0: 4.5, iq4_nl: 4.5 };
export type QuantizeType = keyof typeof QUANTIZED_BITS;

const BLOCK = 32;
/** Small tables whose errors would reach every token. */
const NEVER_QUANTIZED = /(ffn_gate_inp|position_embd|token_types)\.weight$/;

/** What becomes of a tensor of the file. */
export interface Placement {
  /** The GGUF name. */
  name: string;
  /** Its place in a stack of experts. */
  expert?: number;
  /** The type on the GPU. */
  dtype: string;
  /** That of the whole stack, for an expert. */
  shape: number[];
}

export interface WeightPlan {
  /** By the file's names. A tensor that the model does not use has none. */
  placements: Map<string, Placement>;
  gpuBytes: number;
}

/** A size of 0 stands for any size. */
type Shapes = Map<string, { shape: number[]; required: boolean }>;

function expectedShapes(config: Config, has: (name: string) => boolean, tied: boolean): Shapes {
  const { architecture, embeddingSize: width, feedForwardSize: inner, headSize, experts } = config;
  const [queries, keys] = [config.heads * headSize, config.kvHeads * headSize];
  const isBert = architecture === 'bert';
  const shapes: Shapes = new Map();
  const table = (name: string, ...shape: number[]) => shapes.set(`${name}.weight`, { shape, required: true });
  const biased = (name: string, ...shape: number[]) =>
    table(name, ...shape).set(`${name}.bias`, { shape: [shape[0]], required: isBert });

  table('token_embd', config.vocabSize, width);
  if (isBert) {
    table('position_embd', config.maxContextLength, width);
    table('token_types', 0, width);
    biased('token_embd_norm', width);
  } else {
    table('output_norm', width);
    if (!tied) biased('output', config.vocabSize, width);
  }
  for (let layer = 0; layer < config.layers; layer++) {
    const at = (name: string) => `blk.${layer}.${name}`;
    const holds = (name: string) => has(`${at(name)}.weight`);
    const projections = holds('attn_qkv') ? { qkv: queries + 2 * keys } : { q: queries, k: keys, v: keys };
    for (const [name, rows] of Object.entries(projections)) biased(at(`attn_${name}`), rows, width);
    biased(at('attn_output'), width, queries);
    if (experts && holds('ffn_gate_inp')) {
      table(at('ffn_gate_inp'), experts.count, width);
      if (holds('ffn_gate_up_exps')) table(at('ffn_gate_up_exps'), experts.count, 2 * experts.size, width);
      else for (const name of ['gate', 'up']) table(at(`ffn_${name}_exps`), experts.count, experts.size, width);
      table(at('ffn_down_exps'), experts.count, width, experts.size);
    } else {
      const fused = architecture === 'phi3' && !holds('ffn_gate');
      if (!isBert && !fused) biased(at('ffn_gate'), inner, width);
      biased(at('ffn_up'), fused ? 2 * inner : inner, width);
      biased(at('ffn_down'), width, inner);
    }
    if (isBert) for (const name of ['attn_output_norm', 'layer_output_norm']) biased(at(name), width);
    else for (const name of ['attn_norm', 'ffn_norm']) table(at(name), width);
    if (/^(qwen3|gemma3)/.test(architecture))
      for (const name of ['attn_q_norm', 'attn_k_norm']) table(at(name), headSize);
    if (architecture === 'gemma3') for (const name of ['post_attention_norm', 'post_ffw_norm']) table(at(name), width);
  }
  return shapes;
}

/** `tied` is what the config says of the output table, where it says anything. */
export function planWeights(
  config: Config,
  files: WeightFile[],
  { quantize, ropeTensor, tied }: { quantize?: QuantizeType; ropeTensor?: string; tied?: boolean },
): WeightPlan {
  const found = files.flatMap(({ tensors, format, file }) =>
    tensors.flatMap((tensor) => {
      const place =
        format === 'gguf' ? { name: tensor.name, expert: undefined } : ggufName(config.architecture, tensor.name);
      return place ? [{ ...place, tensor, label: file.label }] : [];
    }),
  );
  const names = new Set(found.map(({ name }) => name));
  const expected = expectedShapes(config, (name) => names.has(name), tied ?? !names.has('output.weight'));
  if (ropeTensor) expected.set(ropeTensor, { shape: [config.rope.dims / 2], required: true });

  const plan: WeightPlan = { placements: new Map(), gpuBytes: 0 };
  const pieces = new Map<string, { dtype: string; indices: Set<number>; count: number }>();
  for (const { name, expert, tensor, label } of found) {
    const whole = expected.get(name)?.shape;
    if (!whole) {
      if (name.startsWith('blk.'))
        throw badFile(`${label}: tensor ${tensor.name} has no place in the model that the config describes`);
      continue;
    }
    checkTensor(label, tensor, expert === undefined ? whole : whole.slice(1));
    const [dtype, bytes] = convert(tensor, NEVER_QUANTIZED.test(name) ? undefined : quantize);
    const seen = pieces.get(name) ?? { dtype, indices: new Set(), count: expert === undefined ? 1 : whole[0] };
    const index = expert ?? 0;
    if (seen.indices.has(index) || index >= seen.count || seen.dtype !== dtype) {
      throw badFile(`${label}: tensor ${tensor.name} does not fit with the others that make up ${name}`);
    }
    seen.indices.add(index);
    pieces.set(name, seen);
    plan.placements.set(tensor.name, { name, expert, dtype, shape: expert === undefined ? tensor.shape : whole });
    plan.gpuBytes += bytes;
  }
  for (const [name, { required }] of expected) {
    const seen = pieces.get(name);
    if (!required || (seen && seen.indices.size === seen.count)) continue;
    throw badFile(
      `${files[0].file.label}: ${seen ? 'an expert of ' : ''}the tensor that GGUF calls ${name} is missing`,
    );
  }
  return plan;
}

function checkTensor(label: string, { name, shape, dtype }: StoredTensor, wanted: number[]): void {
  if (
    shape.length !== wanted.length ||
    wanted.some((size, axis) => (size ? size !== shape[axis] : shape[axis] === 0))
  ) {
    throw badFile(
      `${label}: tensor ${name} has shape [${shape.join(', ')}], but the config gives [${wanted.join(', ')}]`,
    );
  }
  if (/^(i\d|bool)/.test(dtype))
    throw unsupported(`${label}: tensor ${name} has type ${dtype}, which is not a weight type`);
}

/** A tensor's type and size on the GPU. */
function convert({ dtype, shape, start, end }: StoredTensor, quantize: QuantizeType | undefined): [string, number] {
  const elements = shape.reduce((product, size) => product * size, 1);
  if (shape.length === 1) return ['f32', 4 * elements];
  const convertible = /^b?f\d+$/.test(dtype) && (quantize === 'f16' || shape[shape.length - 1] % BLOCK === 0);
  return quantize && convertible ? [quantize, (elements * QUANTIZED_BITS[quantize]) / 8] : [dtype, end - start];
}
