// Reads the steps of tokenizer.json's normaliser, pre-tokenizer and post-processor, and their patterns.
import { SplitPreTokenizer } from '@huggingface/tokenizers';
import { describe, string } from '../../check.js';
import { badFile } from '../../files/file.js';
import type { Fields } from '../../files/json.js';

/** Real files nest one deep, and their longest patterns have under a thousand characters. */
const MAX_DEPTH = 8;
const MAX_PATTERN_LENGTH = 4096;

/** Translates a pattern from Oniguruma's syntax, in which tokenizer files have them. */
export function translate(pattern: string): RegExp {
  return new SplitPreTokenizer({ type: 'Split', pattern: { Regex: pattern }, behavior: 'Isolated' }).pattern as RegExp;
}

export function readPattern(step: Fields): RegExp {
  const pattern = step.child('pattern');
  const source = pattern.get('String', string)?.replace(/[^\w\s]/gu, '\\$&') ?? pattern.need('Regex', string);
  try {
    if (source.length > MAX_PATTERN_LENGTH) throw new Error(`it is past the limit of ${MAX_PATTERN_LENGTH} characters`);
    return translate(source);
  } catch (cause) {
    throw badFile(`${step.label}: the pattern ${describe(source)} cannot be used: ${(cause as Error).message}`, cause);
  }
}

export function findStep(list: Fields[], type: string): Fields | undefined {
  return list.find((step) => step.raw('type') === type);
}

/** The steps of a part of tokenizer.json, with sequences opened. */
export function steps(part: Fields, listKey: string, depth = 0): Fields[] {
  if (depth > MAX_DEPTH) throw badFile(`${part.label}: ${listKey} nest past the limit of ${MAX_DEPTH}`);
  if (Object.keys(part.values).length === 0) return [];
  return part.need('type', string) === 'Sequence'
    ? part.children(listKey).flatMap((step) => steps(step, listKey, depth + 1))
    : [part];
}
