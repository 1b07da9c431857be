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

/**
 * What `read()` gives: `Int32Array` for `i32`, `BigInt64Array` for `i64`, `Uint8Array` for `bool` and `u8`, and floats
 * for float and block types. `i8` and `u32` give their own arrays, so name those: `t.read<Uint32Array>()`.
 */
export type TensorValues =
  Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer> | BigInt64Array<ArrayBuffer> | Uint8Array<ArrayBuffer>;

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
