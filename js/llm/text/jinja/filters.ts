// Jinja's filters and tests, with the `tojson` of transformers.
import { getItem, getSlice, OPERATORS } from './operators.js';
import { str, toJson } from './print.js';
import { capitalize, formatPercent, lines, lower, STRING_METHODS } from './strings.js';
import { TracedText } from './traced-text.js';
import {
  type Builtin,
  bind,
  type Callable,
  compare,
  Dict,
  Float,
  isIterable,
  isNumber,
  isText,
  isTrue,
  iterate,
  type List,
  lengthOf,
  lookUp,
  plain,
  toNumber,
  type Value,
  wrongType,
} from './values.js';

const { join, of } = TracedText;

/** A string's method as a filter, which prints any other value first. */
function onText(method: string): Builtin {
  const [names, run] = STRING_METHODS[method];
  return [names, (value, ...args) => run(str(value), ...args)];
}

/** What an `attribute` argument picks from an item: a key, an index, or several with dots between. */
function pick(item: Value, attribute: Value): Value {
  if (attribute === undefined || attribute === null) return item;
  const keys = str(attribute).text.split('.');
  return keys.reduce((value, key) => getItem(value, /^\d+$/.test(key) ? Number(key) : of(key)), item);
}

function sortKey(item: Value, caseSensitive: Value, attribute: Value): Value {
  const key = pick(item, attribute);
  return isText(key) && !isTrue(caseSensitive) ? lower(key) : key;
}

function sort(value: Value, reverse: Value, caseSensitive: Value, attribute: Value): List {
  const keyed = iterate(value).map((item) => ({ item, key: sortKey(item, caseSensitive, attribute) }));
  return keyed.sort((a, b) => compare(a.key, b.key) * (isTrue(reverse) ? -1 : 1)).map(({ item }) => item);
}

function unique(value: Value, caseSensitive: Value, attribute: Value): List {
  const seen = new Set<unknown>();
  return iterate(value).filter((item) => {
    const key = plain(sortKey(item, caseSensitive, attribute));
    return !seen.has(key) && seen.add(key);
  });
}

function items(value: Value): List {
  if (value !== undefined && !(value instanceof Dict)) throw wrongType('a dict', value);
  return value?.items() ?? [];
}

function indentation(width: Value): TracedText {
  return isText(width) ? width : str(OPERATORS['*'](of(' '), width));
}

function indent(value: Value, width: Value = 4, first: Value = false, blank: Value = false): TracedText {
  const indented = lines(join([str(value), '\n'])).map((line, index) =>
    (index === 0 ? isTrue(first) : isTrue(line) || isTrue(blank)) ? join([indentation(width), line]) : line,
  );
  return join(indented, '\n');
}

function tojson(value: Value, ascii: Value, width: Value, separators: Value, sortKeys: Value): TracedText {
  const indent = width === undefined || width === null ? undefined : indentation(width);
  const [comma, colon] = iterate(separators ?? [of(indent ? ',' : ', '), of(': ')]).map(str);
  return toJson(value, { ascii: isTrue(ascii), indent, comma, colon, sortKeys: isTrue(sortKeys) });
}

/** The number that a value is or spells. */
function parseNumber(value: Value): number | undefined {
  if (isNumber(value)) return toNumber(value);
  return isText(value) && /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i.test(value.text)
    ? Number(value.text)
    : undefined;
}

function toInt(value: Value, fallback: Value = 0): Value {
  const number = parseNumber(value);
  return number === undefined ? fallback : Math.trunc(number);
}

function toFloat(value: Value, fallback: Value = new Float(0)): Value {
  const number = parseNumber(value);
  return number === undefined ? fallback : new Float(number);
}

const withDefault: Builtin = [
  'default_value boolean',
  (value, fallback = of(''), ifFalse) =>
    value === undefined || (isTrue(ifFalse) && !isTrue(value)) ? fallback : value,
];

const FILTERS: Record<string, Builtin> = {
  abs: ['', (value) => OPERATORS['*'](value, toNumber(value) < 0 ? -1 : 1)],
  capitalize: onText('capitalize'),
  count: ['', lengthOf],
  d: withDefault,
  default: withDefault,
  dictsort: [
    'case_sensitive by reverse',
    (value, caseSensitive, by, reverse) => sort(items(value), reverse, caseSensitive, plain(by) === 'value' ? 1 : 0),
  ],
  first: ['', (value) => iterate(value)[0]],
  float: ['default', toFloat],
  indent: ['width first blank', indent],
  int: ['default', toInt],
  items: ['', items],
  join: [
    'd attribute',
    (value, separator, attribute) => {
      const parts = iterate(value).map((item) => str(pick(item, attribute)));
      return join(parts, str(separator));
    },
  ],
  last: ['', (value) => iterate(value).at(-1)],
  length: ['', lengthOf],
  list: ['', (value) => [...iterate(value)]],
  lower: onText('lower'),
  max: [
    'case_sensitive attribute',
    (value, caseSensitive, attribute) => sort(value, true, caseSensitive, attribute)[0],
  ],
  min: [
    'case_sensitive attribute',
    (value, caseSensitive, attribute) => sort(value, false, caseSensitive, attribute)[0],
  ],
  replace: ['old new count', (value, old, fresh, count) => onText('replace')[1](value, str(old), str(fresh), count)],
  reverse: ['', (value) => getSlice(isText(value) ? value : iterate(value), [null, null, -1])],
  safe: ['', str],
  sort: ['reverse case_sensitive attribute', sort],
  string: ['', str],
  sum: [
    'attribute start',
    (value, attribute, start = 0) =>
      iterate(value).reduce((sum, item) => OPERATORS['+'](sum, pick(item, attribute)), start),
  ],
  title: ['', (value) => str(value).replace(/[^-\s({[<]+/g, capitalize)],
  tojson: ['ensure_ascii indent separators sort_keys', tojson],
  trim: onText('strip'),
  unique: ['case_sensitive attribute', unique],
  upper: onText('upper'),
};

const COMPARISONS = {
  eq: '==',
  equalto: '==',
  ne: '!=',
  lt: '<',
  lessthan: '<',
  le: '<=',
  gt: '>',
  greaterthan: '>',
  ge: '>=',
  in: 'in',
};

const TESTS: Record<string, (value: Value, argument: Value) => Value> = {
  ...Object.fromEntries(
    Object.entries(COMPARISONS).flatMap((names) => names.map((name) => [name, OPERATORS[names[1]]])),
  ),
  boolean: (value) => typeof value === 'boolean',
  callable: (value) => typeof value === 'function',
  defined: (value) => value !== undefined,
  divisibleby: (value, divisor) => toNumber(value) % toNumber(divisor) === 0,
  even: (value) => toNumber(value) % 2 === 0,
  false: (value) => value === false,
  float: (value) => value instanceof Float,
  integer: (value) => typeof value === 'number',
  iterable: isIterable,
  lower: onText('islower')[1],
  mapping: (value) => value instanceof Dict,
  none: (value) => value === null,
  number: isNumber,
  odd: (value) => Math.abs(toNumber(value) % 2) === 1,
  sameas: (value, other) => value === other,
  sequence: isIterable,
  string: isText,
  true: (value) => value === true,
  undefined: (value) => value === undefined,
  upper: onText('isupper')[1],
};

export function passesTest(name: string, value: Value, [argument]: List): boolean {
  const test = lookUp(TESTS, name);
  if (!test) throw new TypeError(`the test "${name}" is not supported`);
  return isTrue(test(value, argument));
}

/** The filters that go through a list take anything false, such as none, for an empty one. */
function eachOf(value: Value): List {
  return isTrue(value) ? iterate(value) : [];
}

function select(value: Value, wanted: boolean, attribute: Value, [test, ...args]: List): List {
  const passes = (item: Value) => (test === undefined ? isTrue(item) : passesTest(str(test).text, item, args));
  return eachOf(value).filter((item) => passes(pick(item, attribute)) === wanted);
}

/** The filters that take any number of arguments. */
const VARIADIC_FILTERS: Record<string, (value: Value, ...call: Parameters<Callable>) => Value> = {
  format: (value, args) => formatPercent(str(value), args),
  select: (value, args) => select(value, true, null, args),
  reject: (value, args) => select(value, false, null, args),
  selectattr: (value, [attribute, ...args]) => select(value, true, attribute, args),
  rejectattr: (value, [attribute, ...args]) => select(value, false, attribute, args),
  map: (value, [name, ...args], named) =>
    eachOf(value).map((item) => {
      if (name !== undefined) return applyFilter(str(name).text, item, args, named);
      const picked = pick(item, named.get('attribute'));
      return picked === undefined ? named.get('default') : picked;
    }),
};

export function applyFilter(name: string, value: Value, ...call: Parameters<Callable>): Value {
  const [filter, variadic] = [lookUp(FILTERS, name), lookUp(VARIADIC_FILTERS, name)];
  if (filter) return bind(filter, value)(...call);
  if (variadic) return variadic(value, ...call);
  throw new TypeError(`the filter "${name}" is not supported`);
}
