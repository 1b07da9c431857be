// A tensor's values as plain JavaScript, and as text.
import { invalid } from './check.js';
import { isWhole, type Shape } from './dtype.js';
import { evaluate } from './handle.js';
import { runInScope } from './scope.js';
import type { Tensor } from './tensor.js';

type Scalar = number | bigint | boolean;

/** A value, or arrays of them as deep as the tensor has axes. */
export type NestedValues = Scalar | NestedValues[];

export interface PrintMethods {
  /** The one value. `bool` gives a boolean, and `i64` a `bigint` where a number cannot hold it. */
  item(this: Tensor<Float32Array>): Promise<number>;
  item(): Promise<Scalar>;
  /** The values as `item` gives them, in nested arrays. */
  toList(): Promise<NestedValues>;
  /** Text as PyTorch prints it. Of more than 1,000 values, only the edges are read and shown. */
  format(): Promise<string>;
}

// PyTorch's defaults.
const SUMMARY_THRESHOLD = 1000;
const EDGE_ITEMS = 3;
const LINE_WIDTH = 80;
const PREFIX = 'tensor(';
const UNNAMED_TYPES = ['f32', 'i64', 'bool'];

async function scalars(tensor: Tensor): Promise<Scalar[]> {
  return Array.from<number | bigint, Scalar>(await tensor.read(), (value) => {
    if (tensor.dtype === 'bool') return value !== 0;
    return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
  });
}

/** Folds flat values into their shape, from the innermost axis. */
function nest<T>(values: T[], shape: Shape, join: (items: T[], axis: number) => T): T {
  let next = 0;
  const visit = (axis: number): T =>
    axis === shape.length
      ? values[next++]
      : join(
          Array.from({ length: shape[axis] }, () => visit(axis + 1)),
          axis,
        );
  return visit(0);
}

/** One notation for all, which the finite values that are not zero decide, as they do the width. */
function floatCells(values: number[]): [cells: string[], width: number] {
  const deciding = values.filter((value) => Number.isFinite(value) && value !== 0);
  const sizes = deciding.map(Math.abs).sort((a, b) => a - b);
  const [least, most, areWhole] = [sizes[0], sizes[sizes.length - 1], deciding.every(Number.isInteger)];
  const isScientific = most / least > 1000 || most > 1e8 || least < 1e-4;
  const digits = areWhole && !isScientific ? 0 : 4;
  const { format } = new Intl.NumberFormat('en', {
    notation: isScientific ? 'scientific' : 'standard',
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    roundingMode: 'halfEven',
    useGrouping: false,
  });
  const show = (value: number) => {
    if (!Number.isFinite(value)) return String(value).toLowerCase().replace('infinity', 'inf');
    const text = format(value).replace(/E(-?)(\d+)/, (_, sign, power) => `e${sign || '+'}${power.padStart(2, '0')}`);
    return digits === 0 ? `${text}.` : text;
  };
  return [values.map(show), widest(deciding.map(show))];
}

function wholeCells(values: Scalar[]): [cells: string[], width: number] {
  const cells = values.map((value) => (value === true ? 'True' : value === false ? 'False' : String(value)));
  return [cells, widest(cells)];
}

function widest(cells: string[]): number {
  return cells.reduce((width, cell) => Math.max(width, cell.length), 1);
}

async function body(full: Tensor, shown: Tensor): Promise<string> {
  const values = await scalars(shown);
  const [cells, width] = isWhole(full.dtype) ? wholeCells(values) : floatCells(values as number[]);
  const padded = cells.map((cell) => cell.padStart(width));
  return nest(padded, shown.shape, (items, axis) => {
    const [indent, depth] = [PREFIX.length + axis, full.ndim - axis - 1];
    if (items.length < full.shape[axis]) items.splice(EDGE_ITEMS, 0, depth > 0 ? '...' : ' ...');
    const perLine = depth > 0 ? 1 : Math.max(1, Math.floor((LINE_WIDTH - indent) / (width + 2)));
    const lines = Array.from({ length: Math.ceil(items.length / perLine) }, (_, line) =>
      items.slice(line * perLine, (line + 1) * perLine).join(', '),
    );
    return `[${lines.join(`,${'\n'.repeat(Math.max(1, depth))}${' '.repeat(indent + 1)}`)}]`;
  });
}

/** @internal */
export const printMethods = {
  item(this: Tensor, ...surplus: unknown[]) {
    return evaluate(this, 'item', surplus, async () => {
      if (this.size !== 1)
        throw invalid(`item: shape [${this.shape.join(', ')}] has ${this.size} values, not one; use read or toList`);
      return (await scalars(this))[0];
    });
  },
  toList(this: Tensor, ...surplus: unknown[]) {
    return evaluate(this, 'toList', surplus, async () =>
      nest<NestedValues>(await scalars(this), this.shape, (items) => items),
    );
  },
  format(this: Tensor, ...surplus: unknown[]) {
    return evaluate(this, 'format', surplus, async ({ context }) => {
      const edges = (x: Tensor, size: number, axis: number): Tensor =>
        size > 2 * EDGE_ITEMS
          ? context.runtime.concat([x.slice(axis, 0, EDGE_ITEMS), x.slice(axis, -EDGE_ITEMS)], axis)
          : x;
      let reading: Promise<string> | string = this.ndim > 1 ? `[], size=(${this.shape.join(', ')})` : '[]';
      runInScope(context, () => {
        if (this.size > 0) reading = body(this, this.size > SUMMARY_THRESHOLD ? this.shape.reduce(edges, this) : this);
      });
      return `${PREFIX}${await reading}${UNNAMED_TYPES.includes(this.dtype) ? '' : `, dtype=${this.dtype}`})`;
    });
  },
};
