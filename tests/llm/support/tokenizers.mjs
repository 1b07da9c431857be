// A tokenizer of each kind, as tokenizer.json and as GGUF metadata. The made-up vocabularies are learnt with no regard
// for word borders, so a wrong split gives other ids.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { download } from '../../../scripts/lib/download.mjs';
import { TEXTS } from './texts.mjs';

export const SMOLLM2 = 'HuggingFaceTB/SmolLM2-135M-Instruct';
export const MINILM = 'sentence-transformers/all-MiniLM-L6-v2';

const invisible = Array.from({ length: 256 }, (_, byte) => byte).filter(
  (b) => b < 33 || (b > 126 && b < 161) || b === 173,
);
const BYTE_CHARACTERS = Array.from({ length: 256 }, (_, b) =>
  String.fromCharCode(invisible.includes(b) ? 256 + invisible.indexOf(b) : b),
);

/** Joins the commonest pair of neighbours, `count` times. */
function learnMerges(words, count) {
  const merges = [];
  while (merges.length < count) {
    const counts = new Map();
    for (const word of words) {
      for (let i = 1; i < word.length; i++) {
        const pair = `${word[i - 1]} ${word[i]}`;
        if (word[i - 1] && word[i]) counts.set(pair, (counts.get(pair) ?? 0) + 1);
      }
    }
    const [left, right] = [...counts].reduce((best, entry) => (entry[1] > best[1] ? entry : best))[0].split(' ');
    merges.push([left, right]);
    for (const word of words) {
      for (let i = 1; i < word.length; i++)
        if (word[i - 1] === left && word[i] === right) word.splice(i - 1, 2, left + right);
    }
  }
  return merges;
}

const withoutTags = TEXTS.map((text) => text.replaceAll(/[<>]/g, ''));
const idsOf = (tokens) => Object.fromEntries(tokens.map((token, id) => [token, id]));
const added = (id, content, special, more) => ({
  ...{ id, content, special, single_word: false, lstrip: false, rstrip: false, normalized: false },
  ...more,
});
const BYTE_LEVEL = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true, use_regex: true };

function bosProcessor(token, id) {
  const single = [{ SpecialToken: { id: token, type_id: 0 } }, { Sequence: { id: 'A', type_id: 0 } }];
  return {
    type: 'TemplateProcessing',
    single,
    pair: single,
    special_tokens: { [token]: { id: token, ids: [id], tokens: [token] } },
  };
}

/** The GGUF keys that every kind has. */
function ggufVocabulary(json, spell = (token) => token) {
  const tokens = [];
  for (const [token, id] of Object.entries(json.model.vocab)) tokens[id] = spell(token);
  const types = tokens.map((token) => (json.model.byte_fallback && /^<0x..>$/.test(token) ? 6 : 1));
  for (const { id, content, special } of json.added_tokens) [tokens[id], types[id]] = [content, special ? 3 : 4];
  return { 'tokenizer.ggml.tokens': tokens, 'tokenizer.ggml.token_type': Int32Array.from(types) };
}

function byteLevelGguf(json, pre) {
  return {
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': pre,
    ...ggufVocabulary(json),
    'tokenizer.ggml.merges': json.model.merges.map((pair) => (Array.isArray(pair) ? pair.join(' ') : pair)),
  };
}

/** Ids 0 to 255 are the bytes. After the merges come `<s>`, `<|im_start|>`, `<|im_end|>` and `<think>`. */
export function byteLevel(pre, merges, { pattern, bos, nfc } = {}) {
  // The last is a token that no merge makes, which only `ignore_merges` finds.
  const tokens = [
    ...new Set([...BYTE_CHARACTERS, ...merges.map((pair) => pair.join('')), ...(merges.length > 9 ? ['div'] : [])]),
  ];
  const split = (Regex) => ({ type: 'Split', pattern: { Regex }, behavior: 'Isolated', invert: false });
  const json = {
    version: '1.0',
    added_tokens: ['<s>', '<|im_start|>', '<|im_end|>', '<think>'].map((text, i) =>
      added(tokens.length + i, text, i < 3),
    ),
    normalizer: nfc ? { type: 'NFC' } : null,
    pre_tokenizer: pattern
      ? { type: 'Sequence', pretokenizers: [...[pattern].flat().map(split), { ...BYTE_LEVEL, use_regex: false }] }
      : BYTE_LEVEL,
    post_processor: bos
      ? { type: 'Sequence', processors: [BYTE_LEVEL, bosProcessor('<s>', tokens.length)] }
      : BYTE_LEVEL,
    decoder: BYTE_LEVEL,
    model: { type: 'BPE', ignore_merges: !!bos, vocab: idsOf(tokens), merges },
  };
  const ids = { 'tokenizer.ggml.bos_token_id': tokens.length, 'tokenizer.ggml.eos_token_id': tokens.length + 2 };
  return { json, gguf: { ...byteLevelGguf(json, pre), ...ids } };
}

/** `style` is how tokenizer.json asks for the space before a text. */
function sentencePiece(learnt, characters, style, { rstrip = false } = {}) {
  const bytes = Array.from({ length: 256 }, (_, byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`);
  const pieces = [...new Set([...learnt.map((pair) => pair.join('')), ...characters])];
  const tokens = ['<unk>', '<s>', '</s>', ...bytes, ...pieces];
  const vocab = idsOf(tokens);
  // As transformers converts scores: every way to make each piece, the best piece first.
  const ways = (letters) => letters.map((_, at) => [letters.slice(0, at).join(''), letters.slice(at).join('')]);
  const merges = pieces.flatMap((piece) =>
    ways([...piece]).filter((pair) => pair.every((half) => Object.hasOwn(vocab, half))),
  );
  const replace = { type: 'Replace', pattern: { String: ' ' }, content: '▁' };
  const strip = style === 'none' ? [] : [{ type: 'Strip', content: ' ', start: 1, stop: 0 }];
  const specials = [
    ...tokens.slice(0, 3).entries(),
    [tokens.length, '<|im_start|>'],
    [tokens.length + 1, '<|im_end|>'],
  ];
  const json = {
    version: '1.0',
    added_tokens: specials.map(([id, text]) => added(id, text, true, { rstrip: rstrip && id > 1 })),
    normalizer: {
      prepend: { type: 'Sequence', normalizers: [{ type: 'Prepend', prepend: '▁' }, replace] },
      none: replace,
      first: null,
    }[style],
    pre_tokenizer: {
      prepend: null,
      none: { type: 'Split', pattern: { String: ' ' }, behavior: 'MergedWithPrevious', invert: false },
      first: { type: 'Metaspace', replacement: '▁', prepend_scheme: 'first', split: false },
    }[style],
    post_processor: bosProcessor('<s>', 1),
    decoder: {
      type: 'Sequence',
      decoders: [
        { ...replace, pattern: { String: '▁' }, content: ' ' },
        { type: 'ByteFallback' },
        { type: 'Fuse' },
        ...strip,
      ],
    },
    model: { type: 'BPE', unk_token: '<unk>', fuse_unk: true, byte_fallback: true, vocab, merges },
  };
  const gguf = {
    ...(rstrip && { 'general.architecture': 'phi3' }),
    'tokenizer.ggml.model': 'llama',
    ...ggufVocabulary(json),
    'tokenizer.ggml.scores': Float32Array.from({ length: tokens.length + 2 }, (_, id) => -id),
    'tokenizer.ggml.add_space_prefix': style === 'none' ? false : undefined,
  };
  // GGUF cannot say that only the first stretch of text gets a space.
  return { json, gguf: style === 'first' ? undefined : gguf };
}

export function wordPieceGguf(json) {
  const spell = (token) => (token.startsWith('##') ? token.slice(2) : /^\[\w+\]$/.test(token) ? token : `▁${token}`);
  const { vocab } = json.model;
  return {
    'tokenizer.ggml.model': 'bert',
    ...ggufVocabulary(json, spell),
    'tokenizer.ggml.token_type_count': 2,
    'tokenizer.ggml.unknown_token_id': vocab['[UNK]'],
    'tokenizer.ggml.bos_token_id': vocab['[CLS]'],
    'tokenizer.ggml.seperator_token_id': vocab['[SEP]'],
    'tokenizer.ggml.mask_token_id': vocab['[MASK]'],
  };
}

/** A WordPiece vocabulary of single letters. */
export function letterPieces() {
  const letters = [...'abcdefghijklmnopqrstuvwxyz'];
  const tokens = [
    '[PAD]',
    '[UNK]',
    '[CLS]',
    '[SEP]',
    '[MASK]',
    '.',
    ...letters,
    ...letters.map((letter) => `##${letter}`),
  ];
  const json = {
    version: '1.0',
    added_tokens: tokens.slice(0, 5).map((text, id) => added(id, text, true)),
    normalizer: {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: true,
      strip_accents: null,
      lowercase: true,
    },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: ['[CLS]', 2], sep: ['[SEP]', 3] },
    decoder: null,
    model: {
      type: 'WordPiece',
      unk_token: '[UNK]',
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
      vocab: idsOf(tokens),
    },
  };
  return { json, gguf: wordPieceGguf(json) };
}

/** The patterns as the families' own tokenizer.json files have them. */
const PATTERNS = {
  llama3: String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
  qwen2: String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
  qwen35: String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
  deepseekLlm: [
    '[\r\n]',
    '\\s?[A-Za-zµÀ-ÖØ-öø-ƺƼ-ƿǄ-ʓʕ-ʯͰ-ͳͶͷͻ-ͽͿΆΈ-ΊΌΎ-ΡΣ-ϵϷ-ҁҊ-ԯԱ-ՖႠ-ჅᎠ-Ᏽᏸ-ᏽᲐ-ᲺᲽ-Ჿᴀ-ᴫᵫ-ᵷᵹ-ᶚḀ-ἕἘ-Ἕἠ-ὅὈ-Ὅὐ-ὗὙὛὝὟ-\u1f7dᾀ-ᾴᾶ-ᾼ\u1fbeῂ-ῄῆ-ῌῐ-\u1fd3ῖ-\u1fdbῠ-Ῥῲ-ῴῶ-ῼℂℇℊ-ℓℕℙ-ℝℤ\u2126ℨ\u212a-ℭℯ-ℴℹℼ-ℿⅅ-ⅉⅎↃↄⰀ-ⱻⱾ-ⳤⳫ-ⳮⳲⳳꙀ-ꙭꚀ-ꚛꜢ-ꝯꝱ-ꞇꞋ-ꞎꭰ-ꮿﬀ-ﬆﬓ-ﬗＡ-Ｚａ-ｚ𐐀-𐑏𐒰-𐓓𐓘-𐓻𐲀-𐲲𐳀-𐳲𑢠-𑣟𞤀-𞥃]+',
    '\\s?[!-/:-~！-／：-～‘-‟　-。]+',
    '\\s+$',
    '[一-龥ࠀ-一가-\ud7ff]+',
    '\\p{N}+',
  ],
  deepseekCoder: ['[\r\n]', '\\s?\\p{L}+', '\\s?\\p{P}+', '[一-龥ࠀ-一가-\ud7ff]+', '\\p{N}'],
  deepseekV3: [
    '\\p{N}{1,3}',
    '[一-龥\u3040-ゟ゠-ヿ]+',
    '[!"#$%&\'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+',
  ],
  tekken: String.raw`[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
  gpt4o: String.raw`[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+`,
};

/** As in DeepSeek's files, the turn tokens are not special, and are looked for after normalizing. */
function withPlainTurnTokens({ json }) {
  const plain = (token) => (token.content === '<s>' ? token : { ...token, special: false, normalized: true });
  return { json: { ...json, added_tokens: json.added_tokens.map(plain) } };
}

function withListedMerges({ json, gguf }) {
  const merges = json.model.merges.map((pair) => pair.join(' '));
  const own = { 'tokenizer.ggml.model': 'gemma4', 'tokenizer.ggml.merges': merges, 'tokenizer.ggml.bos_token_id': 1 };
  return { json, gguf: { ...gguf, ...own, 'tokenizer.ggml.scores': undefined } };
}

/** By name: the kind of tokenizer.json, the model type, and tokenizer_config.json. */
export const SETTINGS = {
  'strip_accents: false': ['wordpiece', 'bert', { tokenizer_class: 'BertTokenizer', strip_accents: false }],
  'do_lower_case: false': ['wordpiece', 'bert', { do_lower_case: false }],
  'cased, without accents': ['wordpiece', 'bert', { do_lower_case: false, strip_accents: true }],
  'tokenize_chinese_chars: false': ['wordpiece', 'bert', { tokenize_chinese_chars: false }],
  'a generic class': ['wordpiece', 'bert', { tokenizer_class: 'PreTrainedTokenizerFast', do_lower_case: false }],
  'legacy: false': ['llama2', 'llama', { tokenizer_class: 'LlamaTokenizerFast', legacy: false }],
  'legacy: true': ['llama2', 'llama', { tokenizer_class: 'LlamaTokenizer', legacy: true }],
  'no legacy key': ['llama2', 'llama', { tokenizer_class: 'LlamaTokenizer' }],
  'no class': ['llama2', 'llama', { legacy: false }],
  'add_prefix_space: false': ['mistral', 'llama', { tokenizer_class: 'LlamaTokenizer', add_prefix_space: false }],
  'legacy: false in Mistral': ['llama2', 'mistral', { tokenizer_class: 'LlamaTokenizer', legacy: false }],
  'legacy: false in Phi-3': ['phi3', 'phi3', { tokenizer_class: 'LlamaTokenizer', legacy: false }],
  "Llama's class for bytes": ['llama3', 'llama', { tokenizer_class: 'LlamaTokenizerFast', legacy: true }],
  'add_prefix_space: true': ['gpt2', 'llama', { tokenizer_class: 'GPT2Tokenizer', add_prefix_space: true }],
  'add_bos_token: false': [
    'llama2',
    'llama',
    { tokenizer_class: 'LlamaTokenizer', add_bos_token: false, add_eos_token: true },
  ],
  'add_bos_token: true': ['qwen2', 'qwen2', { bos_token: '<s>', add_bos_token: true }],
  'special tokens that only the settings name': [
    'llama3',
    'mistral',
    { eos_token: 'div', additional_special_tokens: ['~'] },
  ],
  'a named token that is not marked special': ['llama3', 'mistral', { eos_token: '<think>' }],
};

/** GGUF metadata by name, each with tokens of the ordinary type after id 256, and perhaps keys that name some. */
export const END_TOKENS = Object.fromEntries(
  Object.entries({
    turns: ['<|eot_id|> <|eom_id|> <|im_end|> <|end|> <end_of_turn> <|endoftext|> <|end_of_text|> <|im_start|>'],
    rare: ['<EOT> _<EOT> [EOT] [EOS] <eos> </s> <end_of_utterance> <｜end▁of▁sentence｜> <s>'],
    qwen: ['<|fim_prefix|> <|fim_middle|> <|fim_suffix|> <|fim_pad|> <|repo_name|> <|file_sep|>'],
    starcoder: ['<fim_prefix> <fim_pad> <reponame> <filename>'],
    keys: [
      '<a> <b> <c> <d> <e> <f> <|fim_pad|>',
      { eot: 257, eom: 258, fim_pad: 259, fim_rep: 260, fim_sep: 261, fim_mid: 262 },
    ],
    harmony: ['<|end|> <|return|> <|call|>'],
    gemma4: ['</s> <turn|> <|tool_response>'],
  }).map(([name, [texts, ids = {}]]) => {
    const tokens = [...BYTE_CHARACTERS, '~~', ...texts.split(' ')];
    const keys = Object.entries({ bos: 0, eos: 1, ...ids }).map(([key, id]) => [`${key}_token_id`, id]);
    const own = { model: 'gpt2', pre: 'gpt-2', tokens, merges: ['~ ~'], token_type: Int32Array.from(tokens, () => 1) };
    const entries = [...Object.entries(own), ...keys].map(([key, value]) => [`tokenizer.ggml.${key}`, value]);
    return [name, { 'general.architecture': 'llama', ...Object.fromEntries(entries) }];
  }),
);

async function published(repo) {
  return JSON.parse(readFileSync(join(await download(repo, ['tokenizer.json']), 'tokenizer.json'), 'utf8'));
}

/** By kind: `{ json, gguf }`. */
export async function allTokenizers() {
  const byteMerges = learnMerges(
    withoutTags.map((text) => Array.from(Buffer.from(text), (byte) => BYTE_CHARACTERS[byte])),
    500,
  );
  // Characters from U+0500 on are left to the byte fallback.
  const words = withoutTags.map((text) =>
    Array.from(text.replaceAll(' ', '▁'), (c) => (/[!-\u04ff▁]/.test(c) ? c : '')),
  );
  const characters = [...new Set(words.flat()), '<', '>'].filter(Boolean);
  const pieceMerges = learnMerges(words, 300);
  const [smollm, minilm] = await Promise.all([SMOLLM2, MINILM].map(published));
  return {
    smollm: { json: smollm, gguf: byteLevelGguf(smollm, 'smollm') },
    gpt2: byteLevel('gpt-2', byteMerges),
    llama3: byteLevel('llama-bpe', byteMerges, { pattern: PATTERNS.llama3, bos: true }),
    qwen2: byteLevel('qwen2', byteMerges, { pattern: PATTERNS.qwen2, nfc: true }),
    deepseek: withPlainTurnTokens(byteLevel('qwen2', byteMerges, { pattern: PATTERNS.qwen2 })),
    qwen35: byteLevel('qwen35', byteMerges, { pattern: PATTERNS.qwen35, nfc: true }),
    deepseekLlm: byteLevel('deepseek-llm', byteMerges, { pattern: PATTERNS.deepseekLlm }),
    deepseekCoder: byteLevel('deepseek-coder', byteMerges, { pattern: PATTERNS.deepseekCoder }),
    deepseekV3: byteLevel('deepseek-v3', byteMerges, { pattern: PATTERNS.deepseekV3 }),
    ...Object.fromEntries(
      ['lfm2', 'falcon3', 'pixtral'].map((pre) => [
        pre,
        byteLevel(pre, byteMerges, { pattern: PATTERNS.llama3, bos: true }),
      ]),
    ),
    tekken: byteLevel('tekken', byteMerges, { pattern: PATTERNS.tekken, bos: true }),
    gpt4o: byteLevel('gpt-4o', byteMerges, { pattern: PATTERNS.gpt4o }),
    llama2: sentencePiece(pieceMerges, characters, 'prepend'),
    phi3: sentencePiece(pieceMerges, characters, 'prepend', { rstrip: true }),
    gemma3: sentencePiece(pieceMerges, characters, 'none'),
    gemma4: withListedMerges(sentencePiece(pieceMerges, characters, 'none')),
    mistral: sentencePiece(pieceMerges, characters, 'first'),
    wordpiece: { json: { ...minilm, truncation: null, padding: null }, gguf: wordPieceGguf(minilm) },
  };
}
