// Makes a tokenizer from GGUF metadata, which only names the steps that tokenizer.json spells out.
import { boolean, check, describe, integer, string } from '../../check.js';
import { badFile, unsupported } from '../../files/file.js';
import { Fields } from '../../files/json.js';
import { decodeNumbers, decodeStrings, isStoredArray, STRING, type StoredArray } from '../../files/metadata.js';
import { forEachIndex } from '../../files/tasks.js';
import type { AddedToken } from './added-tokens.js';
import { allOf, bertNormalizer, nfc } from './normalizers.js';
import type { TextSource } from './source.js';
import { bertSplitter, byteLevel, GPT2_PATTERN, inTurn, SPACE_SIGN, splitAt } from './splitters.js';
import { translate } from './steps.js';
import { END_OF_TURN, type TextTools, Tokenizer, type TokenizerParts } from './tokenizer.js';
import { bpe, Merges, wordPiece } from './words.js';

interface PreTokenizer {
  names: string[];
  patterns: string[];
  wholeWords?: boolean;
  addsBos?: boolean;
  nfc?: boolean;
}

const CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const LEAD = String.raw`[^\r\n\p{L}\p{N}]?`;
const UPPER = String.raw`[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`;
const LOWER = String.raw`[\p{Ll}\p{Lm}\p{Lo}\p{M}]`;
const rest = (digits: number, slash = '') =>
  String.raw`\p{N}{1,${digits}}| ?[^\s\p{L}\p{N}]+[\r\n${slash}]*|\s*[\r\n]+|\s+(?!\S)|\s+`;
const byLetters = (digits: number) => String.raw`${CONTRACTION}|${LEAD}\p{L}+|${rest(digits)}`;
const byCase = (ending: string, digits: number) =>
  `${LEAD}${UPPER}*${LOWER}+${ending}|${LEAD}${UPPER}+${LOWER}*${ending}|${rest(digits, '/')}`;

const PRE_TOKENIZERS: PreTokenizer[] = [
  { names: ['gpt-2', 'phi-2', 'mpt', 'olmo'], patterns: [GPT2_PATTERN] },
  { names: ['smollm', 'starcoder', 'refact'], patterns: [String.raw`\p{N}`, GPT2_PATTERN] },
  { names: ['llama-bpe', 'llama3', 'llama-v3'], patterns: [byLetters(3)], wholeWords: true, addsBos: true },
  { names: ['dbrx', 'smaug-bpe'], patterns: [byLetters(3)] },
  { names: ['qwen2', 'deepseek-r1-qwen'], patterns: [byLetters(1)], nfc: true },
  { names: ['tekken'], patterns: [byCase('', 1)], wholeWords: true, addsBos: true },
  { names: ['gpt-4o'], patterns: [byCase(`${CONTRACTION}?`, 3)] },
  // What llama.cpp does for a file from before the key existed.
  { names: ['default'], patterns: [String.raw`[\p{P}$+<=>^~|]+`, GPT2_PATTERN, String.raw`\p{N}+`, '[0-9]{3}'] },
];

const [NORMAL, UNKNOWN, CONTROL, USER_DEFINED] = [1, 2, 3, 4];
/** Some converters mark the tokens that frame a turn as ordinary added ones. */
const FRAMES_TURN = /^(<\|\w+\|>|<start_of_turn>|\[\/?INST\])$/;

const strings = /* @__PURE__ */ check<StoredArray>(
  'a list of strings',
  (value) => isStoredArray(value) && value.kind === STRING,
);
const numbers = /* @__PURE__ */ check<StoredArray>(
  'a list of numbers',
  (value) => isStoredArray(value) && value.kind !== STRING,
);

interface Vocabulary {
  tokens: string[];
  /** Without the control tokens, which no text may spell by accident. */
  ids: Map<string, number>;
  added: AddedToken[];
  /** The id under a key such as `bos_token_id`. */
  idOf(name: string): number | undefined;
}

type Steps = Omit<TokenizerParts, 'tokens' | 'added'>;
type Maker = (fields: Fields, vocabulary: Vocabulary) => Promise<Steps>;

/** Refuses at once what is not supported. The function that it gives does the slow work. */
export function prepareFromGguf({
  metadata,
  label,
}: Extract<TextSource, { format: 'gguf' }>): () => Promise<TextTools> {
  const prefix = 'tokenizer.ggml.';
  const all = new Fields(metadata, label);
  const own = Object.entries(metadata).filter(([key]) => key.startsWith(prefix));
  const fields = new Fields(
    Object.fromEntries(own.map(([key, value]) => [key.slice(prefix.length), value])),
    label,
    prefix,
  );
  const model = fields.need('model', string);
  const make = model === 'gpt2' ? byteLevelMaker(fields) : model === 'llama' ? sentencePiece : model === 'bert' && bert;
  if (!make) throw unsupported(`${label}: the tokenizer model ${describe(model)} is not supported`);
  const stored = fields.need('tokens', strings);

  return async () => {
    const vocabulary = await readVocabulary(fields, stored, model === 'bert');
    const { tokens, added, idOf } = vocabulary;
    if (model === 'llama' && all.raw('general.architecture') === 'phi3') {
      // Phi-3's tokens swallow the white space after them, which GGUF has no key for.
      for (const token of added) token.rstrip = !['<unk>', '<s>', '<|endoftext|>'].includes(token.content);
    }
    const tokenizer = new Tokenizer({ ...(await make(fields, vocabulary)), tokens, added });
    const names = { bos_token: 'bos', eos_token: 'eos', unk_token: 'unknown', pad_token: 'padding' };
    const named = Object.entries(names).map(([key, name]) => [key, tokens[idOf(name) ?? -1]]);
    return {
      tokenizer,
      endIds: ['eos', 'eot', 'eom'].flatMap((name) => idOf(name) ?? []),
      template: all.get('tokenizer.chat_template', string),
      namedTokens: Object.fromEntries(named.filter(([, token]) => token !== undefined)),
    };
  };
}

function perToken(fields: Fields, key: string, count: number): ArrayLike<number | bigint> | undefined {
  const stored = fields.get(key, numbers);
  if (stored && stored.count < count)
    throw badFile(`${fields.label}: ${key} has ${stored.count} values for ${count} tokens`);
  return stored && decodeNumbers(stored);
}

async function readVocabulary(fields: Fields, stored: StoredArray, isBert: boolean): Promise<Vocabulary> {
  const tokens = await decodeStrings(stored);
  const types = perToken(fields, 'token_type', tokens.length);
  const ids = new Map<string, number>();
  const added: AddedToken[] = [];
  await forEachIndex(tokens.length, (id) => {
    const type = Number(types?.[id] ?? NORMAL);
    const content = isBert ? wordPieceSpelling(tokens[id], type) : tokens[id];
    tokens[id] = content;
    if (type === UNKNOWN || type === CONTROL || type === USER_DEFINED) {
      const special = type !== USER_DEFINED || FRAMES_TURN.test(content) || END_OF_TURN.test(content);
      added.push({ id, content, special });
      if (special && type !== UNKNOWN) return;
    }
    ids.set(content, id);
  });
  const idOf = (name: string) => {
    const id = fields.get(`${name}_token_id`, integer(-1));
    return id !== undefined && id in tokens ? id : undefined;
  };
  return { tokens, ids, added, idOf };
}

/** GGUF marks the start of a word, where WordPiece marks its continuation. */
function wordPieceSpelling(token: string, type: number): string {
  if (token.startsWith(SPACE_SIGN)) return token.slice(1);
  return type !== NORMAL || /^\[\w+\]$/.test(token) ? token : `##${token}`;
}

function wrapping(fields: Fields, addsBos: boolean, bos?: number, eos?: number): Pick<Steps, 'prefix' | 'suffix'> {
  return {
    prefix: bos !== undefined && (fields.get('add_bos_token', boolean) ?? addsBos) ? [bos] : [],
    suffix: eos !== undefined && fields.get('add_eos_token', boolean) ? [eos] : [],
  };
}

function byteLevelMaker(fields: Fields): Maker {
  const name = fields.get('pre', string) ?? 'default';
  const pre = PRE_TOKENIZERS.find(({ names }) => names.includes(name));
  if (!pre) throw unsupported(`${fields.label}: the pre-tokenizer ${describe(name)} is not supported`);
  const stored = fields.need('merges', strings);
  return async (_, { tokens, ids, idOf }) => {
    const [listed, merges] = [await decodeStrings(stored), new Merges(ids, tokens.length)];
    await forEachIndex(listed.length, (rank) => merges.add(listed[rank]));
    return {
      spelling: 'byte-level',
      addsSpace: false,
      normalize: allOf(pre.nfc ? [nfc] : []),
      split: inTurn([...pre.patterns.map((pattern) => splitAt(translate(pattern))), byteLevel]),
      encodeWord: bpe({ ids, rank: merges.rank, wholeWords: pre.wholeWords }),
      ...wrapping(fields, pre.addsBos ?? false, idOf('bos'), idOf('eos')),
    };
  };
}

const sentencePiece: Maker = async (fields, { tokens, ids, idOf }) => {
  const scores = perToken(fields, 'scores', tokens.length);
  const addsSpace = fields.get('add_space_prefix', boolean) ?? true;
  const unknownId = idOf('unknown') ?? 0;
  const rank = (left: string, right: string) => {
    const id = ids.get(left + right);
    return id === undefined || id === unknownId ? undefined : -Number(scores?.[id] ?? 0);
  };
  return {
    spelling: 'sentencepiece',
    addsSpace,
    normalize: (text) => (addsSpace && text ? ` ${text}` : text).replaceAll(' ', SPACE_SIGN),
    split: (text) => [text],
    encodeWord: bpe({ ids, rank, byteFallback: true, unknown: tokens[unknownId], fuseUnknown: true }),
    ...wrapping(fields, true, idOf('bos') ?? 1, idOf('eos') ?? 2),
  };
};

const bert: Maker = async (fields, { tokens, ids, idOf }) => {
  const need = (content: string, ...names: string[]) => {
    const id = names.map(idOf).find((found) => found !== undefined) ?? tokens.indexOf(content);
    if (id < 0) throw badFile(`${fields.label}: the vocabulary has no ${content} token`);
    return id;
  };
  return {
    spelling: 'wordpiece',
    addsSpace: true,
    normalize: bertNormalizer({ lower: fields.get('normalizer.lowercase', boolean) ?? !ids.has('A') }),
    split: bertSplitter,
    encodeWord: wordPiece(ids, need('[UNK]', 'unknown')),
    prefix: [need('[CLS]', 'cls', 'bos')],
    // The key is misspelt in the format.
    suffix: [need('[SEP]', 'seperator', 'eos')],
  };
};
