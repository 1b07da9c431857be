// The steps before a tokenizer's model: normalising a text, and splitting it into words.
import { SplitPreTokenizer } from '@huggingface/tokenizers';
import { boolean, describe, oneOf, string } from '../../check.js';
import { badFile, unsupported } from '../../files/file.js';
import type { Fields } from '../../files/json.js';

export type Normalizer = (text: string) => string;
/** `first` tells whether the text is the start of the whole input. */
export type Splitter = (text: string, first: boolean) => string[];

/** SentencePiece's sign for a space. */
export const SPACE_SIGN = '▁';
export const GPT2_PATTERN = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;

const MAX_DEPTH = 8;
const MAX_PATTERN_LENGTH = 4096;
const PUNCTUATION = /[\p{P}!-/:-@[-`{-~]/gu;
const MARK_OR_WORD = /[\p{P}!-/:-@[-`{-~]|[^\p{P}!-/:-@[-`{-~\p{White_Space}]+/gu;
const WHITE_SPACE = /\p{White_Space}+/gu;
const CJK =
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

/** The character that stands for each byte in a byte-level vocabulary: itself if it is visible, else the next free one. */
export const BYTE_SIGNS: readonly string[] = /* @__PURE__ */ (() => {
  let free = 256;
  const visible = (byte: number) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) => String.fromCharCode(visible(byte) ? byte : free++));
})();

const encoder = /* @__PURE__ */ new TextEncoder();

function toByteSigns(word: string): string {
  if (/^ ?[!-~]*$/.test(word)) return word.replace(' ', BYTE_SIGNS[32]);
  return Array.from(encoder.encode(word), (byte) => BYTE_SIGNS[byte]).join('');
}

/** Translates a pattern from Oniguruma's syntax, in which tokenizer files have them. */
export function translate(pattern: string): RegExp {
  return new SplitPreTokenizer({ type: 'Split', pattern: { Regex: pattern }, behavior: 'Isolated' }).pattern as RegExp;
}

function readPattern(step: Fields): RegExp {
  const pattern = step.child('pattern');
  const source =
    pattern.get('String', string)?.replace(/[^\w\s]/gu, (sign) => `\\${sign}`) ?? pattern.need('Regex', string);
  try {
    if (source.length > MAX_PATTERN_LENGTH) throw new Error(`it is past the limit of ${MAX_PATTERN_LENGTH} characters`);
    return translate(source);
  } catch (cause) {
    throw badFile(`${step.label}: the pattern ${describe(source)} cannot be used: ${(cause as Error).message}`, cause);
  }
}

/** The steps of a part of tokenizer.json, with sequences opened. */
export function steps(part: Fields, listKey: string, depth = 0): Fields[] {
  if (depth > MAX_DEPTH) throw badFile(`${part.label}: ${listKey} nest past the limit of ${MAX_DEPTH}`);
  if (part.raw('type') === undefined) return [];
  return part.raw('type') === 'Sequence'
    ? part.children(listKey).flatMap((step) => steps(step, listKey, depth + 1))
    : [part];
}

export function allOf(normalizers: Normalizer[]): Normalizer {
  return (text) => normalizers.reduce((normalized, step) => step(normalized), text);
}

export const nfc: Normalizer = (text) => text.normalize('NFC');

/** Letter by letter, since a final sigma must not get its own form. */
function lowercase(text: string): string {
  return text.replaceAll('Σ', 'σ').toLowerCase();
}

export function bertNormalizer({
  clean = true,
  cjk = true,
  lower = true,
  stripAccents = lower,
}: Record<string, boolean | undefined>): Normalizer {
  return (input) => {
    let text = input;
    if (clean) text = text.replace(/(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\ufffd]/gu, '').replace(/\p{White_Space}/gu, ' ');
    if (cjk) text = text.replace(CJK, ' $& ');
    if (stripAccents) text = text.normalize('NFD').replace(/\p{Mn}/gu, '');
    return lower ? lowercase(text) : text;
  };
}

export function readNormalizer(step: Fields): Normalizer {
  const type = step.need('type', string);
  const flag = (key: string) => step.get(key, boolean);
  switch (type) {
    case 'NFC':
    case 'NFD':
    case 'NFKC':
    case 'NFKD':
      return (text) => text.normalize(type);
    case 'Lowercase':
      return lowercase;
    case 'StripAccents':
      return (text) => text.replace(/\p{M}/gu, '');
    case 'Strip':
      return (text) => trim(text, flag('strip_left') ?? true, flag('strip_right') ?? true);
    case 'Prepend': {
      const prefix = step.need('prepend', string);
      return (text) => text && prefix + text;
    }
    case 'Replace': {
      const [pattern, content] = [readPattern(step), step.need('content', string)];
      return (text) => text.replace(pattern, () => content);
    }
    case 'BertNormalizer':
      return bertNormalizer({
        clean: flag('clean_text'),
        cjk: flag('handle_chinese_chars'),
        lower: flag('lowercase'),
        stripAccents: flag('strip_accents'),
      });
    default:
      throw unsupported(`${step.label}: the normalizer ${describe(type)} is not supported`);
  }
}

/** Removes Unicode's white space, which is not quite JavaScript's. */
export function trim(text: string, left: boolean, right: boolean): string {
  const isSpace = (at: number) => /\p{White_Space}/u.test(text[at]);
  let [start, end] = [0, text.length];
  while (left && start < end && isSpace(start)) start++;
  while (right && start < end && isSpace(end - 1)) end--;
  return text.slice(start, end);
}

const BEHAVIORS = ['Isolated', 'Removed', 'MergedWithPrevious', 'MergedWithNext', 'Contiguous'] as const;

/** Splits at each match. `behavior` says where the matches go; `invert` swaps them with what lies between. */
export function splitAt(pattern: RegExp, behavior: (typeof BEHAVIORS)[number] = 'Isolated', invert = false): Splitter {
  return (text) => {
    const words: string[] = [];
    let previousMatched: boolean | undefined;
    const add = (piece: string, matched: boolean) => {
      if (piece === '' || (matched && behavior === 'Removed')) return;
      const joins =
        (behavior === 'MergedWithPrevious' && matched && previousMatched === false) ||
        (behavior === 'MergedWithNext' && !matched && previousMatched) ||
        (behavior === 'Contiguous' && matched === previousMatched);
      words.push(joins ? words.pop() + piece : piece);
      previousMatched = matched;
    };
    let at = 0;
    for (const { 0: match, index } of text.matchAll(pattern)) {
      add(text.slice(at, index), invert);
      add(match, !invert);
      at = index + match.length;
    }
    add(text.slice(at), invert);
    return words;
  };
}

export function inTurn(splitters: Splitter[]): Splitter {
  return (text, first) => {
    let words = [text];
    for (const split of splitters) {
      // `flatMap` takes several times as long.
      const parts: string[] = [];
      for (const [index, word] of words.entries())
        for (const part of split(word, first && index === 0)) parts.push(part);
      words = parts;
    }
    return words;
  };
}

export const byteLevel: Splitter = (word) => [toByteSigns(word)];

export const bertSplitter: Splitter = (text) => text.match(MARK_OR_WORD) ?? [];

/** Whether a Metaspace step puts a space before each stretch of text, only the first, or none. */
export function prependScheme(step: Fields): 'always' | 'first' | 'never' {
  if (step.get('add_prefix_space', boolean) === false) return 'never';
  return step.get('prepend_scheme', oneOf('always', 'first', 'never')) ?? 'always';
}

export function readSplitter(step: Fields): Splitter {
  const type = step.need('type', string);
  const flag = (key: string) => step.get(key, boolean);
  const behavior = () => step.get('behavior', oneOf(...BEHAVIORS));
  switch (type) {
    case 'Split':
      return splitAt(readPattern(step), behavior(), flag('invert'));
    case 'Digits':
      return splitAt(/\p{N}/gu, flag('individual_digits') ? 'Isolated' : 'Contiguous');
    case 'Punctuation':
      return splitAt(PUNCTUATION, behavior());
    case 'Whitespace':
      return splitAt(translate(String.raw`\w+|[^\w\s]+`), 'Removed', true);
    case 'WhitespaceSplit':
      return splitAt(WHITE_SPACE, 'Removed');
    case 'BertPreTokenizer':
      return bertSplitter;
    case 'ByteLevel': {
      const spaced: Splitter = (word) => [word.startsWith(' ') ? word : ` ${word}`];
      const words = (flag('use_regex') ?? true) ? [splitAt(translate(GPT2_PATTERN))] : [];
      return inTurn([...(flag('add_prefix_space') ? [spaced] : []), ...words, byteLevel]);
    }
    case 'Metaspace': {
      const scheme = prependScheme(step);
      const sign = step.get('replacement', oneOf(SPACE_SIGN)) ?? SPACE_SIGN;
      const signed: Splitter = (word, first) => {
        const text = word.replaceAll(' ', sign);
        return [(scheme === 'always' || (scheme === 'first' && first)) && !text.startsWith(sign) ? sign + text : text];
      };
      return (flag('split') ?? true) ? inTurn([signed, splitAt(/▁/g, 'MergedWithNext')]) : signed;
    }
    default:
      throw unsupported(`${step.label}: the pre-tokenizer ${describe(type)} is not supported`);
  }
}
