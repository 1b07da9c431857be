// What tokenizer_config.json changes. Transformers builds some kinds of tokenizer from it rather than from tokenizer.json.
import { boolean, isPlainObject, string } from '../../check.js';
import { Fields, type Json } from '../../files/json.js';
import { findStep, steps } from './steps.js';

/** The classes that take tokenizer.json as it stands, as happens too when none is named. */
const GENERIC_CLASS = /^(PreTrainedTokenizer|TokenizersBackend|)$/;
/** The model types for which transformers uses a generic class, whichever the file names. */
const GENERIC_MODEL_TYPES = ['mistral', 'phi3'];

/** The fields of a BertNormalizer, by the setting that overrides each. */
const BERT_FIELDS = {
  do_lower_case: 'lowercase',
  strip_accents: 'strip_accents',
  tokenize_chinese_chars: 'handle_chinese_chars',
};

function tokenizerClass(settings: Fields, modelType = ''): string | undefined {
  const name =
    settings.get('tokenizer_class', string)?.replace(/Fast$/, '') ??
    (/^(distil)?bert$/.test(modelType) ? 'BertTokenizer' : '');
  return GENERIC_MODEL_TYPES.includes(modelType) || GENERIC_CLASS.test(name) ? undefined : name;
}

function overridden(list: Fields[], type: string, values: Json): Fields[] {
  return list.map((step) => (step.raw('type') === type ? new Fields({ ...step.values, ...values }, step.label) : step));
}

/** The steps of the normalizer and of the pre-tokenizer, as `AutoTokenizer` ends up with them. */
export function stepsInEffect(
  file: Fields,
  settings: Fields,
  modelType?: string,
): { normalizers: Fields[]; preTokenizers: Fields[] } {
  const normalizers = steps(file.child('normalizer'), 'normalizers');
  const preTokenizers = steps(file.child('pre_tokenizer'), 'pretokenizers');
  const name = tokenizerClass(settings, modelType);
  if (name === undefined) return { normalizers, preTokenizers };

  const addsSpace = settings.get('add_prefix_space', boolean);
  if (name === 'LlamaTokenizer') {
    // DeepSeek's files name this class for a byte-level vocabulary.
    if (file.child('model').raw('byte_fallback') !== true || findStep(preTokenizers, 'ByteLevel'))
      return { normalizers, preTokenizers };
    const scheme = addsSpace === false ? 'never' : settings.get('legacy', boolean) ? 'always' : 'first';
    return {
      normalizers: [],
      preTokenizers: [new Fields({ type: 'Metaspace', prepend_scheme: scheme, split: false }, file.label)],
    };
  }
  const given = Object.entries(BERT_FIELDS).filter(([key]) => Object.hasOwn(settings.values, key));
  const bert = Object.fromEntries(given.map(([key, field]) => [field, settings.get(key, boolean)]));
  return {
    normalizers: overridden(normalizers, 'BertNormalizer', bert),
    preTokenizers:
      addsSpace === undefined ? preTokenizers : overridden(preTokenizers, 'ByteLevel', { add_prefix_space: addsSpace }),
  };
}

/** A token is given as its text, or as an object that holds it. */
function contentOf(token: unknown): string[] {
  const content = isPlainObject(token) ? token.content : token;
  return typeof content === 'string' ? [content] : [];
}

/** Such as `bos_token`. */
export function namedTokensOf(settings: Fields): Record<string, string> {
  const extra = settings.raw('extra_special_tokens');
  const entries = Object.entries({ ...settings.values, ...(isPlainObject(extra) && extra) });
  return Object.fromEntries(
    entries.flatMap(([key, token]) =>
      key.endsWith('_token') ? contentOf(token).map((content) => [key, content]) : [],
    ),
  );
}

/** The special tokens that have no name. */
export function extraTokensOf(settings: Fields): string[] {
  const lists = ['additional_special_tokens', 'extra_special_tokens'].map((key) => settings.raw(key));
  return lists.filter(Array.isArray).flat().flatMap(contentOf);
}
