// Makes a tokenizer from tokenizer.json and tokenizer_config.json.
import { arrayOf, boolean, describe, integer, string } from '../../check.js';
import { badFile, unsupported } from '../../files/file.js';
import { Fields } from '../../files/json.js';
import type { AddedToken } from './added-tokens.js';
import { END_OF_TURN, isExcepted } from './end-tokens.js';
import { type SplitJson, splitJson } from './json-pieces.js';
import { normalizerSequence, readNormalizer } from './normalizers.js';
import { FIRST, type PairFrame, SECOND } from './pairs.js';
import { prependScheme, preTokenizerSequence, readPreTokenizer } from './pre-tokenizers.js';
import { extraTokensOf, namedTokensOf, stepsInEffect } from './settings.js';
import type { JsonSource } from './source.js';
import { findStep, steps } from './steps.js';
import { bpe, byteTokens, Merges, type WordEncoder, wordPiece } from './subwords.js';
import { type TextTools, Tokenizer, type TokenizerParts } from './tokenizer.js';
import { unigram } from './unigram.js';

/** The limit on a vocabulary, as on an array in GGUF's metadata. */
const MAX_ID = 1 << 22;
/** WordPiece is cubic in the length of a word. BERT's limit is 100. */
const MAX_WORD_LENGTH = 1000;
const id = /* @__PURE__ */ integer(0, MAX_ID);

/** Refuses what is not supported. The function that it gives does the slow work. */
export async function prepareFromJson(source: JsonSource): Promise<() => Promise<TextTools>> {
  const { outline, pieces } = await splitJson(source.tokenizer, source.label);
  const file = new Fields(outline, source.label);
  const settings = new Fields(source.settings, 'tokenizer_config.json');
  const model = file.child('model');
  const type =
    model.get('type', string) ??
    (model.raw('merges') ? 'BPE' : model.raw('unk_id') === undefined ? 'WordPiece' : 'Unigram');
  const marks = [model.raw('continuing_subword_prefix') || '', model.raw('end_of_word_suffix') || ''].join('');
  if (!((/^(BPE|Unigram)$/.test(type) && marks === '') || (type === 'WordPiece' && (marks === '##' || marks === '')))) {
    const marked = marks && ` with the word mark ${describe(marks)}`;
    throw unsupported(`${file.label}: the tokenizer model ${describe(type)}${marked} is not supported`);
  }
  const { normalizers, preTokenizers } = stepsInEffect(file, settings, source.modelType);
  const metaspace = findStep(preTokenizers, 'Metaspace');
  const fixed: Omit<TokenizerParts, 'tokens' | 'encodeWord'> = {
    spelling:
      type === 'WordPiece' ? 'wordpiece' : findStep(preTokenizers, 'ByteLevel') ? 'byte-level' : 'sentencepiece',
    addsSpace:
      type === 'WordPiece' ||
      !!findStep(normalizers, 'Prepend') ||
      (!!metaspace && prependScheme(metaspace) !== 'never'),
    added: readAddedTokens(file, settings),
    normalize: normalizerSequence(normalizers.map(readNormalizer)),
    split: preTokenizerSequence(preTokenizers.map(readPreTokenizer)),
    ...readPostProcessor(file),
  };
  return async () => {
    const { tokens, ids, scores } = await (type === 'Unigram' ? readPieces : readVocabulary)(source.label, pieces);
    for (const token of fixed.added) tokens[token.id] = token.content;
    const encodeWord =
      type === 'BPE'
        ? await readBpe(model, ids, tokens.length, pieces)
        : scores
          ? readUnigram(model, ids, scores)
          : readWordPiece(model, ids);
    const namedTokens = namedTokensOf(settings);
    const added = withSpecial(fixed.added, settings, ids);
    const isAdded = (text: string) => added.some(({ content }) => content === text);
    const endsTurn = (text: string) => END_OF_TURN.has(text) && !isExcepted(text, isAdded);
    const ends = added.filter(({ content }) => content === namedTokens.eos_token || endsTurn(content));
    return {
      tokenizer: new Tokenizer({ ...fixed, added, tokens, encodeWord }),
      endIds: new Set([...source.endIds, ...ends.map(({ id }) => id)]),
      templates: source.templates,
      chatNeedsBos: false,
      namedTokens,
    };
  };
}

/** As in transformers, a token that the settings name is special, and is added if tokenizer.json does not list it. */
function withSpecial(listed: AddedToken[], settings: Fields, ids: Map<string, number>): AddedToken[] {
  const [named, contents] = [Object.values(namedTokensOf(settings)), new Set(listed.map(({ content }) => content))];
  const unlisted = [...named, ...extraTokensOf(settings)].filter(
    (content) => ids.has(content) && !contents.has(content),
  );
  return [
    ...listed.map((token) => (named.includes(token.content) ? { ...token, special: true } : token)),
    ...unlisted.map((content) => ({ id: ids.get(content) as number, content, special: true })),
  ];
}

function readAddedTokens(file: Fields, settings: Fields): AddedToken[] {
  const read = (token: Fields, id: number): AddedToken => {
    const flag = (key: string) => token.get(key, boolean);
    const special = flag('special') ?? false;
    const strips = { lstrip: flag('lstrip'), rstrip: flag('rstrip'), singleWord: flag('single_word') };
    return {
      id,
      content: token.need('content', string),
      special,
      normalized: flag('normalized') ?? !special,
      ...strips,
    };
  };
  const listed = file.children('added_tokens').map((token) => read(token, token.need('id', id)));
  // Transformers applies this second list on top, and some models have tokens only there.
  const overrides = settings.child('added_tokens_decoder');
  const keys = Object.keys(overrides.values).filter((key) => /^\d+$/.test(key) && Number(key) <= MAX_ID);
  const all = [...listed, ...keys.map((key) => read(overrides.child(key), Number(key)))];
  return [...new Map(all.map((token) => [token.id, token])).values()];
}

function readFrame(step: Fields, key: 'single' | 'pair'): PairFrame {
  return step.children(key).flatMap((item): PairFrame => {
    const part = item.child(item.raw('Sequence') ? 'Sequence' : 'SpecialToken');
    const [name, type] = [part.need('id', string), part.get('type_id', id) ?? 0];
    if (item.raw('Sequence')) return [[name === 'A' ? FIRST : SECOND, type]];
    return step
      .child('special_tokens')
      .child(name)
      .need('ids', arrayOf(id))
      .map((token) => [token, type]);
  });
}

function readPostProcessor(file: Fields): Pick<TokenizerParts, 'prefix' | 'suffix' | 'pair'> {
  const [prefix, suffix]: number[][] = [[], []];
  let pair: PairFrame | undefined;
  for (const step of steps(file.child('post_processor'), 'processors')) {
    const type = step.need('type', string);
    if (type === 'BertProcessing' || type === 'RobertaProcessing') {
      const pairedId = (value: unknown, what: string) => id(Array.isArray(value) ? value[1] : value, what);
      const [cls, sep] = [step.need('cls', pairedId), step.need('sep', pairedId)];
      prefix.push(cls);
      suffix.push(sep);
      if (type === 'RobertaProcessing') pair = [cls, FIRST, sep, sep, SECOND, sep].map((item) => [item, 0]);
    } else if (type === 'TemplateProcessing') {
      let side = prefix;
      for (const [item] of readFrame(step, 'single')) {
        if (item < 0) side = suffix;
        else side.push(item);
      }
      if (step.children('pair').length > 0) pair = readFrame(step, 'pair');
    } else if (type !== 'ByteLevel')
      throw unsupported(`${file.label}: the post-processor ${describe(type)} is not supported`);
  }
  return { prefix, suffix, pair };
}

interface Vocabulary {
  tokens: string[];
  ids: Map<string, number>;
  /** Unigram's, by id. */
  scores?: number[];
}

async function readPieces(label: string, pieces: SplitJson['pieces']): Promise<Vocabulary> {
  const [tokens, ids, scores]: [string[], Map<string, number>, number[]] = [[], new Map(), []];
  for await (const piece of pieces('vocab')) {
    for (const entry of Object.values(piece as unknown[][])) {
      if (typeof entry?.[0] !== 'string' || typeof entry[1] !== 'number')
        throw badFile(`${label}: model.vocab[${tokens.length}] is not a piece with its score`);
      ids.set(entry[0], tokens.push(entry[0]) - 1);
      scores.push(entry[1]);
    }
  }
  if (ids.size === 0) throw badFile(`${label}: model.vocab is missing`);
  return { tokens, ids, scores };
}

function readUnigram(model: Fields, ids: Map<string, number>, scores: number[]): WordEncoder {
  const [unknown, hasBytes] = [
    model.need('unk_id', integer(0, scores.length - 1)),
    model.get('byte_fallback', boolean),
  ];
  return unigram(ids, scores, (run) => {
    const bytes = hasBytes ? byteTokens(run).map((token) => ids.get(token)) : [undefined];
    return bytes.includes(undefined) ? [unknown] : (bytes as number[]);
  });
}

async function readVocabulary(label: string, pieces: SplitJson['pieces']): Promise<Vocabulary> {
  const tokens: string[] = [];
  const ids = new Map<string, number>();
  for await (const piece of pieces('vocab')) {
    const vocabulary = new Fields(piece, label, 'model.vocab.');
    for (const name of Object.keys(vocabulary.values)) {
      const value = vocabulary.values[name] as number;
      // The full check, which builds a message, runs only to fail.
      if (value >>> 0 !== value || value > MAX_ID) vocabulary.need(name, id);
      tokens[value] = name;
      ids.set(name, value);
    }
  }
  if (ids.size === 0) throw badFile(`${label}: model.vocab is missing`);
  return { tokens, ids };
}

async function readBpe(
  model: Fields,
  ids: Map<string, number>,
  tokenCount: number,
  pieces: SplitJson['pieces'],
): Promise<WordEncoder> {
  if (!Array.isArray(model.raw('merges') ?? [])) throw badFile(`${model.label}: model.merges must be a list`);
  const merges = new Merges(ids, tokenCount);
  for await (const piece of pieces('merges')) {
    for (const pair of piece as unknown[]) {
      const isPair = Array.isArray(pair) && typeof pair[0] === 'string' && typeof pair[1] === 'string';
      if (!isPair && typeof pair !== 'string')
        throw badFile(`${model.label}: model.merges[${merges.count}] is not a pair of tokens`);
      merges.add(pair as string | string[]);
    }
  }
  return bpe({
    ids,
    rank: merges.rank,
    ignoreMerges: model.get('ignore_merges', boolean),
    byteFallback: model.get('byte_fallback', boolean),
    unknown: model.get('unk_token', string),
    fuseUnknown: model.get('fuse_unk', boolean),
  });
}

function readWordPiece(model: Fields, ids: Map<string, number>): WordEncoder {
  const unknown = ids.get(model.get('unk_token', string) ?? '[UNK]');
  if (unknown === undefined) throw badFile(`${model.label}: model.unk_token is not in the vocabulary`);
  return wordPiece(ids, unknown, model.get('max_input_chars_per_word', integer(1, MAX_WORD_LENGTH)));
}
