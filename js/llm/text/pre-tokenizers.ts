// The second step of a tokenizer: splitting a text into words.
import { boolean, describe, oneOf, string } from '../../check.js';
import { unsupported } from '../../files/file.js';
import type { Fields } from '../../files/json.js';
import { readPattern, translate } from './steps.js';

/** `first` tells whether the text is the start of the whole input. */
export type PreTokenizer = (text: string, first: boolean) => string[];

/** What SentencePiece writes for a space. */
export const METASPACE = '▁';
export const GPT2_PATTERN = String.raw`'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`;

const PUNCTUATION = /[\p{P}!-/:-@[-`{-~]/gu;
const MARK_OR_WORD = /[\p{P}!-/:-@[-`{-~]|[^\p{P}!-/:-@[-`{-~\p{White_Space}]+/gu;
const WHITE_SPACE = /\p{White_Space}+/gu;

/** The character that stands for each byte in a byte-level vocabulary: as in GPT-2, itself if it is visible, else the next free one. */
export const BYTE_CHARACTERS: readonly string[] = /* @__PURE__ */ (() => {
  let free = 256;
  const visible = (byte: number) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  return Array.from({ length: 256 }, (_, byte) => String.fromCharCode(visible(byte) ? byte : free++));
})();

const encoder = /* @__PURE__ */ new TextEncoder();

function toByteCharacters(word: string): string {
  if (/^ ?[!-~]*$/.test(word)) return word.replace(' ', BYTE_CHARACTERS[32]);
  return Array.from(encoder.encode(word), (byte) => BYTE_CHARACTERS[byte]).join('');
}

const BEHAVIORS = ['Isolated', 'Removed', 'MergedWithPrevious', 'MergedWithNext', 'Contiguous'] as const;

/** Splits at each match. `behavior` says where the matches go; `invert` swaps them with what lies between. */
export function splitAt(
  pattern: RegExp,
  behavior: (typeof BEHAVIORS)[number] = 'Isolated',
  invert = false,
): PreTokenizer {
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

export function preTokenizerSequence(preTokenizers: PreTokenizer[]): PreTokenizer {
  return (text, first) => {
    let words = [text];
    for (const split of preTokenizers) {
      // `flatMap` takes several times as long.
      const parts: string[] = [];
      for (const [index, word] of words.entries())
        for (const part of split(word, first && index === 0)) parts.push(part);
      words = parts;
    }
    return words;
  };
}

export const byteLevel: PreTokenizer = (word) => [toByteCharacters(word)];

export const bertPreTokenizer: PreTokenizer = (text) => text.match(MARK_OR_WORD) ?? [];

/** Whether a Metaspace step puts a space before each stretch of text, only the first, or none. */
export function prependScheme(step: Fields): 'always' | 'first' | 'never' {
  if (step.get('add_prefix_space', boolean) === false) return 'never';
  return step.get('prepend_scheme', oneOf('always', 'first', 'never')) ?? 'always';
}

export function readPreTokenizer(step: Fields): PreTokenizer {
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
      return bertPreTokenizer;
    case 'ByteLevel': {
      const spaced: PreTokenizer = (word) => [word.startsWith(' ') ? word : ` ${word}`];
      const words = (flag('use_regex') ?? true) ? [splitAt(translate(GPT2_PATTERN))] : [];
      return preTokenizerSequence([...(flag('add_prefix_space') ? [spaced] : []), ...words, byteLevel]);
    }
    case 'Metaspace': {
      const scheme = prependScheme(step);
      const replacement = step.get('replacement', oneOf(METASPACE)) ?? METASPACE;
      const replaced: PreTokenizer = (word, first) => {
        const text = word.replaceAll(' ', replacement);
        return [
          (scheme === 'always' || (scheme === 'first' && first)) && !text.startsWith(replacement)
            ? replacement + text
            : text,
        ];
      };
      return (flag('split') ?? true) ? preTokenizerSequence([replaced, splitAt(/▁/g, 'MergedWithNext')]) : replaced;
    }
    default:
      throw unsupported(`${step.label}: the pre-tokenizer ${describe(type)} is not supported`);
  }
}
