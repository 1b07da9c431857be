// Makes a tokenizer from GGUF metadata, which only names the steps that tokenizer.json spells out.
import { boolean, check, describe, integer, string } from '../../check.js';
import { badFile, unsupported } from '../../files/file.js';
import { Fields } from '../../files/json.js';
import { decodeNumbers, decodeStrings, isStoredArray, STRING, type StoredArray } from '../../files/metadata.js';
import { forEachIndex } from '../../files/tasks.js';
import type { AddedToken } from './added-tokens.js';
import { ggufEndIds } from './end-tokens.js';
import { PRE_TOKENIZERS } from './gguf-pre-tokenizers.js';
import { bertNormalizer, nfc, normalizerSequence } from './normalizers.js';
import { bertPreTokenizer, byteLevel, METASPACE, preTokenizerSequence, splitAt } from './pre-tokenizers.js';
import type { GgufSource } from './source.js';
import { translate } from './steps.js';
import { bpe, Merges, wordPiece } from './subwords.js';
import { type TextTools, Tokenizer, type TokenizerParts } from './tokenizer.js';

/** GGUF's token types. */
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
  endIds: Set<number>;
  /** The id under a key such as `bos_token_id`. */
  idOf(name: string): number | undefined;
}

type Steps = Omit<TokenizerParts, 'tokens' | 'added'>;
type Maker = (fields: Fields, vocabulary: Vocabulary) => Promise<Steps>;

/** Refuses at once what is not supported. The function that it gives does the slow work. */
export function prepareFromGguf({ metadata, label }: GgufSource): () => Promise<TextTools> {
  const prefix = 'tokenizer.ggml.';
  const all = new Fields(metadata, label);
  const own = Object.entries(metadata).filter(([key]) => key.startsWith(prefix));
  const fields = new Fields(
    Object.fromEntries(own.map(([key, value]) => [key.slice(prefix.length), value])),
    label,
    prefix,
  );
  const model = fields.need('model', string);
  const make = MODELS.get(model)?.(fields);
  if (!make) throw unsupported(`${label}: the tokenizer model ${describe(model)} is not supported`);
  const stored = fields.need('tokens', strings);
  const templates = {
    default: all.get('tokenizer.chat_template', string),
    toolUse: all.get('tokenizer.chat_template.tool_use', string),
  };

  return async () => {
    const vocabulary = await readVocabulary(fields, stored, model);
    const { tokens, added, endIds, idOf } = vocabulary;
    if (model === 'llama' && all.raw('general.architecture') === 'phi3') {
      // Phi-3's tokens swallow the white space after them, which GGUF has no key for.
      for (const token of added) token.rstrip = !['<unk>', '<s>', '<|endoftext|>'].includes(token.content);
    }
    const tokenizer = new Tokenizer({ ...(await make(fields, vocabulary)), tokens, added });
    const names = { bos_token: 'bos', eos_token: 'eos', unk_token: 'unknown', pad_token: 'padding' };
    const named = Object.entries(names).map(([key, name]) => [key, tokens[idOf(name) ?? -1]]);
    return {
      tokenizer,
      endIds,
      templates,
      chatNeedsBos: true,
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

/** What llama.cpp takes for SentencePiece's ids where the file has no key. */
const SENTENCEPIECE_IDS: Record<string, number> = { unknown: 0, bos: 1, eos: 2 };

async function readVocabulary(fields: Fields, stored: StoredArray, model: string): Promise<Vocabulary> {
  const tokens = await decodeStrings(stored);
  const types = perToken(fields, 'token_type', tokens.length);
  const typeOf = (id: number) => Number(types?.[id] ?? NORMAL);
  const idOf = (name: string) => {
    const id = fields.get(`${name}_token_id`, integer(-1));
    return id !== undefined && id in tokens ? id : model === 'llama' ? SENTENCEPIECE_IDS[name] : undefined;
  };
  const ids = new Map<string, number>();
  await forEachIndex(tokens.length, (id) => {
    if (model === 'bert') tokens[id] = wordPieceSpelling(tokens[id], typeOf(id));
    ids.set(tokens[id], id);
  });
  const endIds = new Set(model === 'bert' ? [] : ggufEndIds(ids, idOf));
  // As in llama.cpp, a token that ends an answer is a control token whatever its type. But in Qwen's and Gemma's
  // vocabularies `</s>` is a piece of HTML.
  const isControl = (id: number) => endIds.has(id) && (tokens[id] !== '</s>' || id === idOf('eos'));
  const added: AddedToken[] = [];
  await forEachIndex(tokens.length, (id) => {
    const [type, content] = [isControl(id) && typeOf(id) !== UNKNOWN ? CONTROL : typeOf(id), tokens[id]];
    if (type !== UNKNOWN && type !== CONTROL && type !== USER_DEFINED) return;
    const special = type !== USER_DEFINED || FRAMES_TURN.test(content);
    added.push({ id, content, special });
    if (special && type !== UNKNOWN && ids.get(content) === id) ids.delete(content);
  });
  return { tokens, ids, added, endIds, idOf };
}

/** GGUF marks the start of a word, where WordPiece marks its continuation. */
function wordPieceSpelling(token: string, type: number): string {
  if (token.startsWith(METASPACE)) return token.slice(1);
  return type !== NORMAL || /^\[\w+\]$/.test(token) ? token : `##${token}`;
}

function bosAndEos(fields: Fields, addsBos: boolean, bos?: number, eos?: number): Pick<Steps, 'prefix' | 'suffix'> {
  return {
    prefix: bos !== undefined && (fields.get('add_bos_token', boolean) ?? addsBos) ? [bos] : [],
    suffix: eos !== undefined && fields.get('add_eos_token', boolean) ? [eos] : [],
  };
}

async function readMerges(stored: StoredArray, { tokens, ids }: Vocabulary): Promise<Merges> {
  const [listed, merges] = [await decodeStrings(stored), new Merges(ids, tokens.length)];
  await forEachIndex(listed.length, (rank) => merges.add(listed[rank]));
  return merges;
}

function byteLevelMaker(fields: Fields): Maker {
  const name = fields.get('pre', string) ?? 'default';
  const pre = PRE_TOKENIZERS.find(({ names }) => names.includes(name));
  if (!pre) throw unsupported(`${fields.label}: the pre-tokenizer ${describe(name)} is not supported`);
  const stored = fields.need('merges', strings);
  return async (_, vocabulary) => {
    const [{ ids, idOf }, merges] = [vocabulary, await readMerges(stored, vocabulary)];
    return {
      spelling: 'byte-level',
      addsSpace: false,
      normalize: normalizerSequence(pre.nfc ? [nfc] : []),
      split: preTokenizerSequence([...pre.patterns.map((pattern) => splitAt(translate(pattern))), byteLevel]),
      encodeWord: bpe({ ids, rank: merges.rank, ignoreMerges: pre.ignoreMerges }),
      ...bosAndEos(fields, pre.addsBos ?? false, idOf('bos'), idOf('eos')),
    };
  };
}

const sentencePiece: Maker = async (fields, { tokens, ids, idOf }) => {
  const scores = perToken(fields, 'scores', tokens.length);
  const addsSpace = fields.get('add_space_prefix', boolean) ?? true;
  const unknownId = idOf('unknown') as number;
  const rank = (left: string, right: string) => {
    const id = ids.get(left + right);
    return id === undefined || id === unknownId ? undefined : -Number(scores?.[id] ?? 0);
  };
  return {
    spelling: 'sentencepiece',
    addsSpace,
    normalize: (text) => (addsSpace && text ? ` ${text}` : text).replaceAll(' ', METASPACE),
    split: (text) => [text],
    encodeWord: bpe({ ids, rank, byteFallback: true, unknown: tokens[unknownId], fuseUnknown: true }),
    ...bosAndEos(fields, true, idOf('bos'), idOf('eos')),
  };
};

/** SentencePiece's spelling, with a list of merges in the place of scores. */
function gemma4Maker(fields: Fields): Maker {
  const stored = fields.need('merges', strings);
  return async (_, vocabulary) => {
    const [{ ids, idOf }, { rank }] = [vocabulary, await readMerges(stored, vocabulary)];
    return {
      spelling: 'sentencepiece',
      addsSpace: false,
      normalize: (text) => text.replaceAll(' ', METASPACE),
      split: (text) => [text],
      encodeWord: bpe({ ids, rank, byteFallback: true }),
      ...bosAndEos(fields, true, idOf('bos'), idOf('eos')),
    };
  };
}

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
    split: bertPreTokenizer,
    encodeWord: wordPiece(ids, need('[UNK]', 'unknown')),
    prefix: [need('[CLS]', 'cls', 'bos')],
    // The key is misspelt in the format.
    suffix: [need('[SEP]', 'seperator', 'eos')],
  };
};

/** By the value of `tokenizer.ggml.model`. */
const MODELS = /* @__PURE__ */ new Map<string, (fields: Fields) => Maker>([
  ['gpt2', byteLevelMaker],
  ['llama', () => sentencePiece],
  ['gemma4', gemma4Maker],
  ['bert', () => bert],
]);
