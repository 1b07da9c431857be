// Writes tensors as a safetensors or GGUF file.
import { checkOptions, invalid, isPlainObject, mismatch, oneOf, refuseSurplus, signal } from '../check.js';
import { isWhole } from '../dtype.js';
import { WeftError } from '../errors.js';
import { handleOf } from '../handle.js';
import type { Tensor } from '../tensor.js';
import { GGUF_ALIGNMENT, ggufHeader, type Stored } from './gguf-header.js';
import { abortable } from './tasks.js';
import type { MetadataValue } from './types.js';

/** Options of `saveWeights`. */
export interface SaveOptions {
  /** Defaults to `'safetensors'`, which has no block types. GGUF has no `bool`, `u8` or `u32`. */
  format?: 'safetensors' | 'gguf';
  /** For safetensors, strings. For GGUF also numbers, booleans, and arrays of one kind of those. */
  metadata?: Readonly<Record<string, MetadataValue>>;
  /** Stops the wait, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** The safetensors library wants its data to start at a multiple of the widest type. */
const SAFETENSORS_ALIGNMENT = 8;
/** What `openWeights` takes. */
const MAX_NAME_BYTES = 1024;

function entriesOf(value: unknown, what: string): [string, unknown][] {
  if (!(value instanceof Map) && !isPlainObject(value)) throw mismatch(what, 'a Map or an object', value);
  return (value instanceof Map ? [...value] : Object.entries(value)).map(([name, item]) => {
    const isName = typeof name === 'string' && !/\p{Surrogate}/u.test(name) && new Blob([name]).size <= MAX_NAME_BYTES;
    if (!isName) throw mismatch(`${what}: a name`, `Unicode text of at most ${MAX_NAME_BYTES} bytes`, name);
    return [name, item];
  });
}

function safetensorsHeader(tensors: Stored[], metadata: [string, unknown][]): BlobPart[] {
  for (const [key, value] of metadata) {
    if (typeof value !== 'string') throw mismatch(`saveWeights: in safetensors, metadata ${key}`, 'a string', value);
  }
  const entries = tensors.map(({ name, tensor: { dtype, shape }, start, end }): [string, unknown] => {
    if (name === '__metadata__') throw invalid('saveWeights: safetensors keeps the name __metadata__ for itself');
    if (!isWhole(dtype) && !['f32', 'f16', 'bf16'].includes(dtype)) {
      throw new WeftError(
        'unsupported',
        `saveWeights: ${name} is ${dtype}, which safetensors lacks; use format: 'gguf', or cast it`,
      );
    }
    return [name, { dtype: dtype.toUpperCase(), shape, data_offsets: [start, end] }];
  });
  if (metadata.length > 0) entries.unshift(['__metadata__', Object.fromEntries(metadata)]);
  const json = new Blob([JSON.stringify(Object.fromEntries(entries))]);
  const length = Math.ceil(json.size / SAFETENSORS_ALIGNMENT) * SAFETENSORS_ALIGNMENT;
  return [BigUint64Array.of(BigInt(length)), json, ' '.repeat(length - json.size)];
}

/** A file of the tensors as they are at this call, which `openWeights` and Python's libraries open. */
export function saveWeights(
  tensors: ReadonlyMap<string, Tensor> | Readonly<Record<string, Tensor>>,
  options?: SaveOptions,
): Promise<Blob>;
export async function saveWeights(given: unknown, options?: SaveOptions, ...surplus: unknown[]): Promise<Blob> {
  refuseSurplus('saveWeights', surplus);
  const checks = { format: oneOf('safetensors', 'gguf'), metadata: entriesOf, signal };
  const {
    format,
    metadata = [],
    signal: stop = new AbortController().signal,
  } = checkOptions('saveWeights', options, checks);
  const tensors = entriesOf(given, 'saveWeights: tensors') as [string, Tensor][];
  for (const [name, tensor] of tensors)
    handleOf(tensor, 'saveWeights', `tensor ${name}`).context.assertNotTracing('saveWeights');
  const [writeHeader, alignment] = format === 'gguf' ? [ggufHeader, GGUF_ALIGNMENT] : [safetensorsHeader, 1];
  // Once with no sizes, so that a mistake is found before anything is read.
  writeHeader(
    tensors.map(([name, tensor]) => ({ name, tensor, start: 0, end: 0 })),
    metadata,
  );
  stop.throwIfAborted();

  const reads = tensors.map(async ([name, tensor]) => ({ name, tensor, bytes: await tensor.readBytes() }));
  const read = await abortable(Promise.all(reads), stop);
  // safetensors has no padding, so the widest types go first, and each tensor is then aligned.
  const width = ({ tensor, bytes }: (typeof read)[number]) => bytes.length / tensor.size || 0;
  if (format !== 'gguf') read.sort((a, b) => width(b) - width(a));
  let size = 0;
  const parts: BlobPart[] = [];
  const stored = read.map(({ name, tensor, bytes }) => {
    const [start, padding] = [size, (alignment - (bytes.length % alignment)) % alignment];
    parts.push(bytes, new Uint8Array(padding));
    size += bytes.length + padding;
    return { name, tensor, start, end: start + bytes.length };
  });
  return new Blob([...writeHeader(stored, metadata), ...parts], { type: 'application/octet-stream' });
}
