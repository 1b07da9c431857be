// Reads a model's settings from GGUF metadata. Where the format is silent, llama.cpp's choices hold.
import { describe, integer, number, string } from '../../check.js';
import type { WeightFile } from '../../files/checkpoint.js';
import { badFile, unsupported } from '../../files/file.js';
import { Fields } from '../../files/json.js';
import { decodeNumbers, isStoredArray } from '../../files/metadata.js';
import {
  ARCHITECTURES,
  type Config,
  chooseContext,
  consistent,
  LIMIT,
  type Pooling,
  periodicWindows,
  refuseArchitecture,
} from './config.js';
import { linear, type Rope, yarn } from './rope.js';

/** By their numbers. A file that asks for no pooling still needs one vector for a text. */
const POOLINGS: Pooling[] = ['mean', 'mean', 'first', 'last'];
/** Gemma 3 27B, the only size that does not scale attention by its head size, is known by its depth. */
const GEMMA3_27B_LAYERS = 62;

/** The keys that begin with the architecture's name. A list that has one value for all layers counts as that value. */
function ownKeys({ metadata, file }: WeightFile, prefix: string): Fields {
  const entries = Object.entries(metadata).filter(([key]) => key.startsWith(prefix));
  const simplified = entries.map(([key, value]) => {
    const items = isStoredArray(value) && value.count <= 1024 ? Array.from(decodeNumbers(value), Number) : undefined;
    return [key.slice(prefix.length), items && new Set(items).size === 1 ? items[0] : (items ?? value)];
  });
  return new Fields(Object.fromEntries(simplified), file.label, prefix);
}

/** The config, and the tensor that holds RoPE's factors if the file has one. */
export function configFromGguf(files: WeightFile[], wantedContext?: number): { config: Config; ropeTensor?: string } {
  const { label } = files[0].file;
  const name = new Fields(files[0].metadata, label).need('general.architecture', string);
  const architecture = ARCHITECTURES.find((known) => known === name) ?? refuseArchitecture(label, name);
  const [isGemma, isBert] = [architecture === 'gemma3', architecture === 'bert'];
  const fields = ownKeys(files[0], `${architecture}.`);
  const shapes = new Map(files.flatMap(({ tensors }) => tensors.map(({ name, shape }) => [name, shape])));

  const vocabSize = shapes.get('token_embd.weight')?.[0];
  if (!vocabSize || vocabSize > 1 << 22) throw badFile(`${label}: tensor token_embd.weight is missing or misshapen`);
  const embeddingSize = fields.need('embedding_length', LIMIT.width);
  const feedForwardSize = fields.need('feed_forward_length', LIMIT.width);
  const layers = fields.need('block_count', LIMIT.layers);
  const heads = fields.need('attention.head_count', LIMIT.heads);
  const headSize = fields.get('attention.key_length', LIMIT.headSize) ?? embeddingSize / heads;
  const maxContextLength = fields.need('context_length', LIMIT.context);
  const contextLength = chooseContext(wantedContext, maxContextLength);
  const original = fields.get('rope.scaling.original_context_length', LIMIT.context) ?? maxContextLength;
  const ropeTensors = ['rope_freqs.weight', `rope_factors_${contextLength > original ? 'long' : 'short'}.weight`];
  const rope: Rope = {
    base: fields.get('rope.freq_base', LIMIT.positive) ?? 1e4,
    dims: fields.get('rope.dimension_count', LIMIT.headSize) ?? Math.min(headSize, 1024),
    interleaved: architecture === 'llama',
    magnitude: 1,
  };
  const window = isGemma ? (fields.get('attention.sliding_window', LIMIT.window) ?? 0) : 0;
  const count = fields.get('expert_count', LIMIT.experts) ?? 0;
  if (count > 0 && architecture !== 'qwen3moe') refuseArchitecture(label, `${architecture} with experts`);
  const used = count > 0 ? fields.need('expert_used_count', LIMIT.heads) : 0;
  const size = fields.get('expert_feed_forward_length', LIMIT.width) ?? feedForwardSize / used;

  const config = consistent(label, {
    architecture,
    vocabSize,
    embeddingSize,
    feedForwardSize,
    layers,
    heads,
    kvHeads: fields.get('attention.head_count_kv', LIMIT.heads) ?? heads,
    headSize,
    maxContextLength,
    contextLength,
    normEps: fields.need(isBert ? 'attention.layer_norm_epsilon' : 'attention.layer_norm_rms_epsilon', LIMIT.eps),
    normOffset: 0,
    activation: isGemma ? 'geluTanh' : isBert ? 'gelu' : 'silu',
    embeddingScale: isGemma ? Math.sqrt(embeddingSize) : 1,
    attentionScale: (isGemma && layers === GEMMA3_27B_LAYERS ? embeddingSize / heads : headSize) ** -0.5,
    logitSoftcap: (isGemma && fields.get('final_logit_softcapping', number(0))) || undefined,
    windows: readWindows(fields, layers, window),
    rope: scale(fields, rope, original),
    localRope: isGemma ? { ...rope, base: fields.get('rope.freq_base_swa', LIMIT.positive) ?? 1e4 } : undefined,
    experts: count > 0 ? { count, used, size, normalize: true } : undefined,
    pooling: isBert ? readPooling(fields) : undefined,
  });
  return { config, ropeTensor: ropeTensors.find((tensor) => shapes.has(tensor)) };
}

function readWindows(fields: Fields, layers: number, window: number): number[] {
  const key = 'attention.sliding_window_pattern';
  const pattern = fields.raw(key);
  if (Array.isArray(pattern)) return pattern.map((slides) => (slides ? window : 0));
  return periodicWindows(layers, window, fields.get(key, integer(0)) ?? 6);
}

function readPooling(fields: Fields): Pooling {
  const type = fields.get('pooling_type', integer(0)) ?? 0;
  if (type >= POOLINGS.length) throw unsupported(`${fields.label}: pooling type ${type} is not supported`);
  return POOLINGS[type];
}

function scale(fields: Fields, rope: Rope, original: number): Rope {
  const get = (key: string) => fields.get(`rope.${key}`, number(0, 1e15)) || undefined;
  const type = fields.get('rope.scaling.type', string) ?? 'linear';
  const factor = get('scaling.factor') ?? get('scale_linear') ?? 1;
  const ramp = { betaFast: get('scaling.yarn_beta_fast'), betaSlow: get('scaling.yarn_beta_slow') };
  if (!['none', 'linear', 'yarn', 'longrope'].includes(type)) {
    throw unsupported(`${fields.label}: the RoPE scaling ${describe(type)} is not supported`);
  }
  const scaled =
    type === 'yarn' ? yarn(rope, { factor, original, ...ramp }) : linear(rope, type === 'linear' ? factor : 1);
  return { ...scaled, magnitude: scaled.magnitude * (get('scaling.attn_factor') ?? 1) };
}
