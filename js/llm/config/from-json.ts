// Reads the config.json of a Hugging Face checkpoint, as transformers 4 and 5 write it.

import { arrayOf, boolean, describe, integer, string } from '../../check.js';
import { unsupported } from '../../files/file.js';
import type { Fields } from '../../files/json.js';
import {
  type Architecture,
  type Config,
  chooseContext,
  consistent,
  type Experts,
  LIMIT,
  type Pooling,
  periodicWindows,
  refuseArchitecture,
} from './config.js';
import { RopeReader } from './rope-from-json.js';

/** What transformers assumes for the keys that a config leaves out. */
interface Family {
  architecture: Architecture;
  context: number;
  eps?: number;
  headSize?: number;
  heads?: number;
  kvHeads?: number;
  vocabSize?: number;
}

const GEMMA3: Family = {
  architecture: 'gemma3',
  context: 131072,
  headSize: 256,
  heads: 8,
  kvHeads: 4,
  vocabSize: 262208,
};
const FAMILIES = new Map<string, Family>([
  ['llama', { architecture: 'llama', context: 2048 }],
  ['mistral', { architecture: 'llama', context: 131072, kvHeads: 8 }],
  ['qwen2', { architecture: 'qwen2', context: 32768 }],
  ['qwen3', { architecture: 'qwen3', context: 32768, headSize: 128 }],
  ['qwen3_moe', { architecture: 'qwen3moe', context: 32768 }],
  ['gemma3', GEMMA3],
  ['gemma3_text', GEMMA3],
  ['phi3', { architecture: 'phi3', context: 4096, eps: 1e-5 }],
  ['bert', { architecture: 'bert', context: 512, eps: 1e-12 }],
]);

const ACTIVATIONS = new Map<string, Config['activation']>([
  ['silu', 'silu'],
  ['swish', 'silu'],
  ['gelu', 'gelu'],
  ['gelu_new', 'geluTanh'],
  ['gelu_pytorch_tanh', 'geluTanh'],
]);

/** The files in which sentence-transformers says how to embed. */
export interface SentenceFiles {
  pooling?: Fields;
  settings?: Fields;
}

function modelType(file: Fields): string {
  const named = file.get('architectures', arrayOf(string))?.[0]?.replace(/(For[A-Z]\w+|Model)$/, '');
  return (
    file.get('model_type', string) ?? named?.replace('Moe', '_moe').toLowerCase() ?? file.need('model_type', string)
  );
}

export function configFromJson(file: Fields, wantedContext?: number, sentence: SentenceFiles = {}): Config {
  const type = modelType(file);
  const family = FAMILIES.get(type) ?? refuseArchitecture(file.label, type);
  if (file.raw('quantization_config') !== undefined) {
    const method = describe(file.child('quantization_config').raw('quant_method'));
    throw unsupported(
      `${file.label}: weights quantised by ${method} are not supported; use float weights or a GGUF file`,
    );
  }
  const { architecture } = family;
  const [isGemma, isBert] = [architecture === 'gemma3', architecture === 'bert'];
  const fields = isGemma && file.raw('text_config') ? file.child('text_config') : file;
  const or = (key: string, limit: keyof typeof LIMIT, usual: number | undefined): number =>
    usual === undefined ? fields.need(key, LIMIT[limit]) : (fields.get(key, LIMIT[limit]) ?? usual);

  const embeddingSize = fields.need('hidden_size', LIMIT.width);
  const layers = fields.need('num_hidden_layers', LIMIT.layers);
  const heads = or('num_attention_heads', 'heads', family.heads);
  const headSize = or('head_dim', 'headSize', family.headSize ?? embeddingSize / heads);
  const trained = or('max_position_embeddings', 'context', family.context);
  const usualContext = Math.min(trained, sentence.settings?.get('max_seq_length', integer(1)) ?? trained);
  const contextLength = chooseContext(wantedContext, usualContext);
  const ropes = new RopeReader(fields, Math.min(headSize, 1024), trained, contextLength);
  const experts = architecture === 'qwen3moe' ? readExperts(fields) : undefined;
  refuseVariants(fields, isBert);
  return consistent(file.label, {
    architecture,
    vocabSize: or('vocab_size', 'vocabulary', family.vocabSize),
    embeddingSize,
    feedForwardSize: or('intermediate_size', 'width', experts?.size),
    layers,
    heads,
    kvHeads: or(
      'num_key_value_heads',
      'heads',
      'num_key_value_heads' in fields.values ? heads : (family.kvHeads ?? heads),
    ),
    headSize,
    contextLength,
    normEps: or(isBert ? 'layer_norm_eps' : 'rms_norm_eps', 'eps', family.eps ?? 1e-6),
    normOffset: isGemma ? 1 : 0,
    activation: readActivation(fields, architecture),
    embeddingScale: isGemma ? Math.sqrt(embeddingSize) : 1,
    attentionScale: (isGemma ? or('query_pre_attn_scalar', 'positive', 256) : headSize) ** -0.5,
    attentionSoftcap: isGemma ? fields.get('attn_logit_softcapping', LIMIT.positive) : undefined,
    logitSoftcap: isGemma ? fields.get('final_logit_softcapping', LIMIT.positive) : undefined,
    windows: readWindows(fields, type, layers),
    rope: ropes.global(isGemma ? 1e6 : 1e4),
    localRope: isGemma ? ropes.local() : undefined,
    maxContextLength: ropes.reach,
    experts,
    pooling: isBert ? readPooling(sentence.pooling) : undefined,
  });
}

/** Settings that would change the arithmetic, and that no supported model uses. */
function refuseVariants(fields: Fields, isBert: boolean): void {
  const usual = {
    use_bidirectional_attention: false,
    ...(isBert && { position_embedding_type: 'absolute', is_decoder: false }),
  };
  for (const [key, value] of Object.entries(usual)) {
    const found = fields.raw(key) ?? value;
    if (found !== value) throw unsupported(`${fields.label}: ${key} is ${describe(found)}, which is not supported`);
  }
}

function readActivation(fields: Fields, architecture: Architecture): Config['activation'] {
  const name =
    architecture === 'gemma3'
      ? (fields.get('hidden_activation', string) ?? 'gelu_pytorch_tanh')
      : (fields.get('hidden_act', string) ?? (architecture === 'bert' ? 'gelu' : 'silu'));
  const activation = ACTIVATIONS.get(name);
  if (!activation) throw unsupported(`${fields.label}: the activation ${describe(name)} is not supported`);
  return activation;
}

function readExperts(fields: Fields): Experts {
  return {
    count: fields.get('num_local_experts', LIMIT.experts) ?? fields.need('num_experts', LIMIT.experts),
    used: fields.get('num_experts_per_tok', LIMIT.heads) ?? 8,
    size: fields.need('moe_intermediate_size', LIMIT.width),
    normalize: fields.get('norm_topk_prob', boolean) ?? false,
  };
}

function readWindows(fields: Fields, type: string, layers: number): number[] {
  const isQwen = type.startsWith('qwen');
  const used = isQwen ? fields.get('use_sliding_window', boolean) : type !== 'llama' && type !== 'bert';
  // Here alone, null differs from a missing key: it turns the window off.
  const usual = type === 'phi3' || 'sliding_window' in fields.values ? 0 : 4096;
  const window = used ? (fields.get('sliding_window', LIMIT.window) ?? usual) : 0;
  const types = fields.get('layer_types', arrayOf(string));
  if (types) return types.map((kind) => (kind === 'sliding_attention' ? window : 0));
  if (type.startsWith('gemma3')) {
    const period =
      fields.get('sliding_window_pattern', LIMIT.layers) ?? fields.get('_sliding_window_pattern', LIMIT.layers);
    return periodicWindows(layers, window, period ?? 6);
  }
  const first = isQwen && type !== 'qwen3_moe' ? (fields.get('max_window_layers', integer(0)) ?? 28) : 0;
  return Array.from({ length: layers }, (_, layer) => (layer >= first ? window : 0));
}

function readPooling(fields: Fields | undefined): Pooling {
  if (!fields) return 'mean';
  const flags = Object.keys(fields.values).filter((key) => key.startsWith('pooling_mode_') && fields.raw(key) === true);
  const mode = fields.get('pooling_mode', string) ?? flags.map((key) => key.slice('pooling_mode_'.length)).join(' + ');
  // Dividing by the root of the length gives the same direction as the mean.
  if (/^mean(_sqrt_len)?(_tokens)?$/.test(mode)) return 'mean';
  if (/^cls(_token)?$/.test(mode)) return 'first';
  if (mode === 'lasttoken') return 'last';
  throw unsupported(`${fields.label}: the pooling ${describe(mode)} is not supported`);
}
