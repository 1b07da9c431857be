// Values as text: Python's `str`, `repr` and `json.dumps`.
import { spend } from './budget.js';
import { TracedText } from './traced-text.js';
import { compare, Dict, Float, isList, isText, type Value, wrongType } from './values.js';

const { join } = TracedText;

const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '\\': '\\\\', "'": "\\'" };
const NOT_PRINTABLE = /(?! )[\p{C}\p{Z}\\']/gu;

function hex(code: number, digits: number): string {
  return code.toString(16).padStart(digits, '0');
}

function quoted(value: TracedText): TracedText {
  const quote = value.text.includes("'") && !value.text.includes('"') ? '"' : "'";
  const escaped = (character: string): string => {
    if (character === "'" && quote === '"') return character;
    const code = character.codePointAt(0) as number;
    const byCode = code < 0x100 ? `\\x${hex(code, 2)}` : code < 0x10000 ? `\\u${hex(code, 4)}` : `\\U${hex(code, 8)}`;
    return ESCAPES[character] ?? byCode;
  };
  return join([quote, value.map((text) => text.replace(NOT_PRINTABLE, escaped)), quote]);
}

/** Python writes an exponent, of at least two digits, below 1e-4 and from 1e16 on. */
function floatText(value: number): string {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return value.toExponential().replace(/(e.)(\d)$/, '$10$2');
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}

export function repr(value: Value): TracedText {
  spend();
  if (isText(value)) return quoted(value);
  if (isList(value)) {
    const items = join(value.map(repr), ', ');
    return Object.isFrozen(value) ? join(['(', items, value.length === 1 ? ',)' : ')']) : join(['[', items, ']']);
  }
  if (value instanceof Dict) {
    const pairs = value.items().map((pair) => join(pair.map(repr), ': '));
    return join(['{', join(pairs, ', '), '}']);
  }
  if (value instanceof Float) return TracedText.of(floatText(value.value));
  if (typeof value === 'number') return TracedText.of(String(value));
  if (typeof value === 'boolean') return TracedText.of(value ? 'True' : 'False');
  // Python prints an address for anything else.
  return TracedText.of(value === null ? 'None' : value === undefined ? 'Undefined' : '<object>');
}

export function str(value: Value): TracedText {
  return isText(value) ? value : value === undefined ? TracedText.of('') : repr(value);
}

export interface JsonStyle {
  ascii: boolean;
  indent: TracedText | undefined;
  comma: TracedText;
  colon: TracedText;
  sortKeys: boolean;
}

export function toJson(value: Value, style: JsonStyle, lineStart = TracedText.of('\n')): TracedText {
  spend();
  if (isText(value)) {
    const asciiOnly = (json: string) => json.replace(/[^ -~]/g, (unit) => `\\u${hex(unit.charCodeAt(0), 4)}`);
    const escaped = value.map((text) => JSON.stringify(text).slice(1, -1));
    return join(['"', style.ascii ? escaped.map(asciiOnly) : escaped, '"']);
  }
  if (value === null || typeof value === 'boolean') return TracedText.of(String(value));
  if (typeof value === 'number' || value instanceof Float) return repr(value);

  const inner = join([lineStart, style.indent ?? '']);
  const write = (item: Value) => toJson(item, style, inner);
  const enclose = (open: string, items: TracedText[], close: string) =>
    style.indent && items.length > 0
      ? join([open, inner, join(items, join([style.comma, inner])), lineStart, close])
      : join([open, join(items, style.comma), close]);
  if (isList(value)) return enclose('[', value.map(write), ']');
  if (!(value instanceof Dict)) throw wrongType('a value that JSON has', value);
  const pairs = style.sortKeys ? value.items().sort(compare) : value.items();
  const items = pairs.map(([key, item]) => join([write(isText(key) ? key : write(key)), style.colon, write(item)]));
  return enclose('{', items, '}');
}
