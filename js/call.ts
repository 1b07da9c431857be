// The one way from a typed method to an op. The wasm checks shapes and settings; this checks JavaScript's types.
import { describe, invalid, isPlainObject, mismatch } from './check.js';
import { type Context, findContext } from './context.js';
import { handleOf } from './handle.js';
import type { Runtime } from './runtime.js';
import type { Tensor } from './tensor.js';

/** An op's tensor arguments, in order, by the names that errors should use. */
type Operands = Record<string, Tensor | number | undefined>;
type Setting = number | boolean | string | number[];

/** An options argument as a plain object, which is empty if it was left out. */
export function optionsOf<T extends object>(name: string, options: T | undefined): Partial<T> {
  if (options === undefined) return {};
  if (!isPlainObject(options)) throw mismatch(`${name}: the options`, 'an object', options);
  return options;
}

/** A list of tensors as operands. */
export function operandList(name: string, tensors: readonly Tensor[]): Operands {
  if (!Array.isArray(tensors)) throw mismatch(`${name}: tensors`, 'an array of tensors', tensors);
  const operands: Operands = {};
  for (const [index, tensor] of tensors.entries()) {
    handleOf(tensor, name, `tensors[${index}]`);
    operands[`tensors[${index}]`] = tensor;
  }
  return operands;
}

function setting(value: unknown, name: string, key: string): Setting {
  if (typeof value === 'number' || typeof value === 'boolean' || typeof value === 'string') return value;
  if (typeof value === 'bigint' && Number.isSafeInteger(Number(value))) return Number(value);
  if (!Array.isArray(value)) throw invalid(`${name}: ${key} cannot be ${describe(value)}`);
  return Array.from(value, (item: unknown, index) => {
    if (typeof item !== 'number') throw mismatch(`${name}: ${key}[${index}]`, 'a number', item);
    return item;
  });
}

/** Each name and then its value, as plain data, so that no getter or proxy of the caller runs inside the wasm. */
export function plainSettings(name: string, positional?: object, options?: object): Setting[] {
  const plain: Setting[] = [];
  const first = optionsOf(name, positional);
  for (const [key, value] of Object.entries(first)) {
    if (value !== undefined) plain.push(key, setting(value, name, key));
  }
  if (options === undefined) return plain;
  for (const [key, value] of Object.entries(optionsOf(name, options))) {
    if (Object.hasOwn(first, key)) throw invalid(`${name}: ${key} is an argument, not an option`);
    if (value !== undefined) plain.push(key, setting(value, name, key));
  }
  return plain;
}

/** Calls an op with several results. `self` is its first operand, unless it is the runtime. */
export function opMany(
  self: Tensor | Runtime,
  name: string,
  operands: Operands = {},
  settings?: object,
  options?: object,
): Tensor[] {
  const plain = plainSettings(name, settings, options);
  const owner = findContext(self);
  owner?.assertLive(name);
  const first = owner ? undefined : handleOf(self, name);
  const context = (owner ?? first?.context) as Context;
  const { session } = context;
  const ids = first ? [first.id] : [];
  const scalars: number[] = [];
  try {
    for (const key in operands) {
      const operand = operands[key];
      if (typeof operand === 'number') {
        const scalar = session.number(operand, ids[0] ?? 0);
        scalars.push(scalar);
        ids.push(scalar);
      } else {
        ids.push(operand === undefined ? 0 : handleOf(operand, name, key, context).id);
      }
    }
    return Array.from(session.call(name, Uint32Array.from(ids), plain), (id) => context.wrap(id));
  } finally {
    for (const scalar of scalars) session.release(scalar);
  }
}

/** Calls an op with one result. */
export function op(
  self: Tensor | Runtime,
  name: string,
  operands?: Operands,
  settings?: object,
  options?: object,
): Tensor {
  return opMany(self, name, operands, settings, options)[0];
}

/** Calls an op that writes into `self`, and gives `self`. */
export function opInPlace(self: Tensor, name: string, operands: Operands): Tensor {
  for (const result of opMany(self, name, operands)) result.dispose();
  return self;
}

/** Gives a class the methods of op families. */
export function mixIn(target: { prototype: object }, families: { prototype: object }[]): void {
  for (const family of families) {
    const { constructor: _, ...methods } = Object.getOwnPropertyDescriptors(family.prototype);
    Object.defineProperties(target.prototype, methods);
  }
}
