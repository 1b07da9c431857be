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

  addOptions({ parameters = {}, options = {} }: Signature, argument: unknown): void {
    const given = new Map(givenOptions(this.name, argument));
    for (const key of given.keys()) {
      if (Object.hasOwn(parameters, key)) throw invalid(`${this.name}: ${key} is an argument, not an option`);
      if (Object.hasOwn(options, key)) continue;
      throw invalid(`${this.name}: unknown option ${key}; it takes ${Object.keys(options).join(', ')}`);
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

/** The method of an op. */
export function opMethod(name: string, signature: Signature): (this: unknown, ...args: unknown[]) => unknown {
  const parameters = Object.entries(signature.parameters ?? {});
  const length = parameters.length + (signature.options ? 1 : 0);
  function method(this: unknown, ...args: unknown[]): unknown {
    if (args.length > length) refuseSurplus(name, args.slice(length));
    const call = new Call(name);
    for (const [index, [key, kind]] of parameters.entries()) call.add(key, kind, args[index]);
    if (signature.options) call.addOptions(signature, args[parameters.length]);
    const results = call.run(this);
    if (signature.results) return Object.fromEntries(signature.results.map((field, index) => [field, results[index]]));
    if (!signature.writes) return results[0];
    results[0].dispose();
    return this;
  }
  return Object.defineProperties(method, { name: { value: name }, length: { value: length } });
}

/** Gives a class a method for each op, unless it has its own. */
export function defineOps({ prototype }: { prototype: object }, signatures: Signatures): void {
  for (const [name, signature] of Object.entries(signatures)) {
    if (Object.hasOwn(prototype, name)) continue;
    Object.defineProperty(prototype, name, { value: opMethod(name, signature), writable: true, configurable: true });
  }
}
