// Decodes GGUF metadata values, which the header parser has located and checked.

import { breathe } from './tasks.js';
import type { MetadataValue } from './types.js';

/** An array that is still in the file's encoding. Decoding a vocabulary takes a while, so it is done on demand. */
export interface StoredArray {
  kind: number;
  count: number;
  bytes: Uint8Array;
}

/** GGUF's numbers for the types of values, which also index `NUMBER_ARRAYS`. */
const BOOL = 7;
export const STRING = 8;
/** A string starts with its length as a u64. */
const LENGTH_BYTES = 8;
/** Decoded at one go, between two turns of the page. */
const BLOCK = 4096;
const NUMBER_ARRAYS = [
  Uint8Array,
  Int8Array,
  Uint16Array,
  Int16Array,
  Uint32Array,
  Int32Array,
  Float32Array,
  Uint8Array,
  undefined,
  undefined,
  BigUint64Array,
  BigInt64Array,
  Float64Array,
];

const utf8 = /* @__PURE__ */ new TextDecoder('utf-8', { ignoreBOM: true });

export function isStoredArray(value: unknown): value is StoredArray {
  return (value as StoredArray | undefined)?.bytes instanceof Uint8Array;
}

/** The items of an array of numbers; none if it holds strings. */
export function decodeNumbers({ kind, bytes }: StoredArray): ArrayLike<number | bigint> {
  const Numbers = NUMBER_ARRAYS[kind];
  return Numbers ? new Numbers(bytes.slice().buffer) : [];
}

function plain(kind: number, value: number | bigint): MetadataValue {
  if (kind === BOOL) return value !== 0;
  return typeof value === 'bigint' && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

export function decodeScalar(kind: number, bytes: Uint8Array): MetadataValue {
  if (kind === STRING) return utf8.decode(bytes.subarray(LENGTH_BYTES));
  return plain(kind, decodeNumbers({ kind, count: 1, bytes })[0]);
}

export async function decodeStrings({ count, bytes }: StoredArray): Promise<string[]> {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const joined = new Uint8Array(bytes.length);
  const strings: string[] = [];
  let at = 0;
  while (strings.length < count) {
    // One call of the decoder for a block is several times faster than one for each string. The byte 0xFF, which
    // decodes to U+FFFD, goes between the strings; a block that has such a character of its own takes the slow way.
    const ends: number[] = [];
    let size = 0;
    while (ends.length < Math.min(BLOCK, count - strings.length)) {
      const end = at + LENGTH_BYTES + view.getUint32(at, true);
      for (at += LENGTH_BYTES; at < end; ) joined[size++] = bytes[at++];
      ends.push(size);
      joined[size++] = 0xff;
    }
    const block = utf8.decode(joined.subarray(0, size - 1)).split('\ufffd');
    const oneByOne = (end: number, i: number) => utf8.decode(joined.subarray(i === 0 ? 0 : ends[i - 1] + 1, end));
    strings.push(...(block.length === ends.length ? block : ends.map(oneByOne)));
    await breathe();
  }
  return strings;
}

export async function decodeArray(array: StoredArray): Promise<MetadataValue[]> {
  if (array.kind === STRING) return decodeStrings(array);
  return Array.from(decodeNumbers(array), (value) => plain(array.kind, value));
}
