// Writes GGUFs with random weights in the shapes of real models. Speed and memory depend on shapes and
// types, not on values, so they stand in for files that are too large to download.
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Worker, workerData } from 'node:worker_threads';
import { cache } from '../scripts/lib/shell.mjs';
import { generator } from './page/random.mjs';
import { SHAPES } from './synthetic-shapes.mjs';

/** @typedef {{ name: string, experts?: number, rows?: number, width: number, type: string }} Weight */

/** @typedef {import('./synthetic-shapes.mjs').Shape} Shape */

/** @type {Record<string, { fileType: number, usual: string, sensitive: string }>} */
const MIXES = {
  f16: { fileType: 1, usual: 'f16', sensitive: 'f16' },
  q4_0: { fileType: 2, usual: 'q4_0', sensitive: 'q4_0' },
  q8_0: { fileType: 7, usual: 'q8_0', sensitive: 'q8_0' },
  q4_k_m: { fileType: 15, usual: 'q4_k', sensitive: 'q6_k' },
};

const random = generator(1);
const between = (/** @type {number} */ low, /** @type {number} */ high) => low + (high - low) * random();
const eitherSign = (/** @type {number} */ size) => (random() < 0.5 ? -size : size) * between(0.8, 1.2);

/** @param {Buffer} block @param {number} at @param {number} value A number of size under 65504. */
function writeHalf(block, at, value) {
  const exponent = Math.max(Math.floor(Math.log2(Math.abs(value))), -14);
  const bits = ((exponent + 14) << 10) + Math.round(Math.abs(value) * 2 ** (10 - exponent));
  block.writeUInt16LE(bits | (value < 0 ? 0x8000 : 0), at);
}

/**
 * `scale` turns a block of random bytes into weights of mean 0 and deviation near 0.02, or a norm's near 1.
 * @type {Record<string, { id: number, values: number, bytes: number, scale: (block: Buffer) => void }>}
 */
const TYPES = {
  f32: { id: 0, values: 1, bytes: 4, scale: (block) => block.writeFloatLE(between(0.8, 1.2)) },
  small: { id: 0, values: 1, bytes: 4, scale: (block) => block.writeFloatLE(between(0.2, 0.3)) },
  negative: { id: 0, values: 1, bytes: 4, scale: (block) => block.writeFloatLE(between(-0.2, -0.1)) },
  f16: { id: 1, values: 1, bytes: 2, scale: (block) => writeHalf(block, 0, between(-0.035, 0.035)) },
  q4_0: { id: 2, values: 32, bytes: 18, scale: (block) => writeHalf(block, 0, eitherSign(0.02 / 4.6)) },
  q8_0: { id: 8, values: 32, bytes: 34, scale: (block) => writeHalf(block, 0, eitherSign(0.02 / 74)) },
  q4_k: {
    id: 12,
    values: 256,
    bytes: 144,
    scale(block) {
      const step = 0.02 * between(0.003, 0.005);
      writeHalf(block, 0, step);
      writeHalf(block, 2, step * 7.5);
    },
  },
  q6_k: { id: 14, values: 256, bytes: 210, scale: (block) => writeHalf(block, 208, eitherSign(0.02 / 1370)) },
};
const ALIGNMENT = 32;
const POOL_BYTES = 8 << 20;
const padding = (/** @type {number} */ size) => (ALIGNMENT - (size % ALIGNMENT)) % ALIGNMENT;
const rowCount = (/** @type {Weight} */ { experts = 1, rows = 1 }) => experts * rows;
const rowBytes = (/** @type {Weight} */ { width, type }) => (width / TYPES[type].values) * TYPES[type].bytes;

/** Valid blocks that rows are cut from at random places, which is far quicker than making every block. @param {string} type */
function blockPool(type) {
  const { bytes, scale } = TYPES[type];
  const pool = Buffer.from(Uint32Array.from({ length: POOL_BYTES / 4 }, () => random() * 2 ** 32).buffer);
  const block = Buffer.alloc(bytes);
  for (let at = 0; at + bytes <= POOL_BYTES; at += bytes) {
    for (let i = 0; i < bytes; i++) block[i] = pool[at + i];
    scale(block);
    for (let i = 0; i < bytes; i++) pool[at + i] = block[i];
  }
  return pool;
}

/** @param {Shape} shape @param {string} mix @returns {Weight[]} */
function weightsOf({ width, layers, vocabulary, tied, layer, others }, mix) {
  const { usual, sensitive } = MIXES[mix];
  const ofLayer = (/** @type {number} */ index) =>
    layer(index).map((part) => ({
      ...{ type: part.sensitive && index % 2 === 0 ? sensitive : usual, ...part },
      name: `blk.${index}.${part.name}`,
    }));
  return [
    { name: 'token_embd', rows: vocabulary, width, type: tied ? sensitive : usual },
    ...Array.from({ length: layers }, (_, index) => ofLayer(index)).flat(),
    ...(others?.map((part) => ({ type: usual, ...part })) ?? [{ name: 'output_norm', width, type: 'f32' }]),
    ...(tied ? [] : [{ name: 'output', rows: vocabulary, width, type: sensitive }]),
  ];
}

/** How many bytes of a tied model's weights each token reads. @param {string} name */
export function bytesPerToken(name) {
  const [size, mix] = name.split('-');
  const read = weightsOf(SHAPES[size], mix).filter((weight) => weight.name !== 'per_layer_token_embd');
  return read.reduce((sum, weight) => sum + rowBytes(weight) * rowCount(weight), 0);
}

const u32 = (/** @type {number[]} */ ...values) => Buffer.from(Uint32Array.from(values).buffer);
const u64 = (/** @type {number[]} */ ...values) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
const text = (/** @type {string} */ value) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
/** Metadata values, each led by its GGUF type number. */
const typed = {
  count: (/** @type {number} */ value) => u32(4, value),
  float: (/** @type {number} */ value) => Buffer.concat([u32(6), Buffer.from(Float32Array.of(value).buffer)]),
  text: (/** @type {string} */ value) => Buffer.concat([u32(8), text(value)]),
  texts: (/** @type {string[]} */ values) => Buffer.concat([u32(9, 8), u64(values.length), ...values.map(text)]),
  integers: (/** @type {Int32Array} */ values) =>
    Buffer.concat([u32(9, 5), u64(values.length), Buffer.from(values.buffer)]),
};

/** One token a byte and no merge that a prompt meets, so that N letters are N tokens. @param {number} size */
function vocabularyOf(size) {
  let substitute = 256;
  const isVisible = (/** @type {number} */ byte) => (byte > 32 && byte < 127) || (byte > 160 && byte !== 173);
  const tokens = Array.from({ length: 256 }, (_, byte) => String.fromCharCode(isVisible(byte) ? byte : substitute++));
  tokens.push('^^');
  while (tokens.length < size - 1) tokens.push(`Ġt${tokens.length}`);
  return [...tokens, '<|stop|>'];
}

/** @param {Shape} shape @param {string} mix @param {Weight[]} weights */
function header(shape, mix, weights) {
  const last = shape.vocabulary - 1;
  const { architecture, headSize } = shape;
  const counts = Object.entries({
    'attention.key_length': headSize,
    'attention.value_length': headSize,
    ...shape.counts,
  });
  const encoded = (/** @type {number | number[]} */ value) =>
    Array.isArray(value) ? typed.integers(Int32Array.from(value)) : typed.count(value);
  const metadata = Object.entries({
    'general.architecture': typed.text(architecture),
    'general.name': typed.text('synthetic'),
    'general.file_type': typed.count(MIXES[mix].fileType),
    [`${architecture}.block_count`]: typed.count(shape.layers),
    [`${architecture}.context_length`]: typed.count(32768),
    [`${architecture}.embedding_length`]: typed.count(shape.width),
    [`${architecture}.feed_forward_length`]: typed.count(shape.hidden),
    [`${architecture}.attention.head_count`]: typed.count(shape.heads),
    [`${architecture}.attention.head_count_kv`]: typed.count(shape.kvHeads),
    [`${architecture}.attention.layer_norm_rms_epsilon`]: typed.float(1e-5),
    [`${architecture}.rope.dimension_count`]: typed.count(headSize),
    [`${architecture}.rope.freq_base`]: typed.float(500000),
    ...Object.fromEntries(counts.map(([key, value]) => [`${architecture}.${key}`, encoded(value)])),
    'tokenizer.ggml.model': typed.text('gpt2'),
    'tokenizer.ggml.pre': typed.text('gpt-2'),
    'tokenizer.ggml.tokens': typed.texts(vocabularyOf(shape.vocabulary)),
    'tokenizer.ggml.token_type': typed.integers(new Int32Array(shape.vocabulary).fill(1).fill(3, last)),
    'tokenizer.ggml.merges': typed.texts(['^ ^']),
    'tokenizer.ggml.bos_token_id': typed.count(last),
    'tokenizer.ggml.eos_token_id': typed.count(last),
    'tokenizer.chat_template': typed.text('{% for message in messages %}{{ message.content }}\n{% endfor %}'),
  });
  const parts = [Buffer.from('GGUF'), u32(3), u64(weights.length, metadata.length)];
  for (const [key, value] of metadata) parts.push(text(key), value);
  let offset = 0;
  for (const weight of weights) {
    const lengths = [weight.width, weight.rows, weight.experts].filter((length) => length !== undefined);
    parts.push(
      text(/(ssm_a|bias)$/.test(weight.name) ? weight.name : `${weight.name}.weight`),
      u32(lengths.length),
      u64(...lengths),
      u32(TYPES[weight.type].id),
      u64(offset),
    );
    offset += rowBytes(weight) * rowCount(weight);
    offset += padding(offset);
  }
  return Buffer.concat(parts);
}

/** @type {Record<string, Buffer>} */
const pools = {};

/** Writes the model that `name`, such as `1b-q4_k_m`, describes. @param {string} name @param {string} path */
export function writeSyntheticModel(name, path) {
  const [size, mix] = name.split('-');
  const shape = SHAPES[size];
  const weights = weightsOf(shape, mix);
  mkdirSync(dirname(path), { recursive: true });
  const partial = `${path}.${process.pid}.part`;
  const file = openSync(partial, 'w');
  const write = (/** @type {Buffer} */ bytes) => {
    for (let done = 0; done < bytes.length; ) done += writeSync(file, bytes, done);
    writeSync(file, Buffer.alloc(padding(bytes.length)));
  };
  write(header(shape, mix, weights));
  for (const weight of weights) {
    const { bytes } = TYPES[weight.type];
    const length = rowBytes(weight);
    const data = Buffer.alloc(length * rowCount(weight));
    pools[weight.type] ??= blockPool(weight.type);
    for (let row = 0; row < rowCount(weight); row++) {
      // A token with a zero row never wins, so the output is whole characters and has no end.
      if (
        weight.rows === shape.vocabulary &&
        !weight.name.startsWith('blk') &&
        (row >> 7 === 1 || row === weight.rows - 1)
      )
        continue;
      const start = Math.floor((random() * (POOL_BYTES - length)) / bytes) * bytes;
      pools[weight.type].copy(data, row * length, start, start + length);
    }
    write(data);
  }
  closeSync(file);
  renameSync(partial, path);
}

/** Where the benchmarks keep a model. @param {string} name */
export function syntheticPath(name) {
  return join(cache, 'synthetic', `${name}.gguf`);
}

/** Writes those that are not there yet, each on a thread of its own. @param {string[]} names */
export async function writeMissingModels(names) {
  const missing = [...new Set(names)].filter((name) => !existsSync(syntheticPath(name)));
  await Promise.all(
    missing.map((model) => once(new Worker(new URL(import.meta.url), { workerData: { model } }), 'exit')),
  );
}

if (workerData?.model) writeSyntheticModel(workerData.model, syntheticPath(workerData.model));
