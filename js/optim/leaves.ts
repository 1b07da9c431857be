// The tensors of nested parameters or gradients, by their paths.
import { invalid } from '../check.js';
import type { Context } from '../context.js';
import { handleOf, isTensor } from '../handle.js';
import type { Tensor } from '../tensor.js';
import { flatten, type Structure } from '../tree.js';

export interface Leaves {
  context: Context;
  /** By paths such as `layers.0.weight`. */
  tensors: Map<string, Tensor>;
}

function paths(structure: Structure, path: string[]): string[] {
  if ('leaf' in structure) return [path.join('.')];
  const children =
    'items' in structure ? Object.entries(structure.items) : 'fields' in structure ? structure.fields : [];
  return children.flatMap(([key, child]) => paths(child, [...path, key]));
}

export function leavesOf(call: string, argument: string, tree: unknown): Leaves {
  const list: Tensor[] = [];
  const names = paths(flatten(tree, list, false, `${call}: ${argument}`), []);
  const tensors = new Map(names.map((name, index) => [name, list[index]]));
  if (list.length === 0) throw invalid(`${call}: ${argument} holds no tensor`);
  if (tensors.size < list.length) throw invalid(`${call}: two tensors of ${argument} have the same path`);
  const { context } = handleOf(list[0], call, argument);
  for (const [name, tensor] of tensors) {
    handleOf(tensor, call, `${argument} ${name}`, context);
    if (!['f32', 'f16', 'bf16'].includes(tensor.dtype))
      throw invalid(`${call}: ${argument} ${name} must be a float, not ${tensor.dtype}`);
  }
  return { context, tensors };
}

/** The tensor of `given` for each of `wanted`, which must have the same names and shapes. */
export function matching(what: string, wanted: Map<string, Tensor>, given: Map<string, unknown>): Tensor[] {
  const stray = [...given.keys()].find((name) => !wanted.has(name));
  if (stray !== undefined) throw invalid(`${what} has "${stray}", which this optimiser lacks`);
  return Array.from(wanted, ([name, { shape }]) => {
    const tensor = given.get(name);
    if (isTensor(tensor) && `${tensor.shape}` === `${shape}`) return tensor;
    throw invalid(`${what} needs a tensor of shape [${shape.join(', ')}] at "${name}"`);
  });
}
