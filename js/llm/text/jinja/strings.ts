// The methods of Python's strings.
import { spend } from './budget.js';
import { repr, str } from './print.js';
import { TracedText } from './traced-text.js';
import { asText, type Builtin, isList, isTrue, iterate, type List, lengthOf, toNumber, type Value } from './values.js';

/** What `str.isspace` accepts, as the inside of a character class. */
const SPACE = String.raw`\p{White_Space}\x1c-\x1f`;
const LINE_END = String.raw`\r\n|[\n-\r\x1c-\x1e\x85\u2028\u2029]`;

function literally(text: string): string {
  return Array.from(text, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`).join('');
}

function findAll(self: TracedText, pattern: string): [start: number, end: number][] {
  return Array.from(self.text.matchAll(new RegExp(pattern, 'gu')), ({ 0: match, index }) => {
    spend();
    return [index, index + match.length];
  });
}

/** The pieces between some stretches of a text. */
function cut(self: TracedText, gaps: number[][]): TracedText[] {
  return [[0, 0], ...gaps].map(([, start], index) => self.slice(start, gaps[index]?.[0]));
}

function strip(self: TracedText, characters: Value, left: boolean, right: boolean): TracedText {
  const unwanted = characters === undefined || characters === null ? SPACE : literally(asText(characters).text);
  const start = self.text.search(new RegExp(`[^${unwanted}]`, 'u'));
  if (start < 0) return TracedText.of('');
  // The last character that stays. Anchoring a run of unwanted ones at the end would take quadratic time.
  const [throughLast] = self.text.match(new RegExp(`^[^]*[^${unwanted}]`, 'u')) as RegExpMatchArray;
  return self.slice(left ? start : 0, right ? throughLast.length : undefined);
}

function split(self: TracedText, separator: Value, limit: Value, fromEnd: boolean): List {
  const bySpace = separator === undefined || separator === null;
  if (!bySpace && !isTrue(separator)) throw new TypeError('the separator is empty');
  const text = bySpace ? strip(self, null, !fromEnd, fromEnd) : self;
  const gaps = findAll(text, bySpace ? `[${SPACE}]+` : literally(asText(separator).text));
  const most = toNumber(limit ?? -1);
  const count = most < 0 ? gaps.length : Math.min(most, gaps.length);
  const pieces = cut(text, fromEnd ? gaps.slice(gaps.length - count) : gaps.slice(0, count));
  return bySpace ? pieces.filter(isTrue) : pieces;
}

export function lines(self: TracedText): TracedText[] {
  const pieces = cut(self, findAll(self, LINE_END));
  return isTrue(pieces.at(-1)) ? pieces : pieces.slice(0, -1);
}

function replace(self: TracedText, old: Value, replacement: Value, count: Value): TracedText {
  const most = toNumber(count ?? -1);
  const pattern = new RegExp(literally(asText(old).text), 'gu');
  return self.replace(pattern, () => asText(replacement), most < 0 ? Infinity : most);
}

const upper = (self: TracedText) => self.map((text) => text.toUpperCase());
export const lower = (self: TracedText): TracedText => self.map((text) => text.toLowerCase());
export const capitalize = (self: TracedText): TracedText => lower(self).replace(/^./gsu, upper);

/** A position in UTF-16 units, as one in code points. */
function position(self: TracedText, index: number): number {
  return index < 0 ? index : lengthOf(self.slice(0, index));
}

function anyOf(affixes: Value, test: (affix: string) => boolean): boolean {
  return (isList(affixes) ? affixes : [affixes]).some((affix) => test(asText(affix).text));
}

function unsupportedField(field: TracedText): never {
  throw new TypeError(`the format ${field.text} is not supported, or has no value`);
}

/** `str.format`, for fields with no format specification. */
export function formatBraces(self: TracedText, args: List, named: ReadonlyMap<string, Value>): TracedText {
  const values = new Map([...args.map((value, index) => [String(index), value] as const), ...named]);
  let next = 0;
  return self.replace(/\{\{|\}\}|\{([^{}]*)\}/g, (field, [, name]) => {
    if (name === undefined) return field.slice(1);
    const key = name || String(next++);
    return values.has(key) ? str(values.get(key)) : unsupportedField(field);
  });
}

/** The `%` operator, for `%s`, `%r` and `%d`. */
export function formatPercent(self: TracedText, args: List): TracedText {
  let next = 0;
  return self.replace(/%(.?)/gs, (field, [, code]) => {
    if (code === '%') return field.slice(1);
    if (next >= args.length || !/[srd]/.test(code)) return unsupportedField(field);
    const value = args[next++];
    return code === 's' ? str(value) : repr(code === 'd' ? Math.trunc(toNumber(value)) : value);
  });
}

export const STRING_METHODS: Record<string, Builtin<TracedText>> = {
  upper: ['', upper],
  lower: ['', lower],
  capitalize: ['', capitalize],
  title: ['', (self) => self.replace(/\p{Cased}+/gu, capitalize)],
  strip: ['chars', (self, characters) => strip(self, characters, true, true)],
  lstrip: ['chars', (self, characters) => strip(self, characters, true, false)],
  rstrip: ['chars', (self, characters) => strip(self, characters, false, true)],
  split: ['sep maxsplit', (self, separator, limit) => split(self, separator, limit, false)],
  rsplit: ['sep maxsplit', (self, separator, limit) => split(self, separator, limit, true)],
  splitlines: ['', lines],
  replace: ['old new count', replace],
  join: ['iterable', (self, items) => TracedText.join(iterate(items).map(asText), self)],
  startswith: ['prefix', (self, prefixes) => anyOf(prefixes, (prefix) => self.text.startsWith(prefix))],
  endswith: ['suffix', (self, suffixes) => anyOf(suffixes, (suffix) => self.text.endsWith(suffix))],
  removeprefix: [
    'prefix',
    (self, prefix) => self.replace(new RegExp(`^${literally(asText(prefix).text)}`, 'gu'), () => ''),
  ],
  removesuffix: [
    'suffix',
    (self, suffix) => self.replace(new RegExp(`${literally(asText(suffix).text)}$`, 'gu'), () => ''),
  ],
  find: ['sub', (self, part) => position(self, self.text.indexOf(asText(part).text))],
  rfind: ['sub', (self, part) => position(self, self.text.lastIndexOf(asText(part).text))],
  count: ['sub', (self, part) => findAll(self, literally(asText(part).text)).length],
  isdigit: ['', ({ text }) => /^\p{Nd}+$/u.test(text)],
  isalpha: ['', ({ text }) => /^\p{L}+$/u.test(text)],
  isspace: ['', (self) => isTrue(self) && !isTrue(strip(self, null, true, true))],
  islower: ['', ({ text }) => text === text.toLowerCase() && text !== text.toUpperCase()],
  isupper: ['', ({ text }) => text === text.toUpperCase() && text !== text.toLowerCase()],
};
