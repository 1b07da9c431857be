// Python's operators, and the look-up of attributes and items in Jinja's sandbox.
import { allocate } from './budget.js';
import { str } from './print.js';
import { formatBraces, formatPercent, STRING_METHODS } from './strings.js';
import { TracedText } from './traced-text.js';
import {
  asText,
  type Builtin,
  bind,
  compare,
  Dict,
  equal,
  Float,
  isList,
  isText,
  isTrue,
  iterate,
  type List,
  Loop,
  lengthOf,
  lookUp,
  Namespace,
  toNumber,
  tuple,
  type Value,
  wrongType,
} from './values.js';

type Operator = (a: Value, b: Value) => Value;

function arithmetic(compute: (a: number, b: number) => number): Operator {
  return (a, b) => {
    const result = compute(toNumber(a), toNumber(b));
    if (!Number.isFinite(result)) throw new TypeError('it divides by zero, or a number overflows');
    return a instanceof Float || b instanceof Float || !Number.isInteger(result) ? new Float(result) : result;
  };
}

function sameKind(list: List, items: Value[]): List {
  return iterate(Object.isFrozen(list) ? tuple(items) : items);
}

function add(a: Value, b: Value): Value {
  if (isText(a)) return TracedText.join([a, asText(b)]);
  return isList(a) && isList(b) ? sameKind(a, a.concat(b)) : arithmetic((x, y) => x + y)(a, b);
}

function multiply(a: Value, b: Value): Value {
  const [repeated, times] = isText(b) || isList(b) ? [b, a] : [a, b];
  if (!isText(repeated) && !isList(repeated)) return arithmetic((x, y) => x * y)(a, b);
  const length = Math.max(toNumber(times), 0);
  allocate(length * Math.max(lengthOf(repeated), 1), 1);
  const copies = Array.from({ length }, () => repeated);
  return isText(repeated) ? TracedText.join(copies as TracedText[]) : sameKind(repeated, copies.flat());
}

function remainder(a: Value, b: Value): Value {
  if (isText(a)) return formatPercent(a, isList(b) && Object.isFrozen(b) ? b : [b]);
  return arithmetic((x, y) => x - y * Math.floor(x / y))(a, b);
}

function isIn(item: Value, container: Value): boolean {
  if (isText(container)) return container.text.includes(asText(item).text);
  if (container instanceof Dict) return container.find(item) !== undefined;
  return iterate(container).some((other) => equal(item, other));
}

export const OPERATORS: Record<string, Operator> = {
  '+': add,
  '-': arithmetic((x, y) => x - y),
  '*': multiply,
  '/': (a, b) => arithmetic((x, y) => x / y)(new Float(toNumber(a)), b),
  '//': arithmetic((x, y) => Math.floor(x / y)),
  '%': remainder,
  '**': arithmetic((x, y) => x ** y),
  '~': (a, b) => TracedText.join([str(a), str(b)]),
  '==': equal,
  '!=': (a, b) => !equal(a, b),
  '<': (a, b) => compare(a, b) < 0,
  '<=': (a, b) => compare(a, b) <= 0,
  '>': (a, b) => compare(a, b) > 0,
  '>=': (a, b) => compare(a, b) >= 0,
  in: isIn,
  'not in': (a, b) => !isIn(a, b),
};

const DICT_METHODS: Record<string, Builtin<Dict>> = {
  items: ['', (self) => self.items()],
  keys: ['', iterate],
  values: ['', (self) => self.items().map(([, value]) => value)],
  get: ['key default', (self, key, fallback = null) => (self.find(key) ?? [key, fallback])[1]],
  copy: ['', (self) => self],
};

const LIST_METHODS: Record<string, Builtin<List>> = {
  count: ['value', (self, value) => self.filter((item) => equal(item, value)).length],
  index: [
    'value',
    (self, value) => {
      if (!isIn(value, self)) throw new TypeError('it asks for the index of an item that is not in the list');
      return self.findIndex((item) => equal(item, value));
    },
  ],
};

const LOOP_ATTRIBUTES: Record<string, (loop: Loop) => Value> = {
  index: ({ index }) => index + 1,
  index0: ({ index }) => index,
  revindex: ({ items, index }) => items.length - index,
  revindex0: ({ items, index }) => items.length - index - 1,
  first: ({ index }) => index === 0,
  last: ({ items, index }) => index === items.length - 1,
  length: ({ items }) => items.length,
  previtem: ({ items, index }) => items[index - 1],
  nextitem: ({ items, index }) => items[index + 1],
  cycle:
    ({ index }) =>
    (choices) =>
      choices[index % choices.length],
};

function ownAttribute(object: Value, name: string): Value {
  const method = <Self>(table: Record<string, Builtin<Self>>, self: Self) => {
    const builtin = lookUp(table, name);
    return builtin && bind(builtin, self);
  };
  if (object === undefined) throw new TypeError(`it asks an undefined value for "${name}"`);
  if (object instanceof Namespace) return object.attributes.get(name);
  if (object instanceof Loop) return lookUp(LOOP_ATTRIBUTES, name)?.(object);
  if (object instanceof Dict) return method(DICT_METHODS, object);
  if (!isText(object)) return isList(object) ? method(LIST_METHODS, object) : undefined;
  return name === 'format' ? (args, named) => formatBraces(object, args, named) : method(STRING_METHODS, object);
}

/** `object.name`: a method comes before an item of that name. */
export function getAttribute(object: Value, name: string): Value {
  return object instanceof Dict && !lookUp(DICT_METHODS, name)
    ? object.find(TracedText.of(name))?.[1]
    : ownAttribute(object, name);
}

function characterAt(text: TracedText, index: number): Value {
  const character = text.sliceByCodePoints(index, index + 1 || undefined);
  return isTrue(character) ? character : undefined;
}

/** `object[key]`: an item comes before a method of that name. */
export function getItem(object: Value, key: Value): Value {
  const pair = object instanceof Dict && object.find(key);
  if (pair) return pair[1];
  if (isText(key) || object === undefined) return ownAttribute(object, str(key).text);
  if (typeof key !== 'number') return undefined;
  return isList(object) ? object.at(key) : isText(object) ? characterAt(object, key) : undefined;
}

/** `object[start:stop:step]`. */
export function getSlice(object: Value, [start, stop, step]: List): Value {
  if (!isText(object) && !isList(object)) throw wrongType('a list or a string', object);
  const stride = toNumber(step ?? 1);
  if (stride === 0) throw new TypeError('a slice has a step of zero');
  // Going backwards is going forwards through the reversed items.
  const bound = (index: Value) =>
    index === undefined || index === null ? undefined : stride < 0 ? -1 - toNumber(index) : toNumber(index);
  // A long message is cut without making a value of each character.
  if (isText(object) && stride === 1) return object.sliceByCodePoints(bound(start), bound(stop));
  const items = iterate(object);
  const range = (stride < 0 ? [...items].reverse() : items).slice(bound(start), bound(stop));
  const chosen = range.filter((_, index) => index % stride === 0);
  return isText(object) ? TracedText.join(chosen as TracedText[]) : sameKind(object, chosen);
}
