// The model code knows tensors by their GGUF names. These are the names that checkpoints use for them.
import type { Architecture } from './config.js';

const DECODER = new Map([
  ['embed_tokens', 'token_embd'],
  ['norm', 'output_norm'],
  ['lm_head', 'output'],
  ['input_layernorm', 'attn_norm'],
  ['self_attn.q_proj', 'attn_q'],
  ['self_attn.k_proj', 'attn_k'],
  ['self_attn.v_proj', 'attn_v'],
  ['self_attn.qkv_proj', 'attn_qkv'],
  ['self_attn.q_norm', 'attn_q_norm'],
  ['self_attn.k_norm', 'attn_k_norm'],
  ['self_attn.o_proj', 'attn_output'],
  ['post_attention_layernorm', 'ffn_norm'],
  ['mlp.gate_proj', 'ffn_gate'],
  ['mlp.up_proj', 'ffn_up'],
  ['mlp.gate_up_proj', 'ffn_up'],
  ['mlp.down_proj', 'ffn_down'],
  ['mlp.gate', 'ffn_gate_inp'],
  ['mlp.experts.gate_proj', 'ffn_gate_exps'],
  ['mlp.experts.up_proj', 'ffn_up_exps'],
  ['mlp.experts.gate_up_proj', 'ffn_gate_up_exps'],
  ['mlp.experts.down_proj', 'ffn_down_exps'],
]);

const GEMMA = new Map([
  ...DECODER,
  ['post_attention_layernorm', 'post_attention_norm'],
  ['pre_feedforward_layernorm', 'ffn_norm'],
  ['post_feedforward_layernorm', 'post_ffw_norm'],
]);

const BERT = new Map([
  ['embeddings.word_embeddings', 'token_embd'],
  ['embeddings.position_embeddings', 'position_embd'],
  ['embeddings.token_type_embeddings', 'token_types'],
  ['embeddings.LayerNorm', 'token_embd_norm'],
  ['attention.self.query', 'attn_q'],
  ['attention.self.key', 'attn_k'],
  ['attention.self.value', 'attn_v'],
  ['attention.output.dense', 'attn_output'],
  ['attention.output.LayerNorm', 'attn_output_norm'],
  ['intermediate.dense', 'ffn_up'],
  ['output.dense', 'ffn_down'],
  ['output.LayerNorm', 'layer_output_norm'],
]);

const NAME = /^(?:(?:model|language_model|bert|encoder)\.)*(?:layers?\.(\d+)\.)?(.*?)(?:\.(weight|gamma|bias|beta))?$/s;

/** The GGUF name of a checkpoint's tensor, and which expert it is if GGUF stacks it with others. */
export function ggufName(architecture: Architecture, name: string): { name: string; expert?: number } | undefined {
  const [, layer, path, suffix] = NAME.exec(name) ?? [];
  const expert = /^mlp\.experts\.(\d+)\./.exec(path)?.[1];
  const table = architecture === 'bert' ? BERT : architecture === 'gemma3' ? GEMMA : DECODER;
  const stem = table.get(expert ? path.replace(`.${expert}.`, '.') : path);
  if (!stem) return undefined;
  const kind = suffix === 'bias' || suffix === 'beta' ? 'bias' : 'weight';
  return { name: `${layer ? `blk.${layer}.` : ''}${stem}.${kind}`, expert: expert ? Number(expert) : undefined };
}
