// Writers of the two weight formats. A tensor is `{ shape, data, type? }`, with `data` any typed array.

/** A seeded generator of numbers in [0, 1). */
export function random(seed) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 0) / 2 ** 32;
  };
}

const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
const u32 = (value) => bytesOf(Uint32Array.of(value));
const u64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)));
const text = (value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);

/** Marks a metadata value as a float; plain numbers are written as u32. */
export const float = (value) => ({ float: value });

const GGML_TYPES = { f32: 0, f16: 1, q8_0: 8, bf16: 30 };
const ARRAY_KINDS = { Uint16Array: 2, Int32Array: 5, Float32Array: 6, BigUint64Array: 10 };

function ggufValue(value) {
  if (Buffer.isBuffer(value)) return [value];
  if (typeof value === 'string') return [u32(8), text(value)];
  if (typeof value === 'boolean') return [u32(7), Buffer.of(Number(value))];
  if (typeof value === 'number') return [u32(4), u32(value)];
  if (typeof value[0] === 'boolean') return [u32(9), u32(7), u64(value.length), Buffer.from(value.map(Number))];
  if (Array.isArray(value)) return [u32(9), u32(8), u64(value.length), Buffer.concat(value.map(text))];
  if ('float' in value) return [u32(6), bytesOf(Float32Array.of(value.float))];
  return [u32(9), u32(ARRAY_KINDS[value.constructor.name]), u64(value.length), bytesOf(value)];
}

/** `gap` leaves that many bytes before the tensors, and then the result is the header and the data apart. */
export function gguf(metadata, tensors, { version = 3, gap } = {}) {
  const alignment = metadata['general.alignment'] || 32;
  const padded = (bytes) => Buffer.concat([bytes, Buffer.alloc(-bytes.length & (alignment - 1))]);
  const keys = Object.entries(metadata).filter(([, value]) => value !== undefined);
  const header = [Buffer.from('GGUF'), u32(version), u64(Object.keys(tensors).length), u64(keys.length)];
  for (const [key, value] of keys) header.push(text(key), ...ggufValue(value));
  const blocks = [];
  let offset = gap ?? 0;
  for (const [name, { shape, data, type = 'f32' }] of Object.entries(tensors)) {
    header.push(
      text(name),
      u32(shape.length),
      ...shape.toReversed().map(u64),
      u32(GGML_TYPES[type] ?? type),
      u64(offset),
    );
    blocks.push(padded(bytesOf(data)));
    offset += blocks.at(-1).length;
  }
  const parts = [padded(Buffer.concat(header)), Buffer.concat(blocks)];
  return gap === undefined ? Buffer.concat(parts) : parts;
}

/** Deals an object's entries into `count` objects. */
export function deal(object, count) {
  const entries = Object.entries(object);
  return Array.from({ length: count }, (_, part) => Object.fromEntries(entries.filter((_, i) => i % count === part)));
}

/** The files of a split GGUF, by name. */
export function splitGguf(stem, metadata, tensors, count) {
  const u16 = (value) => Buffer.concat([u32(2), bytesOf(Uint16Array.of(value))]);
  const total = Buffer.concat([u32(5), u32(Object.keys(tensors).length)]);
  const files = deal(tensors, count).map((part, index) => {
    const split = { 'split.no': u16(index), 'split.count': u16(count), 'split.tensors.count': total };
    return [`${stem}-0000${index + 1}-of-0000${count}.gguf`, gguf({ ...(index === 0 && metadata), ...split }, part)];
  });
  return Object.fromEntries(files);
}

export function safetensors(tensors, metadata = { format: 'pt' }) {
  const header = { __metadata__: metadata };
  let offset = 0;
  for (const [name, { shape, data, type = 'f32' }] of Object.entries(tensors)) {
    header[name] = { dtype: type.toUpperCase(), shape, data_offsets: [offset, offset + data.byteLength] };
    offset += data.byteLength;
  }
  const json = JSON.stringify(header);
  const data = Object.values(tensors).map((tensor) => bytesOf(tensor.data));
  return Buffer.concat([text(json + ' '.repeat(-Buffer.byteLength(json) & 7)), ...data]);
}

/** The files of a sharded checkpoint, by name. */
export function shardedSafetensors(tensors, count) {
  const shards = deal(tensors, count).map((part, index) => [
    `model-0000${index + 1}-of-0000${count}.safetensors`,
    part,
  ]);
  const places = shards.flatMap(([file, part]) => Object.keys(part).map((name) => [name, file]));
  return {
    ...Object.fromEntries(shards.map(([file, part]) => [file, safetensors(part)])),
    'model.safetensors.index.json': JSON.stringify({ metadata: {}, weight_map: Object.fromEntries(places) }),
  };
}
