// The ops whose shapes depend on values. Each sees the values at its call, and waits for a count.
import { boolean, checkOptions, invalid, number } from './check.js';
import type { Context } from './context.js';
import type { Ints } from './dtype.js';
import { evaluate, handleOf } from './handle.js';
import { inStages, runInScope } from './scope.js';
import type { Tensor } from './tensor.js';

/** The distinct values of a tensor, with what was asked for beside them. */
export interface Unique<V extends ArrayBufferView> {
  /** From the smallest. */
  values: Tensor<V>;
  /** For each of the tensor's values, its place among those. */
  inverse?: Tensor<Ints>;
  /** How often each occurs. */
  counts?: Tensor<Ints>;
}

export interface SelectionMethods {
  /** The indices of each value that is not zero, as `[count, ndim]`. */
  nonzero(): Promise<Tensor<Ints>>;
  /** A vector of the values where a `bool` mask holds. */
  maskedSelect<V extends ArrayBufferView>(this: Tensor<V>, mask: Tensor): Promise<Tensor<V>>;
  /** The distinct values, from the smallest. */
  unique<V extends ArrayBufferView>(this: Tensor<V>): Promise<Tensor<V>>;
  unique<V extends ArrayBufferView>(
    this: Tensor<V>,
    options: { returnInverse?: boolean; returnCounts?: boolean },
  ): Promise<Unique<V>>;
  /**
   * Non-maximum suppression of `[count, 4]` boxes, each `x1, y1, x2, y2`: the indices, by falling score, of those that
   * overlap no better one that was kept by more than `iouThreshold`.
   */
  nms(scores: Tensor, options: { iouThreshold: number }): Promise<Tensor<Ints>>;
}

/**
 * Calls `finish` with the row-major places where a mask holds. `start` gives that mask, and then copies of whatever
 * `finish` needs, so that later writes cannot change them.
 */
function select<T>(
  context: Context,
  start: () => Tensor[],
  finish: (places: Tensor, ...copies: Tensor[]) => T,
): Promise<T> {
  return inStages(context, async (stage) => {
    const [count, ranks, ...copies] = stage(() => {
      const [mask, ...copies] = start();
      return [mask.sum(), mask.flatten().cumsum(), ...copies];
    });
    const found = Number(await count.item());
    return runInScope(context, () =>
      finish(ranks.searchSorted(context.runtime.arange(found, 'i32'), { right: true }), ...copies),
    );
  });
}

function suppress(boxes: Float32Array, order: Int32Array, threshold: number): number[] {
  const area = (box: number) => (boxes[4 * box + 2] - boxes[4 * box]) * (boxes[4 * box + 3] - boxes[4 * box + 1]);
  const overlap = (a: number, b: number) =>
    Math.max(0, Math.min(boxes[a + 2], boxes[b + 2]) - Math.max(boxes[a], boxes[b]));
  const kept: number[] = [];
  for (const box of order) {
    const isCovered = kept.some((better) => {
      const shared = overlap(4 * box, 4 * better) * overlap(4 * box + 1, 4 * better + 1);
      return shared / (area(box) + area(better) - shared) > threshold;
    });
    if (!isCovered) kept.push(box);
  }
  return kept;
}

/** @internal */
export const selectionMethods = {
  nonzero(this: Tensor, ...surplus: unknown[]) {
    const { shape } = this ?? {};
    return evaluate(this, 'nonzero', surplus, ({ context }) => {
      const row = (numbers: readonly number[]) => context.runtime.tensor(Int32Array.from(numbers));
      const strides = shape.map((_, axis) => shape.slice(axis + 1).reduce((product, size) => product * size, 1));
      return select(
        context,
        () => [this.ne(0)],
        (places) => places.unsqueeze(1).floorDivide(row(strides)).remainder(row(shape)),
      );
    });
  },
  maskedSelect(this: Tensor, mask: Tensor, ...surplus: unknown[]) {
    return evaluate(this, 'maskedSelect', surplus, ({ context }) => {
      handleOf(mask, 'maskedSelect', 'mask', context);
      if (mask.dtype !== 'bool') throw invalid(`maskedSelect: the mask must be bool, not ${mask.dtype}; use ne(0)`);
      const start = () => {
        const values = this.where(mask, this);
        return [mask.expandAs(values), values];
      };
      return select(context, start, (places, values) => values.take(places));
    });
  },
  unique(this: Tensor, options: unknown, ...surplus: unknown[]) {
    return evaluate(this, 'unique', surplus, ({ context }) => {
      const { returnInverse, returnCounts } = checkOptions('unique', options, {
        returnInverse: boolean,
        returnCounts: boolean,
      });
      const { size, shape } = this;
      const start = () => {
        const { values, indices } = this.flatten().sort();
        const isFirst = values.ne(values.roll(1)).logicalOr(context.runtime.arange(size, 'i32').eq(0));
        return [isFirst, values, indices, isFirst];
      };
      return select(context, start, (places, sorted, indices, isFirst) => {
        if (!options) return sorted.take(places);
        const unique: Unique<ArrayBufferView> = { values: sorted.take(places) };
        if (returnInverse)
          unique.inverse = indices.scatter(0, indices, isFirst.cumsum().sub(1)).reshape(shape).cast('i32');
        if (returnCounts) unique.counts = places.pad([0, 1], { value: size }).diff().cast('i32');
        return unique;
      });
    });
  },
  nms(this: Tensor, scores: Tensor, options: unknown, ...surplus: unknown[]) {
    return evaluate(this, 'nms', surplus, ({ context }) =>
      inStages(context, async (stage) => {
        handleOf(scores, 'nms', 'scores', context);
        const { iouThreshold } = checkOptions('nms', options, { iouThreshold: number(0, 1) });
        if (iouThreshold === undefined) throw invalid('nms: iouThreshold is missing');
        if (scores.ndim !== 1 || `${this.shape}` !== `${scores.size},4`) {
          throw invalid(
            `nms: boxes [${this.shape.join(', ')}] and scores [${scores.shape.join(', ')}] must be [count, 4] and [count]`,
          );
        }
        // Each box depends on the choices before it, and few are kept, so the host is the quicker place.
        const [boxes, order] = stage(() => [this.cast('f32'), scores.argsort({ descending: true })] as const);
        const kept = suppress(...(await Promise.all([boxes.read(), order.read()])), iouThreshold);
        return context.runtime.tensor(Int32Array.from(kept));
      }),
    );
  },
};
