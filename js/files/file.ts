// A file of a model, wherever it lies.
import { WeftError } from '../errors.js';
import { breathe } from './tasks.js';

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

/** There is no such file. That is no failure if the file is optional. */
export class Missing extends WeftError {}

export function badFile(message: string, cause?: unknown): WeftError {
  return new WeftError('bad-file', message, { cause });
}

export function isBadFile(error: unknown): boolean {
  return error instanceof WeftError && error.code === 'bad-file';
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

/** Recognises what people get by mistake in place of a model's file. */
export function refuseImpostor(label: string, start: Uint8Array): void {
  const text = new TextDecoder().decode(start.subarray(0, 256));
  if (/^\s*<(!doctype|html|head|body|\?xml|!--)/i.test(text)) {
    const remedy = label.includes('/blob/') ? 'replace /blob/ with /resolve/' : 'use the address of the file itself';
    throw new Missing('bad-file', `${label} is an HTML page, not a model file; ${remedy}`);
  }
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

const PIECE_BYTES = 8 << 20;
const PIECES_AHEAD = 5;

/** A file on the user's disk, in memory or in the cache. */
export class BlobFile implements ModelFile {
  constructor(
    readonly label: string,
    private readonly blob: Blob,
    private readonly signal: AbortSignal,
  ) {}

  async head(length: number): Promise<Head> {
    return { bytes: await this.read(0, length), size: this.blob.size };
  }

  from(offset: number): ModelFile {
    return new BlobFile(this.label, this.blob.slice(offset), this.signal);
  }

  /** Reads several pieces at once, into a few buffers that go round: fresh memory costs more than the reading. */
  async *chunks(): AsyncIterable<Uint8Array> {
    const { size } = this.blob;
    const ahead: Promise<Uint8Array<ArrayBuffer>>[] = [];
    let start = 0;
    const readNext = (buffer: ArrayBuffer): void => {
      const piece = this.#checked(readInto(this.blob.slice(start, start + PIECE_BYTES), buffer));
      // The consumer may leave before it gets to a piece that fails.
      piece.catch(() => {});
      ahead.push(piece);
      start += PIECE_BYTES;
    };
    while (start < size && ahead.length < PIECES_AHEAD) readNext(new ArrayBuffer(Math.min(size - start, PIECE_BYTES)));
    for (let piece = await ahead.shift(); piece; piece = await ahead.shift()) {
      yield piece;
      if (start < size) readNext(piece.buffer);
    }
  }

  async read(start: number, end: number): Promise<Uint8Array> {
    return new Uint8Array(await this.#checked(this.blob.slice(start, end).arrayBuffer()));
  }

  async #checked<T>(reading: Promise<T>): Promise<T> {
    const result = await reading.catch((cause) => {
      throw badFile(`${this.label} cannot be read; it may have been changed or removed since it was opened`, cause);
    });
    this.signal.throwIfAborted();
    return result;
  }
}

/** Chromium collects a blob's reader even in the middle of a read, which then never ends. */
const activeReaders = new Set<ReadableStreamBYOBReader>();

/** Reads all of a blob into a buffer that it takes over, or into a new one where the browser cannot do that. */
async function readInto(blob: Blob, buffer: ArrayBuffer): Promise<Uint8Array<ArrayBuffer>> {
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
