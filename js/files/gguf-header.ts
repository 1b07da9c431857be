// Writes the header of a GGUF file, in version 3.
import { invalid, mismatch } from '../check.js';
import { WeftError } from '../errors.js';
import type { Tensor } from '../tensor.js';
import { ggmlId } from '../wasm/weft.js';

/** A tensor, and where its bytes lie after the header. */
export interface Stored {
  name: string;
  tensor: Tensor;
  start: number;
  end: number;
}

/** The format's default. */
export const GGUF_ALIGNMENT = 32;
const VERSION = 3;
const ARRAY = 9;

const utf8 = /* @__PURE__ */ new TextEncoder();
const u32 = (value: number) => Uint32Array.of(value);
const u64 = (value: number) => BigUint64Array.of(BigInt(value));

function text(value: string): BlobPart[] {
  const bytes = utf8.encode(value);
  return [u64(bytes.length), bytes];
}

/** GGUF's number for the narrowest type that holds all the values, and their bytes. */
function encode(key: string, values: unknown[]): [kind: number, BlobPart[]] {
  if (values.every((value) => typeof value === 'string')) return [8, values.flatMap(text)];
  if (values.every((value) => typeof value === 'boolean')) return [7, [Uint8Array.from(values, Number)]];
  if (values.every((value) => typeof value === 'number')) {
    for (const [kind, Numbers] of [
      [4, Uint32Array],
      [5, Int32Array],
      [6, Float32Array],
    ] as const) {
      const held: ArrayLike<number> & BlobPart = new Numbers(values);
      if (values.every((value, index) => Object.is(held[index], value))) return [kind, [held]];
    }
    if (!values.every(Number.isSafeInteger)) return [12, [Float64Array.from(values)]];
  }
  if (values.every((value): value is number | bigint => typeof value === 'bigint' || Number.isSafeInteger(value))) {
    for (const [kind, Longs] of [
      [10, BigUint64Array],
      [11, BigInt64Array],
    ] as const) {
      const held: ArrayLike<bigint> & BlobPart = new Longs(values.map(BigInt));
      if (values.every((value, index) => held[index] === BigInt(value))) return [kind, [held]];
    }
  }
  const expected = 'a string, a boolean, a number of up to 64 bits, or an array of one kind of those';
  throw mismatch(`saveWeights: metadata ${key}`, expected, values.length > 1 ? values : values[0]);
}

function entry([key, value]: [string, unknown]): BlobPart[] {
  if (key === 'general.alignment' && value !== GGUF_ALIGNMENT)
    throw invalid(`saveWeights: ${key} must be ${GGUF_ALIGNMENT}`);
  const [kind, bytes] = encode(key, Array.isArray(value) ? [...value] : [value]);
  return [...text(key), ...(Array.isArray(value) ? [u32(ARRAY), u32(kind), u64(value.length)] : [u32(kind)]), ...bytes];
}

function description({ name, tensor: { dtype, shape }, start }: Stored): BlobPart[] {
  const id = ggmlId(dtype);
  if (id === undefined)
    throw new WeftError(
      'unsupported',
      `saveWeights: ${name} is ${dtype}, which GGUF lacks; use safetensors, or cast it`,
    );
  return [...text(name), u32(shape.length), ...shape.map(u64).reverse(), u32(id), u64(start)];
}

export function ggufHeader(tensors: Stored[], metadata: [string, unknown][]): BlobPart[] {
  const counts = [u32(VERSION), u64(tensors.length), u64(metadata.length)];
  const header = new Blob(['GGUF', ...counts, ...metadata.flatMap(entry), ...tensors.flatMap(description)]);
  return [header, new Uint8Array((GGUF_ALIGNMENT - (header.size % GGUF_ALIGNMENT)) % GGUF_ALIGNMENT)];
}
