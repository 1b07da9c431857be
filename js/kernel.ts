// A caller's own WGSL as an op.
import {
  arrayOf,
  type Check,
  checkOptions,
  integer,
  invalid,
  isPlainObject,
  mismatch,
  oneOf,
  string,
} from './check.js';
import type { Context } from './context.js';
import type { Shape } from './dtype.js';
import { WeftError } from './errors.js';
import { handleOf } from './handle.js';
import type { Tensor } from './tensor.js';

type Element = 'f32' | 'i32' | 'u32';

/** A shader, and how to run it. */
export interface KernelDefinition {
  /**
   * WGSL with an entry point `main`. Weft declares each input by its name, and `output`, as flat row-major arrays; and
   * `shapes`, which has the first four sizes of each as a `vec4u`, as in `shapes.output.x`.
   */
  wgsl: string;
  /** The name and type of each input, in the order of the arguments. */
  inputs: Record<string, Element>;
  /** The result, which starts as zeros. It is `f32` by default. */
  output: { shape: Shape | ((...inputs: Tensor[]) => Shape); dtype?: Element };
  /** The count of workgroups, on up to three axes. */
  workgroups: number | readonly number[] | ((...inputs: Tensor[]) => number | readonly number[]);
}

const element = oneOf('f32', 'i32', 'u32');
const sizes = arrayOf(integer(0, 2 ** 31 - 1));
const counts: Check<number[]> = (value, what) => {
  const list = sizes(typeof value === 'number' ? [value] : value, what);
  if (list.length < 1 || list.length > 3) throw mismatch(what, 'one to three counts', value);
  return list;
};

/** A value, or a function from the inputs to one, as such a function. */
function perCall<T>(check: Check<T>): Check<(inputs: Tensor[]) => T> {
  return (value, what) => {
    if (typeof value === 'function') return (inputs) => check(value(...inputs), what);
    const fixed = check(value, what);
    return () => fixed;
  };
}

function namedTypes(value: unknown, what: string): [name: string, dtype: Element][] {
  if (!isPlainObject(value)) throw mismatch(what, "an object such as { x: 'f32' }", value);
  return Object.entries(value).map(([name, dtype]) => {
    if (!/^[a-z]\w*$/i.test(name) || ['output', 'shapes', 'main'].includes(name)) {
      throw mismatch(`${what}: a name`, 'a WGSL identifier other than output, shapes and main', name);
    }
    return [name, element(dtype, `${what}.${name}`)];
  });
}

const DEFINITION = {
  wgsl: string,
  inputs: namedTypes,
  output: (value: unknown, what: string) => checkOptions(what, value, { shape: perCall(sizes), dtype: element }),
  workgroups: perCall(counts),
};

/** @internal */
export function kernel(context: Context, definition: unknown): (...inputs: Tensor[]) => Tensor {
  const {
    wgsl,
    inputs,
    output: { shape, dtype = 'f32' } = {},
    workgroups,
  } = checkOptions('kernel', definition, DEFINITION);
  if (wgsl === undefined || !inputs || !shape || !workgroups)
    throw invalid('kernel: needs wgsl, inputs, output.shape and workgroups');
  if (context.machine) throw new WeftError('unsupported', 'kernel: this runtime is on the CPU, which runs no WGSL');
  const names = inputs.map(([name]) => name);
  return (...tensors) => {
    context.assertLive('kernel');
    if (tensors.length !== names.length)
      throw invalid(`kernel: takes ${names.length} tensors (${names.join(', ')}), not ${tensors.length}`);
    const ids = () => Uint32Array.from(names, (name, nth) => handleOf(tensors[nth], 'kernel', name, context).id);
    ids();
    for (const [nth, [name, declared]] of inputs.entries()) {
      if (tensors[nth].dtype !== declared)
        throw invalid(`kernel: ${name} must be ${declared}, not ${tensors[nth].dtype}; cast it`);
      if (tensors[nth].size === 0) throw invalid(`kernel: ${name} is empty, and WebGPU has no empty arrays`);
    }
    const [groups, lengths] = [workgroups, shape].map((measure) => Uint32Array.from(measure(tensors)));
    return context.wrap(context.session.kernel(wgsl, names, ids(), groups, lengths, dtype));
  };
}
