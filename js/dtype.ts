/** An element type, or one of ggml's block types in lower case. Later releases may add types. */
export type DType =
  | 'f32'
  | 'f16'
  | 'bf16'
  | 'u8'
  | 'i8'
  | 'u32'
  | 'i32'
  | 'i64'
  | 'bool'
  | `q${4 | 5}_${0 | 1}`
  | 'q8_0'
  | 'q1_0'
  | `q${2 | 3 | 4 | 5 | 6}_k`
  | `iq${'1_s' | '1_m' | '2_xxs' | '2_xs' | '2_s' | '3_xxs' | '3_s' | '4_nl' | '4_xs'}`
  | `tq${1 | 2}_0`
  | 'mxfp4'
  | 'nvfp4'
  | (string & {});

/** The length of each axis, outermost first. */
export type Shape = readonly number[];

export type Floats = Float32Array<ArrayBuffer>;
export type Ints = Int32Array<ArrayBuffer>;
export type Longs = BigInt64Array<ArrayBuffer>;
export type Bytes = Uint8Array<ArrayBuffer>;

/** What `read()` gives where the type is not known. `i8` and `u32` give their own arrays: `t.read<Uint32Array>()`. */
export type TensorValues = Floats | Ints | Longs | Bytes;

interface IntegerArrays {
  bool: Bytes;
  u8: Bytes;
  i8: Int8Array<ArrayBuffer>;
  u32: Uint32Array<ArrayBuffer>;
  i32: Ints;
  i64: Longs;
}

/** What `read()` gives for a type. Float and block types give floats. */
export type ValuesOf<D extends DType> = string extends D
  ? TensorValues
  : D extends keyof IntegerArrays
    ? IntegerArrays[D]
    : Floats;

/** Floats stay floats in arithmetic, but what integers become depends on the other operands. */
export type Promoted<V> = [V] extends [Float32Array] ? Floats : TensorValues;

/** @internal */
export type Values = TensorValues | Int8Array<ArrayBuffer> | Uint32Array<ArrayBuffer>;

/** @internal */
type ValuesArray = new (source: ArrayBuffer | number) => Values;

const INTEGER_ARRAYS = new Map<DType, unknown>([
  ['bool', Uint8Array],
  ['u8', Uint8Array],
  ['i8', Int8Array],
  ['u32', Uint32Array],
  ['i32', Int32Array],
  ['i64', BigInt64Array],
]);

/**
 * Whether a type is an integer or `bool`.
 * @internal
 */
export function isWhole(dtype: DType): boolean {
  return INTEGER_ARRAYS.has(dtype);
}

/**
 * The typed array that holds a type's values in JavaScript.
 * @internal
 */
export function valuesArray(dtype: DType): ValuesArray {
  return (INTEGER_ARRAYS.get(dtype) ?? Float32Array) as ValuesArray;
}
