// The first step of a tokenizer: normalising a text.
import { boolean, check, describe, string } from '../../check.js';
import { unsupported } from '../../files/file.js';
import type { Fields } from '../../files/json.js';
import { readPattern } from './steps.js';
import { normalizeUnicode } from './unicode.js';
import { precompiled } from './unigram.js';

const BASE64 = check<string>(
  'base64',
  (value) => typeof value === 'string' && value.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(value),
);

export type Normalizer = (text: string) => string;

/** The ranges that Hugging Face's BertNormalizer takes for Chinese characters. */
const CJK =
  /[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\u{20000}-\u{2a6df}\u{2a700}-\u{2b81f}\u{2b920}-\u{2ceaf}\u{2f800}-\u{2fa1f}]/gu;

export function normalizerSequence(normalizers: Normalizer[]): Normalizer {
  return (text) => normalizers.reduce((normalized, step) => step(normalized), text);
}

export const nfc: Normalizer = (text) => normalizeUnicode(text, 'NFC');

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
    if (clean)
      text = text.replace(/(?![\t\n\r])[\p{Cc}\p{Cf}\p{Co}\ufffd]/gu, '').replace(/[^\P{White_Space} ]/gu, ' ');
    if (cjk) text = text.replace(CJK, ' $& ');
    if (stripAccents) text = normalizeUnicode(text, 'NFD').replace(/\p{Mn}/gu, '');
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
      return (text) => normalizeUnicode(text, type);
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
    case 'Precompiled': {
      const table = step.get('precompiled_charsmap', BASE64) ?? '';
      return precompiled(Uint8Array.from(atob(table), (character) => character.charCodeAt(0)));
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
