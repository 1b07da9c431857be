// The ways in which families write the arguments of a call, and how to read them back.
import type { Json } from '../../files/json.js';

/** How a notation other than JSON writes an object. Wherever it has no form for a value, JSON's stands. */
export interface Members {
  brackets: [string, string];
  before(key: string): string;
  after: string;
  separator: string;
  /** Around a string that has no escapes. */
  quote?: string;
  /** Python's `True`, `False` and `None`, and with no `quote`, its strings. */
  isPythonic?: boolean;
  /** Whether lists and objects within are written in the same way, with their keys sorted. */
  nests?: boolean;
}

export interface Notation {
  members?: Members;
  /** Reads the arguments that `text` begins with, and gives them with their length; nothing if they are cut short. */
  read(text: string, isRaw: (key: string, value: string) => boolean): [Json, number] | undefined;
}

const WORDS: Record<string, string> = { True: 'true', False: 'false', None: 'null', '(': '{', ')': '}' };
const STRINGS = String.raw`"(?:\\.|[^"\\])*"|'((?:\\.|[^'\\])*)'|<\|"\|>(.*?)<\|"\|>`;
const TOKEN = new RegExp(String.raw`${STRINGS}|([\w-]+)[:=]|[\w.+-]+|[^"'<]`, 'gsy');

/** Any of the notations with brackets, as JSON. */
function readValue<T>(text: string): [T, number] | undefined {
  let [json, depth] = ['', 0];
  for (const { 0: token, 1: quoted, 2: raw, 3: key, index } of text.matchAll(TOKEN)) {
    if (quoted !== undefined) json += `"${quoted.replace(/\\.|"/g, (it) => ({ "\\'": "'", '"': '\\"' })[it] ?? it)}"`;
    else if (raw !== undefined) json += JSON.stringify(raw);
    else json += key === undefined ? (token === '=' ? ':' : (WORDS[token] ?? token)) : `"${key}":`;
    depth += Number('{[('.includes(token)) - Number('}])'.includes(token));
    if (depth === 0) return [JSON.parse(json), index + token.length];
  }
  return undefined;
}

const keyOf = (key: string): string => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key));

export const JSON_ARGUMENTS: Notation = { read: readValue };

export const GEMMA: Notation = {
  members: {
    brackets: ['{', '}'],
    before: (key) => `${keyOf(key)}:`,
    after: '',
    separator: ',',
    quote: '<|"|>',
    nests: true,
  },
  read: readValue,
};

export const PYTHON: Notation = {
  members: { brackets: ['(', ')'], before: (key) => `${keyOf(key)}=`, after: '', separator: ', ', isPythonic: true },
  read: readValue,
};

export const XML: Notation = {
  members: {
    brackets: ['', ''],
    before: (key) => `<parameter=${key}>\n`,
    after: '\n</parameter>\n',
    separator: '',
    quote: '',
    isPythonic: true,
  },
  read(text, isRaw) {
    const found = [...text.matchAll(/<parameter=(.*?)>\n(.*?)\n<\/parameter>\n/gsy)];
    const length = found.reduce((sum, [all]) => sum + all.length, 0);
    const entries = found.map(([, key, value]) => [key, isRaw(key, value) ? value : readValue(value)?.[0]]);
    return text.startsWith('</function>', length) ? [Object.fromEntries(entries), length] : undefined;
  },
};

/** With a space after each comma and colon, as models have seen it. */
export function spacedJson(value: unknown): string {
  return JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ', ');
}

/** For a chat template that does not write calls itself. */
export function writeArguments({ members }: Notation, values: Json): string {
  if (!members) return spacedJson(values);
  const written = Object.entries(values).map(([key, value]) => members.before(key) + spacedJson(value) + members.after);
  return members.brackets.join(written.join(members.separator));
}
