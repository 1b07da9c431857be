// onnxruntime's names of types, and the types of Weft that hold them.
import type { DType } from '../dtype.js';

/** Those whose bytes are the same in both. */
export const SAME_BYTES: Record<string, DType | undefined> = {
  float32: 'f32',
  float16: 'f16',
  bfloat16: 'bf16',
  uint8: 'u8',
  int8: 'i8',
  uint32: 'u32',
  int32: 'i32',
  int64: 'i64',
  bool: 'bool',
};

const WIDENED: Record<string, DType> = {
  float64: 'f32',
  uint64: 'i64',
  uint16: 'i32',
  int16: 'i32',
  uint4: 'u8',
  int4: 'i8',
  uint2: 'u8',
  int2: 'i8',
};

/** For a type that a model has been loaded with. */
export function holderOf(type: string): DType {
  return SAME_BYTES[type] ?? WIDENED[type];
}
