/** An element type, or one of ggml's block types in lower case. Later releases may add types. */
export type DType =
  | 'f32'
  | 'f16'
  | 'bf16'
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

/** What `read()` gives: `Int32Array` for `i32`, `BigInt64Array` for `i64`, `Uint8Array` for `bool`, else floats. */
export type TensorValues =
  Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer> | BigInt64Array<ArrayBuffer> | Uint8Array<ArrayBuffer>;
