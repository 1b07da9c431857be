// The values of a template, which behave as Python's do.
import { allocate, spend } from './budget.js';
import { type Author, TracedText } from './traced-text.js';

/** `undefined` is Jinja's, `null` is `None`, a `number` is an `int`, and a frozen array is a tuple. */
export type Value =
  undefined | null | boolean | number | Float | TracedText | List | Dict | Namespace | Loop | Callable;
export type List = readonly Value[];
export type Callable = (args: List, named: ReadonlyMap<string, Value>) => Value;

const ITEMS_PER_STEP = 64;
const CHARACTERS_COUNTED_PER_STEP = 1024;

export class Float {
  constructor(readonly value: number) {}
}

/** What `namespace()` makes. */
export class Namespace {
  constructor(readonly attributes: Map<string, Value>) {}
}

/** The variable `loop`. */
export class Loop {
  constructor(
    readonly items: List,
    readonly index: number,
  ) {}
}

export class Dict {
  readonly #pairs = new Map<unknown, List>();

  constructor(pairs: Iterable<List>) {
    for (const [key, value] of pairs) this.#pairs.set(plain(key), tuple([key, value]));
  }

  /** The key and its value, if the key is there. */
  find(key: Value): List | undefined {
    return this.#pairs.get(plain(key));
  }

  items(): List[] {
    allocate(this.#pairs.size, ITEMS_PER_STEP);
    return [...this.#pairs.values()];
  }
}

export const tuple = (items: Value[]): List => Object.freeze(items);
export const isList = (value: Value): value is List => Array.isArray(value);
export const isText = (value: Value): value is TracedText => value instanceof TracedText;
export const isNumber = (value: Value): value is boolean | number | Float =>
  typeof value === 'boolean' || typeof value === 'number' || value instanceof Float;

/** A string or a number as JavaScript has it, so that `===` compares as Python does. */
export function plain(value: Value): unknown {
  return isText(value) ? value.text : isNumber(value) ? toNumber(value) : value;
}

export function fromJson(json: unknown, author: Author): Value {
  if (typeof json === 'string') return TracedText.of(json, author);
  if (typeof json === 'number') return Number.isSafeInteger(json) ? json : new Float(json);
  if (typeof json !== 'object' || json === null) return json as boolean | null | undefined;
  const convert = (item: unknown) => fromJson(item, author);
  return Array.isArray(json) ? json.map(convert) : new Dict(Object.entries(json).map((pair) => pair.map(convert)));
}

export function typeName(value: Value): string {
  if (value === undefined || value === null) return value === null ? 'none' : 'an undefined value';
  if (isText(value)) return 'a string';
  if (isNumber(value)) return 'a number';
  return isList(value) ? 'a list' : value instanceof Dict ? 'a dict' : 'an object';
}

export function wrongType(expected: string, value: Value): Error {
  return new TypeError(`it needs ${expected}, but has ${typeName(value)}`);
}

export function toNumber(value: Value): number {
  if (!isNumber(value)) throw wrongType('a number', value);
  return value instanceof Float ? value.value : Number(value);
}

export function asText(value: Value): TracedText {
  if (!isText(value)) throw wrongType('a string', value);
  return value;
}

export function isIterable(value: Value): boolean {
  return value === undefined || isText(value) || isList(value) || value instanceof Dict;
}

export function iterate(value: Value): List {
  if (!isIterable(value)) throw wrongType('a list', value);
  if (isText(value)) return value.characters();
  if (value instanceof Dict) return value.items().map(([key]) => key);
  const items = (value ?? []) as List;
  allocate(items.length, ITEMS_PER_STEP);
  return items;
}

export function lengthOf(value: Value): number {
  if (!isText(value)) return isList(value) ? value.length : iterate(value).length;
  allocate(value.text.length, CHARACTERS_COUNTED_PER_STEP);
  return value.text.replace(/[^\0-\uffff]/gu, ' ').length;
}

export function isTrue(value: Value): boolean {
  return isList(value) || value instanceof Dict ? lengthOf(value) > 0 : Boolean(plain(value));
}

export function equal(a: Value, b: Value): boolean {
  spend();
  if (isList(a) && isList(b)) {
    const alike = a.length === b.length && Object.isFrozen(a) === Object.isFrozen(b);
    return alike && a.every((item, index) => equal(item, b[index]));
  }
  if (a instanceof Dict && b instanceof Dict)
    return lengthOf(a) === lengthOf(b) && a.items().every((pair) => equal(pair, b.find(pair[0])));
  return plain(a) === plain(b);
}

/** Negative if `a` sorts before `b`. */
export function compare(a: Value, b: Value): number {
  spend();
  if (isText(a)) return a.text === asText(b).text ? 0 : a.text < asText(b).text ? -1 : 1;
  if (!isList(a) || !isList(b)) return toNumber(a) - toNumber(b);
  const differs = a.findIndex((item, index) => index < b.length && !equal(item, b[index]));
  return differs < 0 ? a.length - b.length : compare(a[differs], b[differs]);
}

/** A filter, a test or a method: `run` takes the value that it applies to, then the arguments that `names` lists. */
export type Builtin<Self = Value> = [names: string, run: (self: Self, ...args: Value[]) => Value];

export function bind<Self>([names, run]: Builtin<Self>, self: Self): Callable {
  return (args, named) => {
    const [known, all] = [names.split(' ').filter(Boolean), [...args]];
    if (args.length > known.length) throw new TypeError(`a call has more than the ${known.length} known arguments`);
    for (const [name, value] of named) {
      const index = known.indexOf(name);
      if (index < 0) throw new TypeError(`the argument "${name}" is not known`);
      all[index] = value;
    }
    return run(self, ...all);
  };
}

/** Looks a template's name up in a table, and never in its prototype. */
export function lookUp<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}
