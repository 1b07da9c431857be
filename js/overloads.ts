// The ops whose forms one signature cannot hold. Each sorts its arguments into those of its declaration in `src/ops`.
import { opMethod, splitOptions } from './call.js';
import { invalid, refuseSurplus } from './check.js';
import { contextOf } from './context.js';
import type { DType, Floats, Ints, ValuesOf } from './dtype.js';
import { evaluate, handleOf, isTensor } from './handle.js';
import { RUNTIME_OPS, TENSOR_OPS } from './ops/index.js';
import type { ReduceOptions, Sorted } from './ops/types.js';
import type { Runtime } from './runtime.js';
import { inStages, runInScope } from './scope.js';
import type { Tensor } from './tensor.js';

type Typed<D extends DType> = D | { dtype?: D };
type GridOptions = { indexing?: 'ij' | 'xy' };
type Counts = Tensor | readonly number[];

export interface RuntimeOverloads {
  /** The vector `start` (or 0), `start + step` (or 1), and so on, up to but not including `end`. `f32` by default. */
  arange<D extends DType = 'f32'>(end: number, dtype?: Typed<D>): Tensor<ValuesOf<D>>;
  arange<D extends DType = 'f32'>(start: number, end: number, dtype?: Typed<D>): Tensor<ValuesOf<D>>;
  arange<D extends DType = 'f32'>(start: number, end: number, step: number, dtype?: Typed<D>): Tensor<ValuesOf<D>>;
  /** The sum of products that an equation such as `'bij,bjk->bik'` describes. It may have `...`, and lack `->`. */
  einsum(equation: string, ...tensors: Tensor[] | [readonly Tensor[]]): Tensor;
  /** Each of some vectors as a view over the grid that they span. */
  meshgrid(tensors: readonly Tensor[], options?: GridOptions): Tensor[];
  meshgrid(...tensors: Tensor[] | [...Tensor[], GridOptions]): Tensor[];
  /** `then` where a `bool` condition holds, and `otherwise` elsewhere. */
  where(condition: Tensor, then: Tensor | number, otherwise: Tensor | number): Tensor;
}

export interface TensorOverloads {
  /** The middle value, and of two the lower; NaN if there is one. Along an axis, with its places. */
  median<V extends ArrayBufferView>(this: Tensor<V>): Tensor<V>;
  median<V extends ArrayBufferView>(this: Tensor<V>, axis: number, options?: ReduceOptions): Sorted<V>;
  median<V extends ArrayBufferView>(this: Tensor<V>, options: ReduceOptions & { axis: number }): Sorted<V>;
  /**
   * How often each index occurs, or the sum of its weights. `minlength` is the count of bins, which every index must be
   * below. Without it the count depends on the values, so the result is a promise.
   */
  bincount(minlength: number | { minlength: number }): Tensor<Ints>;
  bincount(weights: Tensor, minlength: number | { minlength: number }): Tensor<Floats>;
  bincount(): Promise<Tensor<Ints>>;
  bincount(weights: Tensor): Promise<Tensor<Floats>>;
  /**
   * Repeats each slice of an axis, or with no axis each value. For a tensor of counts with no `outputSize`, the size
   * depends on the values, so the result is a promise.
   */
  repeatInterleave<V extends ArrayBufferView>(
    this: Tensor<V>,
    repeats: number | readonly number[],
    axis?: number | { axis?: number },
  ): Tensor<V>;
  repeatInterleave<V extends ArrayBufferView>(
    this: Tensor<V>,
    counts: Counts,
    options: { axis?: number; outputSize: number },
  ): Tensor<V>;
  repeatInterleave<V extends ArrayBufferView>(
    this: Tensor<V>,
    counts: Counts,
    axis: number,
    options: { outputSize: number },
  ): Tensor<V>;
  repeatInterleave<V extends ArrayBufferView>(
    this: Tensor<V>,
    counts: Tensor,
    axis?: number | { axis?: number },
  ): Promise<Tensor<V>>;
}

const [arange, einsum, meshgrid] = ['arange', 'einsum', 'meshgrid'].map((name) => opMethod(name, RUNTIME_OPS[name]));
const [median, bincount, repeatInterleave] = ['median', 'bincount', 'repeatInterleave'].map((name) =>
  opMethod(name, TENSOR_OPS[name]),
);

/** Tensors that were given in an array or one by one, and the options after them. */
function listed(args: unknown[]): unknown[] {
  const [tensors, options] = splitOptions(args);
  return [tensors.length === 1 && Array.isArray(tensors[0]) ? tensors[0] : tensors, options];
}

/** Calls `finish` with copies of the tensors as they are now, once the value that `measure` makes of them has been read. */
function sizedByValues(
  call: string,
  tensors: Tensor[],
  measure: () => Tensor,
  finish: (copies: Tensor[], size: number) => unknown,
) {
  return evaluate(tensors[0], call, [], ({ context }) =>
    inStages(context, async (stage) => {
      for (const tensor of tensors) handleOf(tensor, call, 'an argument', context);
      const [size, ...copies] = stage(() => [measure(), ...tensors.map((tensor) => tensor.clone())]);
      return finish(copies, Math.max(0, Number(await size.item())));
    }),
  );
}

/** @internal */
export const runtimeOverloads = {
  arange(this: Runtime, ...args: unknown[]) {
    const last = typeof args.at(-1) === 'number' ? undefined : args.pop();
    const [start, end, step, ...surplus] = args.length > 1 ? args : [0, ...args];
    return arange.call(this, start, end, step, typeof last === 'object' ? last : { dtype: last }, ...surplus);
  },
  einsum(this: Runtime, equation: unknown, ...args: unknown[]) {
    return einsum.call(this, equation, ...listed(args));
  },
  meshgrid(this: Runtime, ...args: unknown[]) {
    return meshgrid.call(this, ...listed(args));
  },
  where(this: Runtime, condition: Tensor, then: Tensor | number, otherwise: Tensor | number, ...surplus: unknown[]) {
    refuseSurplus('where', surplus);
    return runInScope(contextOf(this, 'where'), () => {
      if (isTensor(then)) return then.where(condition, otherwise);
      return (isTensor(otherwise) ? otherwise : this.full([], otherwise)).maskedFill(condition, then);
    });
  },
};

/** @internal */
export const tensorOverloads = {
  median(this: Tensor, ...args: unknown[]) {
    if (args.some((arg) => arg !== undefined)) return median.apply(this, args);
    return runInScope(handleOf(this, 'median').context, () => this.flatten().median(0).values);
  },
  bincount(this: Tensor, ...args: unknown[]) {
    if (typeof args[0] === 'number') args.unshift(undefined);
    const [[weights, ...rest], options] = splitOptions(args);
    if (rest.length > 0 || options) return bincount.apply(this, args);
    const largest = () => (this.size > 0 ? this.max().add(1) : this.sum());
    const tensors = (weights === undefined ? [this] : [this, weights]) as Tensor[];
    return sizedByValues('bincount', tensors, largest, ([indices, weights], size) =>
      bincount.call(indices, weights, size),
    );
  },
  repeatInterleave(this: Tensor, repeats: unknown, ...args: unknown[]): unknown {
    if (!Array.isArray(repeats) && !isTensor(repeats)) return repeatInterleave.call(this, undefined, repeats, ...args);
    const [[given, ...surplus], { axis: named, ...options } = {}] = splitOptions(args);
    refuseSurplus('repeatInterleave', surplus);
    if (given !== undefined && named !== undefined) throw invalid('repeatInterleave: axis is given twice');
    const axis = (given ?? named) as number | undefined;
    const repeat = (x: Tensor, counts: Tensor, total: number) => {
      const slices = axis === undefined ? x.size : (x.shape.at(axis) ?? 1);
      const outputSize = options.outputSize ?? (counts.size === 1 ? total * slices : total);
      return repeatInterleave.call(x, counts, undefined, axis, { ...options, outputSize });
    };
    const { context } = handleOf(this, 'repeatInterleave');
    if (Array.isArray(repeats)) {
      const total = () =>
        Math.max(
          0,
          repeats.reduce((sum, count) => sum + Number(count), 0),
        );
      return runInScope(context, () => repeat(this, context.runtime.tensor(repeats, { dtype: 'i32' }), total()));
    }
    if (options.outputSize !== undefined) return repeat(this, repeats, 0);
    return sizedByValues(
      'repeatInterleave',
      [this, repeats],
      () => repeats.sum(),
      ([x, counts], total) => repeat(x, counts, total),
    );
  },
};
