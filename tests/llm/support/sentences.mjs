// The tiny BERT as sentence-transformers saves a model, with each of the settings that change its vectors.
import { modelFiles, tinyModel } from './models.mjs';

function saved({ encoder = {}, tokenizer = {}, pooling = {}, settings = {}, cased = false }) {
  const model = tinyModel('bert');
  const normalizer = { ...model.tokenizer.normalizer, lowercase: !cased };
  const { 'model.gguf': _, ...files } = modelFiles({ ...model, tokenizer: { ...model.tokenizer, normalizer } });
  const module = (idx, path, type) => ({ idx, name: String(idx), path, type: `sentence_transformers.models.${type}` });
  const json = {
    'modules.json': [module(0, '', 'Transformer'), module(1, '1_Pooling', 'Pooling')],
    'sentence_bert_config.json': encoder,
    'tokenizer_config.json': {
      ...{ tokenizer_class: 'PreTrainedTokenizerFast', pad_token: '[PAD]', cls_token: '[CLS]', sep_token: '[SEP]' },
      // What transformers writes for "no limit".
      ...{ model_max_length: 1e30, ...tokenizer },
    },
    '1_Pooling/config.json': { word_embedding_dimension: 128, pooling_mode_mean_tokens: true, ...pooling },
    'config_sentence_transformers.json': { prompts: {}, default_prompt_name: null, ...settings },
  };
  return {
    ...files,
    ...Object.fromEntries(Object.entries(json).map(([name, value]) => [name, JSON.stringify(value)])),
  };
}

const prompts = { query: 'find ', document: 'text ' };

export const SENTENCE_MODELS = {
  'a prompt that is not the default': () => saved({ settings: { prompts } }),
  'a default prompt': () => saved({ settings: { prompts, default_prompt_name: 'query' } }),
  'a prompt that is not pooled': () =>
    saved({ settings: { prompts, default_prompt_name: 'query' }, pooling: { include_prompt: false } }),
  model_max_length: () => saved({ tokenizer: { model_max_length: 12 } }),
  'max_seq_length before model_max_length': () =>
    saved({ encoder: { max_seq_length: 14 }, tokenizer: { model_max_length: 12 } }),
  do_lower_case: () => saved({ encoder: { do_lower_case: true }, cased: true }),
};

export const SENTENCE = 'The quick brown fox.';
