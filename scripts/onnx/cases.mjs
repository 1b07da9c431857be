// Reads what cases.py writes, in a page or in Node.

/** @typedef {{ type: string, dims: number[], data: Uint8Array<ArrayBuffer> }} Value */
/**
 * @typedef {object} Case
 * @property {string} name
 * @property {Uint8Array | string} model Its bytes, or its place.
 * @property {string[]} external The names of the files beside it.
 * @property {Record<string, Value>} feeds
 * @property {Value[]} outputs
 * @property {number} [error]
 */

/** @type {Record<string, new (buffer: ArrayBuffer) => ArrayBufferView & ArrayLike<number | bigint>>} */
const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  int8: Int8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
};

/** A copy of the values. @param {Pick<Value, 'type' | 'data'>} value */
export function arrayOf({ type, data: { buffer, byteOffset, byteLength } }) {
  return new (ARRAYS[type] ?? Uint8Array)(buffer.slice(byteOffset, byteOffset + byteLength));
}

/** @type {<T, U>(object: Record<string, T>, change: (value: T) => U) => Record<string, U>} */
const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, it]) => [key, change(it)]));

/**
 * @param {string} cache Where the `.cache` folder is. @param {string} set
 * @param {(path: string) => Promise<ArrayBuffer>} read @returns {Promise<Case[]>}
 */
export async function readCases(cache, set, read = (path) => fetch(path).then((response) => response.arrayBuffer())) {
  const [index, data] = await Promise.all(
    ['cases.json', 'data.bin'].map((name) => read(`${cache}/onnx/${set}/${name}`)),
  );
  const bytes = (/** @type {number[]} */ [start, end]) => new Uint8Array(data, start, end - start);
  const filled = (/** @type {any} */ value) => ({ ...value, data: bytes(value.at) });
  return JSON.parse(new TextDecoder().decode(index)).map((/** @type {any} */ it) => ({
    ...it,
    model: Array.isArray(it.model) ? bytes(it.model) : `${cache}/${it.model}`,
    feeds: mapValues(it.feeds, filled),
    outputs: it.outputs.map(filled),
  }));
}

/** @param {Pick<typeof import('onnxruntime-common'), 'Tensor'>} ort @param {Case['feeds']} feeds */
export function ortFeeds({ Tensor }, feeds) {
  return mapValues(
    feeds,
    (value) => new Tensor(/** @type {'uint8'} */ (value.type), /** @type {Uint8Array} */ (arrayOf(value)), value.dims),
  );
}
