// Makes the ops' methods from their generated signatures. The wasm checks shapes and settings; this checks JavaScript's types.
import { describe, invalid, isPlainObject, mismatch, refuseSurplus } from './check.js';
import { type Context, findContext } from './context.js';
import { handleOf } from './handle.js';
import type { Tensor } from './tensor.js';

type Kind = 'tensor' | 'tensors' | 'setting';
type Setting = number | boolean | string | number[];

interface Signature {
  /** In order. */
  parameters?: Record<string, Kind>;
  /** The keys of the last argument. */
  options?: Record<string, Kind>;
  /** The fields of a result with several tensors. */
  results?: string[];
  /** Whether it gives an array of tensors. */
  isList?: boolean;
  aliases?: string[];
  /** Whether it writes in place, and gives its own tensor. */
  writes?: boolean;
}

export type Signatures = Record<string, Signature>;

function setting(value: unknown, name: string, key: string): Setting {
  if (typeof value === 'number' || typeof value === 'boolean' || typeof value === 'string') return value;
  if (typeof value === 'bigint' && Number.isSafeInteger(Number(value))) return Number(value);
  if (!Array.isArray(value)) throw invalid(`${name}: ${key} cannot be ${describe(value)}`);
  return Array.from(value, (item: unknown, index) => {
    if (typeof item !== 'number') throw mismatch(`${name}: ${key}[${index}]`, 'a number', item);
    return item;
  });
}

/** The entries of an options argument that have a value. Each getter of the caller runs once, and before the wasm. */
function givenOptions(name: string, options: unknown): [string, unknown][] {
  if (options === undefined) return [];
  if (!isPlainObject(options)) throw mismatch(`${name}: the options`, 'an object', options);
  return Object.entries(options).filter(([, value]) => value !== undefined);
}

/** Each name and then its value, as plain data. */
export function plainSettings(name: string, settings: unknown): Setting[] {
  return givenOptions(name, settings).flatMap(([key, value]) => [key, setting(value, name, key)]);
}

/** The arguments of one call, sorted into what the wasm takes. */
class Call {
  readonly #operands: [key: string, value: unknown][] = [];
  readonly #settings: Setting[] = [];

  constructor(private readonly name: string) {}

  add(key: string, kind: Kind, value: unknown): void {
    if (kind === 'tensor') this.#operands.push([key, value]);
    else if (kind === 'tensors') this.#addTensors(key, value);
    else if (value !== undefined) this.#settings.push(key, setting(value, this.name, key));
  }

  #addTensors(key: string, tensors: unknown): void {
    if (!Array.isArray(tensors)) throw mismatch(`${this.name}: ${key}`, 'an array of tensors', tensors);
    for (const [index, tensor] of tensors.entries()) {
      handleOf(tensor, this.name, `${key}[${index}]`);
      this.#operands.push([`${key}[${index}]`, tensor]);
    }
  }

  /** `args` are those before the options, which may hold the later settings by name. */
  addAll({ parameters = {}, options = {} }: Signature, args: unknown[], named: unknown): void {
    const given = new Map(givenOptions(this.name, named));
    const positional = Object.entries(parameters);
    const later = positional.slice(args.length).filter(([, kind]) => kind === 'setting');
    const keys = [...later.map(([key]) => key), ...Object.keys(options)];
    for (const key of given.keys()) {
      if (keys.includes(key)) continue;
      if (Object.hasOwn(parameters, key))
        throw invalid(`${this.name}: ${key} is already an argument before the options`);
      throw invalid(`${this.name}: unknown option ${key}; it takes ${keys.join(', ') || 'no options'}`);
    }
    for (const [index, [key, kind]] of positional.entries()) {
      this.add(key, kind, index < args.length ? args[index] : given.get(key));
    }
    for (const key in options) this.add(key, options[key], given.get(key));
  }

  /** `self` is the first operand, unless it is the runtime. */
  run(self: unknown): Tensor[] {
    const { name } = this;
    const owner = findContext(self);
    owner?.assertLive(name);
    const first = owner ? undefined : handleOf(self, name);
    const context = (owner ?? first?.context) as Context;
    const { session } = context;
    const ids = first ? [first.id] : [];
    const numbers: number[] = [];
    try {
      for (const [key, operand] of this.#operands) {
        if (typeof operand === 'bigint' && BigInt.asIntN(64, operand) !== operand) {
          throw mismatch(`${name}: ${key}`, 'a whole number that fits i64', operand);
        }
        if (typeof operand === 'number' || typeof operand === 'bigint') {
          const beside = ids[0] ?? 0;
          const id = typeof operand === 'number' ? session.number(operand, beside) : session.integer(operand, beside);
          numbers.push(id);
          ids.push(id);
        } else {
          ids.push(operand === undefined ? 0 : handleOf(operand, name, key, context).id);
        }
      }
      return Array.from(session.call(name, Uint32Array.from(ids), this.#settings), (id) => context.wrap(id));
    } finally {
      for (const id of numbers) session.release(id);
    }
  }
}

/** The arguments before a last plain object, and that object. */
export function splitOptions(args: unknown[]): [unknown[], Record<string, unknown> | undefined] {
  const given = args.slice(0, args.findLastIndex((arg) => arg !== undefined) + 1);
  const last = given.at(-1);
  return isPlainObject(last) ? [given.slice(0, -1), last] : [given, undefined];
}

/** The method of an op. */
export function opMethod(name: string, signature: Signature): (this: unknown, ...args: unknown[]) => unknown {
  const kinds = Object.values(signature.parameters ?? {});
  const length = kinds.length + (signature.options ? 1 : 0);
  const takesOptions = signature.options || kinds.includes('setting');
  function method(this: unknown, ...args: unknown[]): unknown {
    if (args.length > length) refuseSurplus(name, args.slice(length));
    const call = new Call(name);
    const isEarly = takesOptions && args.length <= kinds.length && isPlainObject(args.at(-1));
    const count = isEarly ? args.length - 1 : kinds.length;
    call.addAll(signature, args.slice(0, count), isEarly || signature.options ? args[count] : undefined);
    const results = call.run(this);
    if (signature.isList) return results;
    if (signature.results) return Object.fromEntries(signature.results.map((field, index) => [field, results[index]]));
    if (!signature.writes) return results[0];
    results[0].dispose();
    return this;
  }
  return Object.defineProperties(method, { name: { value: name }, length: { value: length } });
}

/** Gives a class a method for each op, unless it has its own, and then the methods of some other objects. */
export function defineOps({ prototype }: { prototype: object }, signatures: Signatures, ...others: object[]): void {
  const define = (name: string, value: unknown) =>
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  for (const methods of others) for (const [name, method] of Object.entries(methods)) define(name, method);
  for (const [name, signature] of Object.entries(signatures)) {
    if (!Object.hasOwn(prototype, name)) define(name, opMethod(name, signature));
    for (const alias of signature.aliases ?? []) define(alias, Reflect.get(prototype, name));
  }
}
