// Finds the weight files of a model and reads their headers.
import { describe, integer, string } from '../check.js';
import { WeftError } from '../errors.js';
import { loadWasm } from '../load.js';
import { parseHeader } from '../wasm/weft.js';
import { badFile, Missing, type ModelFile, optional, refuseWrongContent, unsupported } from './file.js';
import type { Folder } from './folder.js';
import { Fields, type Json, readJson } from './json.js';
import { decodeScalar } from './metadata.js';
import { SPLIT_NAME } from './source.js';

/** Holds the header of most safetensors files, and of a GGUF file with no vocabulary. */
const FIRST_READ_BYTES = 256 << 10;
/** A GGUF header's length is unknown, so each further read doubles, by at most this, and adds the least step. */
const MAX_GROWTH_BYTES = 4 << 20;
const LEAST_STEP_BYTES = 1 << 20;
/** Several times the shards of the largest published checkpoints. */
const MAX_FILES = 1024;
/** Below the six connections that a browser opens to an HTTP/1.1 host. */
const HEADERS_AT_ONCE = 4;

/** A tensor in a file. */
export interface StoredTensor {
  name: string;
  dtype: string;
  shape: number[];
  start: number;
  end: number;
}

export interface WeightFile {
  file: ModelFile;
  format: 'gguf' | 'safetensors';
  /** The file's first bytes, which hold the whole header. */
  head: Uint8Array;
  /** GGUF arrays are `StoredArray`s. */
  metadata: Json;
  /** In the order of their bytes. */
  tensors: StoredTensor[];
  /** Where the last tensor ends. */
  dataEnd: number;
  size: number;
}

/** What `parseHeader` gives once it has enough bytes. */
type ParsedHeader = [
  metadata: (
    | [key: string, text: string]
    | [key: string, kind: number, count: number | undefined, start: number, end: number]
  )[],
  tensors: [name: string, dtype: string, shape: number[], start: number, end: number][],
];

function formatOf(label: string, bytes: Uint8Array): WeightFile['format'] {
  refuseWrongContent(label, bytes);
  const start = String.fromCharCode(...bytes.subarray(0, 9));
  if (start.startsWith('GGUF')) return 'gguf';
  if (start[8] === '{' || /\.safetensors$/i.test(label)) return 'safetensors';
  if ('GGUF'.startsWith(start)) return 'gguf';
  if (start.startsWith('PK')) throw unsupported(`${label} is a zip or PyTorch file; use a GGUF or safetensors file`);
  throw badFile(`${label} is not a GGUF or safetensors file: its magic number is ${describe(start.slice(0, 4))}`);
}

export async function readHeader(file: ModelFile): Promise<WeightFile> {
  for (let length = FIRST_READ_BYTES; ; ) {
    const [{ bytes, size }] = await Promise.all([file.head(length), loadWasm()]);
    const format = formatOf(file.label, bytes);
    let parsed: ParsedHeader | number;
    try {
      parsed = parseHeader(format === 'gguf', bytes, size);
    } catch (error) {
      throw error instanceof WeftError ? new WeftError(error.code, `${file.label}: ${error.message}`) : error;
    }
    if (typeof parsed === 'number') {
      // A safetensors header states its length. A GGUF header only shows it bit by bit.
      const grown = length + Math.min(length, MAX_GROWTH_BYTES);
      length = format === 'gguf' ? Math.max(parsed, grown) + LEAST_STEP_BYTES : parsed;
      continue;
    }
    const entries = parsed[0].map((entry): [string, unknown] => {
      if (entry.length === 2) return entry;
      const [key, kind, count, start, end] = entry;
      const stored = bytes.subarray(start, end);
      return [key, count === undefined ? decodeScalar(kind, stored) : { kind, count, bytes: stored }];
    });
    const tensors = parsed[1].map(([name, dtype, shape, start, end]) => ({ name, dtype, shape, start, end }));
    tensors.sort((a, b) => a.start - b.start || a.end - b.end);
    const dataEnd = tensors.reduce((last, { end }) => Math.max(last, end), 0);
    return {
      file,
      format,
      head: bytes,
      metadata: Object.fromEntries(entries),
      tensors,
      dataEnd,
      size: size ?? dataEnd,
    };
  }
}

async function readHeaders(folder: Folder, names: string[]): Promise<WeightFile[]> {
  const pending = names.map((name) => folder.file(name));
  const files: WeightFile[] = [];
  while (pending.length > 0) files.push(...(await Promise.all(pending.splice(0, HEADERS_AT_ONCE).map(readHeader))));
  return files;
}

async function readShards(folder: Folder, indexName: string): Promise<WeightFile[]> {
  const map = (await readJson(folder.file(indexName))).child('weight_map');
  const names = [...new Set(Object.keys(map.values).map((tensor) => map.need(tensor, string)))].sort();
  if (names.length === 0 || names.length > MAX_FILES) {
    throw badFile(`${map.label}: weight_map names ${names.length} files; it must name from 1 to ${MAX_FILES}`);
  }
  // A shard that the index names is not optional, even though the index is.
  return readHeaders(folder, names).catch((error) => {
    throw error instanceof Missing ? new WeftError(error.code, error.message) : error;
  });
}

async function withOtherParts(folder: Folder, first: WeightFile): Promise<WeightFile[]> {
  const split = ({ metadata, file }: WeightFile) => new Fields(metadata, file.label);
  const count = first.format === 'gguf' ? (split(first).get('split.count', integer(0, MAX_FILES)) ?? 1) : 1;
  if (count <= 1) return [first];
  const name = folder.entry ?? '';
  if (Number(SPLIT_NAME.exec(name)?.[3]) !== count) {
    throw badFile(
      `${first.file.label} is one of ${count} parts; pass them all, named like model-00001-of-0000${count}.gguf`,
    );
  }
  const partName = (index: number) => name.replace(SPLIT_NAME, `-${String(index + 1).padStart(5, '0')}$2`);
  const parts = [
    first,
    ...(await readHeaders(
      folder,
      Array.from({ length: count - 1 }, (_, i) => partName(i + 1)),
    )),
  ];
  for (const [index, part] of parts.entries()) {
    if (split(part).raw('split.no') !== index) throw badFile(`${part.file.label}: split.no is not ${index}`);
  }
  return parts;
}

async function readFolder(folder: Folder): Promise<WeightFile[]> {
  try {
    return [await readHeader(folder.file('model.safetensors'))];
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    const shards = await optional(readShards(folder, 'model.safetensors.index.json'));
    if (shards) return shards;
    const itself = folder.itself && (await optional(readHeader(folder.itself)));
    if (itself) return withOtherParts(folder, itself);
    const advice = 'A folder needs model.safetensors or its index; for a GGUF file, name the file';
    throw new WeftError(error.code, `${error.message}. ${advice}`);
  }
}

/** The headers of all weight files of a model, the first part first. */
export async function readCheckpoint(folder: Folder): Promise<WeightFile[]> {
  const { entry } = folder;
  let files: WeightFile[];
  if (entry === undefined) files = await readFolder(folder);
  else if (entry.endsWith('.index.json')) files = await readShards(folder, entry);
  else files = await withOtherParts(folder, await readHeader(folder.file(entry)));

  const names = new Set<string>();
  for (const { file, tensors } of files) {
    for (const { name } of tensors) {
      if (names.has(name)) throw badFile(`${file.label}: tensor ${name} appears twice`);
      names.add(name);
    }
  }
  return files;
}
