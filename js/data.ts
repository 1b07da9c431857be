// From JavaScript values to the bytes of a tensor.
import { arrayOf, checkOptions, describe, integer, invalid, mismatch, string } from './check.js';
import type { Context } from './context.js';
import {
  type Bytes,
  type DType,
  type Floats,
  type Ints,
  isWhole,
  type Longs,
  type Shape,
  type TensorValues,
  type Values,
  valuesArray,
} from './dtype.js';
import { WeftError } from './errors.js';
import type { Tensor } from './tensor.js';

/** A number, a typed array, or arrays of those nested evenly. */
export type TensorData = number | bigint | boolean | ArrayBufferView | readonly TensorData[];

/** What `read()` gives for data that has no `dtype`. */
export type DefaultValues<Data> = Data extends Uint8Array
  ? Bytes
  : Data extends BigInt64Array | BigUint64Array
    ? Longs
    : Data extends Int8Array | Uint8ClampedArray | Int16Array | Uint16Array | Int32Array | Uint32Array
      ? Ints
      : ArrayBufferView extends Data
        ? TensorValues
        : Floats;

/** Options of `rt.tensor`. */
export interface TensorOptions {
  /** Defaults to the nesting of the data. */
  shape?: Shape;
  /** Defaults to the typed array's type, else `'f32'`. With a `Uint8Array`, the type of those raw bytes. */
  dtype?: DType;
  /** Names the tensor's buffer in errors and GPU tools. */
  label?: string;
}

type TypedArray = ArrayBufferView & ArrayLike<number | bigint> & { [Symbol.toStringTag]: string };

const MAX_RANK = 6;
const MAX_ELEMENTS = 2 ** 31 - 1;
const OPTIONS = { shape: arrayOf(integer(0, MAX_ELEMENTS)), dtype: string, label: string };

/** Typed arrays whose bytes are already a tensor's. */
const SAME_BYTES: Record<string, DType | undefined> = {
  Float32Array: 'f32',
  Float16Array: 'f16',
  Int32Array: 'i32',
  BigInt64Array: 'i64',
};

function isTypedArray(value: unknown): value is TypedArray {
  return ArrayBuffer.isView(value) && 'length' in value;
}

function bytesOf(array: ArrayBufferView): Uint8Array {
  try {
    return new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
  } catch {
    throw invalid("tensor: the data's buffer is detached, as happens when it is transferred to a worker");
  }
}

function holdsBytesOf(data: TypedArray, dtype: DType): boolean {
  const kind = data[Symbol.toStringTag];
  return SAME_BYTES[kind] === dtype || (isWhole(dtype) && valuesArray(dtype).name === kind);
}

function defaultType(data: unknown): DType {
  if (!isTypedArray(data)) return 'f32';
  const kind = data[Symbol.toStringTag];
  if (kind === 'Uint8Array') return 'bool';
  return SAME_BYTES[kind] ?? (kind.startsWith('Float') ? 'f32' : kind.startsWith('Big') ? 'i64' : 'i32');
}

/** The shape that the first item at each depth implies. */
function nesting(data: unknown): number[] {
  const shape: number[] = [];
  for (let item = data; Array.isArray(item) || isTypedArray(item); item = item[0]) {
    if (!Array.isArray(item)) bytesOf(item);
    if (shape.push(item.length) > MAX_RANK) throw invalid(`tensor: the data nests more than ${MAX_RANK} deep`);
  }
  return shape;
}

function allocate(dtype: DType, count: number): Values {
  if (count > MAX_ELEMENTS) throw invalid(`tensor: the data has ${count} values; the limit is ${MAX_ELEMENTS}`);
  try {
    return new (valuesArray(dtype))(count);
  } catch (cause) {
    throw new WeftError('out-of-memory', `tensor: the page has no memory for ${count} values`, { cause });
  }
}

/** Stores a value, and says whether the type holds it. Only floats may round. */
function store(values: Values, index: number, value: unknown, dtype: DType): boolean {
  if (typeof value !== 'number' && typeof value !== 'bigint' && typeof value !== 'boolean') return false;
  if (values instanceof BigInt64Array) {
    if (typeof value === 'number' && !Number.isInteger(value)) return false;
    values[index] = BigInt(value);
    return values[index] === BigInt(value);
  }
  const number = Number(value);
  values[index] = dtype === 'bool' ? Number(number !== 0) : number;
  return values[index] === number || dtype === 'bool' || values instanceof Float32Array;
}

function flatValues(data: unknown, shape: number[], dtype: DType): Values {
  const values = allocate(
    dtype,
    shape.reduce((product, length) => product * length, 1),
  );
  const path: number[] = [];
  const place = () => `tensor: data${path.map((index) => `[${index}]`).join('')}`;
  let next = 0;
  const visit = (item: unknown): void => {
    const depth = path.length;
    if (depth === shape.length) {
      if (store(values, next++, item, dtype)) return;
      throw mismatch(
        place(),
        isWhole(dtype) && dtype !== 'bool' ? `a whole number that fits ${dtype}` : 'a number',
        item,
      );
    }
    if (!(Array.isArray(item) || isTypedArray(item)) || item.length !== shape[depth]) {
      throw invalid(
        `${place()} is ${describe(item)}, but the first row has length ${shape[depth]}: the data is ragged`,
      );
    }
    for (path.push(0); path[depth] < shape[depth]; path[depth]++) visit(item[path[depth]]);
    path.pop();
  };
  visit(data);
  return values;
}

/** @internal */
export function createTensor(context: Context, data: unknown, options: unknown): Tensor {
  const checked = checkOptions('tensor', options, OPTIONS);
  const { dtype = defaultType(data), label = '' } = checked;
  const upload = (values: ArrayBufferView, shape: number[] | undefined, given: DType) =>
    context.wrap(context.session.upload(bytesOf(values), shape && Uint32Array.from(shape), given, dtype, label));

  if (isTypedArray(data) && data[Symbol.toStringTag] === 'Uint8Array') {
    if (!checked.dtype && bytesOf(data).some((byte) => byte > 1)) {
      const remedy = "give a dtype: 'u8' if they are numbers, or the type of which they are the raw bytes";
      throw invalid(`tensor: the data is a Uint8Array, which means bool, but has values above 1; ${remedy}`);
    }
    return upload(data, checked.shape, dtype);
  }
  const found = nesting(data);
  const shape = checked.shape ?? found;
  const [have, want] = [found, shape].map((lengths) => lengths.reduce((product, length) => product * length, 1));
  if (have !== want)
    throw invalid(`tensor: the data has ${have} values, but shape [${shape.join(', ')}] needs ${want}`);
  if (isTypedArray(data) && holdsBytesOf(data, dtype)) return upload(data, shape, dtype);
  if (data instanceof Float32Array && !isWhole(dtype)) return upload(data, shape, 'f32');
  return upload(flatValues(data, found, dtype), shape, isWhole(dtype) ? dtype : 'f32');
}
