// A file of a model, wherever it lies.
import { WeftError } from '../errors.js';
import { DiskBytes } from './disk/bytes.js';
import { breathe } from './tasks.js';

/** Bytes that are read when they are needed. */
export type Bytes = Blob | DiskBytes;

/** The first bytes of a file, and its size unless the server hides it. */
export interface Head {
  bytes: Uint8Array;
  size: number | undefined;
}

export interface ModelFile {
  /** How messages name the file. */
  readonly label: string;
  /** At least the first `length` bytes, or all of a shorter file. */
  head(length: number): Promise<Head>;
  /**
   * The whole file in order. A chunk is valid only until the next is asked for. A download that ends before
   * `minimumSize` is resumed.
   */
  chunks(minimumSize?: number): AsyncIterable<Uint8Array>;
  /** The part from an offset on, where skipping to it is free. */
  from?(offset: number): ModelFile;
}

/** The files of a model, by their paths in its folder. */
export interface Files {
  /** The weight file that the source names, if it names one. */
  readonly entry: string | undefined;
  /** The source taken as one file, where its URL leaves open whether it is a file or a folder. */
  readonly itself?: ModelFile;
  file(path: string): ModelFile;
}

/** There is no such file. That is no failure if the file is optional. */
export class Missing extends WeftError {}

export function badFile(message: string, cause?: unknown): WeftError {
  return new WeftError('bad-file', message, { cause });
}

export function absentFile(path: string): ModelFile {
  const fail = (): never => {
    throw new Missing('bad-file', `${path} is not among the files given; pass every file of the model`);
  };
  return { label: path, head: async () => fail(), chunks: fail };
}

/** Whether a file's contents are at fault. A web page in its place says nothing about them. */
export function isBadFile(error: unknown): boolean {
  return error instanceof WeftError && error.code === 'bad-file' && !(error instanceof Missing);
}

export function unsupported(message: string): WeftError {
  return new WeftError('unsupported', message);
}

/** Gives `undefined` in place of a file that does not exist. */
export async function optional<T>(reading: Promise<T>): Promise<T | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof Missing) return undefined;
    throw error;
  }
}

/** How much of a file is looked at to tell what it is: the resource header of the MIME Sniffing standard. */
export const SNIFF_BYTES = 1445;

export function htmlPage(label: string): Missing {
  const remedy = label.includes('/blob/') ? 'replace /blob/ with /resolve/' : 'use the address of the file itself';
  return new Missing('bad-file', `${label} is an HTML page, not a model file; ${remedy}`);
}

/** Recognises what people get by mistake in place of a model's file. */
export function refuseWrongContent(label: string, start: Uint8Array): void {
  const text = new TextDecoder().decode(start.subarray(0, SNIFF_BYTES));
  if (/^\s*<(!--|(!doctype|\?xml|html|head|body|div|script|meta|link|title)[\s>])/i.test(text)) throw htmlPage(label);
  if (text.startsWith('version https://git-lfs')) {
    throw badFile(`${label} is a Git LFS pointer, not the file itself; run "git lfs pull", or use a /resolve/ address`);
  }
}

/** Fresh memory is slow to fill, so the page runs between the chunks. */
export async function concat(chunks: Uint8Array[]): Promise<Uint8Array> {
  const joined = new Uint8Array(chunks.reduce((total, chunk) => total + chunk.length, 0));
  let at = 0;
  for (const chunk of chunks) {
    joined.set(chunk, at);
    at += chunk.length;
    await breathe();
  }
  return joined;
}

/** Reads in flight hide the disk's delay. These hold 40 MiB. */
const PIECE_BYTES = 8 << 20;
const PIECES_AHEAD = 5;

/** A file on the user's disk, or in memory. */
export class BlobFile implements ModelFile {
  constructor(
    readonly label: string,
    private readonly blob: Bytes,
    private readonly signal: AbortSignal,
  ) {}

  async head(length: number): Promise<Head> {
    const bytes = await this.blob
      .slice(0, length)
      .arrayBuffer()
      .catch((cause) => this.#fail(cause));
    this.signal.throwIfAborted();
    return { bytes: new Uint8Array(bytes), size: this.blob.size };
  }

  from(offset: number): ModelFile {
    return new BlobFile(this.label, this.blob.slice(offset), this.signal);
  }

  async *chunks(): AsyncIterable<Uint8Array> {
    try {
      for await (const piece of readPieces(slices(this.blob, PIECE_BYTES))) {
        this.signal.throwIfAborted();
        yield piece;
      }
    } catch (cause) {
      this.#fail(cause);
    }
  }

  #fail(cause: unknown): never {
    this.signal.throwIfAborted();
    throw badFile(`${this.label} cannot be read; it may have been changed or removed since it was opened`, cause);
  }
}

/** Each is a call to the browser's process, so they are cut as they are needed. */
export function* slices(blob: Bytes, size: number): Generator<Bytes> {
  for (let start = 0; start < blob.size; start += size) yield blob.slice(start, start + size);
}

type Piece = Uint8Array<ArrayBuffer>;

/**
 * Reads and checks several pieces at once, into a few buffers that are reused: fresh memory costs more than the reading.
 * A piece is valid only until the next is asked for.
 */
export async function* readPieces(
  pieces: Iterable<Bytes>,
  check?: (piece: Piece, index: number) => Promise<void>,
): AsyncIterable<Piece> {
  const read = async (blob: Bytes, index: number, spare?: ArrayBuffer): Promise<Piece> => {
    const piece = await readInto(blob, spare && spare.byteLength >= blob.size ? spare : new ArrayBuffer(blob.size));
    await check?.(piece, index);
    return piece;
  };
  const ahead: Promise<Piece>[] = [];
  let [count, spare]: [number, ArrayBuffer?] = [0];
  for (const blob of pieces) {
    const reading = read(blob, count++, spare);
    // The consumer may leave before it gets to a piece that fails.
    reading.catch(() => {});
    if (ahead.push(reading) < PIECES_AHEAD) continue;
    const piece = await (ahead.shift() as Promise<Piece>);
    yield piece;
    spare = piece.buffer;
  }
  yield* ahead;
}

/** Chromium collects a blob's reader even in the middle of a read, which then never ends. */
const activeReaders = new Set<ReadableStreamBYOBReader>();

/** Reads all of a blob into a buffer that it takes over, or into a new one where the browser cannot do that. */
async function readInto(blob: Bytes, buffer: ArrayBuffer): Promise<Uint8Array<ArrayBuffer>> {
  if (blob instanceof DiskBytes) return blob.readInto(buffer);
  let reader: ReadableStreamBYOBReader;
  try {
    reader = blob.stream().getReader({ mode: 'byob' });
  } catch {
    return new Uint8Array(await blob.arrayBuffer());
  }
  activeReaders.add(reader);
  try {
    let filled = new Uint8Array(buffer, 0, 0);
    while (filled.length < blob.size) {
      const { length } = filled;
      const { value, done } = await reader.read(new Uint8Array(filled.buffer, length, blob.size - length));
      if (done) throw new Error('the file ended early');
      filled = new Uint8Array(value.buffer, 0, length + value.length);
    }
    return filled;
  } finally {
    activeReaders.delete(reader);
    reader.cancel().catch(() => {});
  }
}
