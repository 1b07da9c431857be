// Nested arguments and results, split into their leaves and the structure around them.
import { invalid, isPlainObject, mismatch } from './check.js';
import { isTensor } from './handle.js';
import type { Tensor } from './tensor.js';

/** What is left of a value once its leaves are taken out. */
export type Structure =
  | { leaf: number }
  | { items: Structure[] }
  | { fields: [string, Structure][] }
  | { constant: string | number | bigint | boolean | null | undefined };

const MAX_DEPTH = 64;

/** Moves a value's tensors, and its numbers if `numbersVary`, to `leaves`, and gives what is left. */
export function flatten(root: unknown, leaves: (Tensor | number)[], numbersVary: boolean, what: string): Structure {
  const visit = (value: unknown, depth: number): Structure => {
    if (isTensor(value) || (numbersVary && typeof value === 'number')) return { leaf: leaves.push(value) - 1 };
    if (depth > MAX_DEPTH) throw invalid(`${what} nests more than ${MAX_DEPTH} deep, or contains itself`);
    if (Array.isArray(value)) return { items: Array.from(value, (item) => visit(item, depth + 1)) };
    if (isPlainObject(value)) {
      return { fields: Object.entries(value).map(([key, item]) => [key, visit(item, depth + 1)]) };
    }
    if (
      value == null ||
      typeof value === 'string' ||
      typeof value === 'number' ||
      typeof value === 'boolean' ||
      (!numbersVary && typeof value === 'bigint')
    ) {
      return { constant: value };
    }
    throw mismatch(what, 'a tensor, number, string or boolean, or arrays and plain objects of those', value);
  };
  return visit(root, 0);
}

/** Text that differs for any two structures. JSON alone would take NaN, the infinities and null for one another. */
export function keyOf(structure: Structure): string {
  if ('leaf' in structure) return '_';
  if ('items' in structure) return `[${structure.items.map(keyOf)}]`;
  if ('fields' in structure) {
    return `{${structure.fields.map(([key, item]) => JSON.stringify(key) + keyOf(item))}}`;
  }
  const { constant } = structure;
  if (typeof constant === 'string') return JSON.stringify(constant);
  return Object.is(constant, -0) ? '-0' : `${typeof constant} ${constant}`;
}

/** The value that has this structure and these leaves. */
export function unflatten(structure: Structure, leaves: Tensor[]): unknown {
  if ('leaf' in structure) return leaves[structure.leaf];
  if ('items' in structure) return structure.items.map((item) => unflatten(item, leaves));
  if ('constant' in structure) return structure.constant;
  return Object.fromEntries(structure.fields.map(([key, item]) => [key, unflatten(item, leaves)]));
}
