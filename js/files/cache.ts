// Downloads kept in the origin private file system. Every later release must open this layout:
//
//   weftml/v1/<SHA-256 of the model's URL>/model.json             { url }
//                                         /<SHA-256 of a file's name>/file.json   { state, version, size }
//                                                                    /0, 1, ...   the file's bytes, in parts
//
// A write is atomic, so a part is either whole or empty. Storage that fails never fails a load.
import { WeftError } from '../errors.js';
import type { Edition } from './http.js';

const ROOT = 'weftml';
export const LAYOUT = 'v1';
const PART_BYTES = 16 << 20;

export type Directory = FileSystemDirectoryHandle;

/** What is known of a file. A `missing` one is remembered so that a load with no network need not ask for it. */
export interface FileRecord extends Edition {
  state: 'partial' | 'complete' | 'missing';
}

export interface CachedFile extends FileRecord {
  parts: File[];
}

async function hash(text: string): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

export async function directory(path: string[], create = false): Promise<Directory> {
  let current = await navigator.storage.getDirectory();
  for (const name of [ROOT, ...path]) current = await current.getDirectoryHandle(name, { create });
  return current;
}

export async function read(parent: Directory, name: string): Promise<File> {
  return (await parent.getFileHandle(name)).getFile();
}

async function write(parent: Directory, name: string, data: Blob | string): Promise<void> {
  const stream = await (await parent.getFileHandle(name, { create: true })).createWritable();
  try {
    await stream.write(data);
    await stream.close();
  } catch (error) {
    await stream.abort().catch(() => {});
    throw error;
  }
}

export async function remove(path: string[], name: string): Promise<boolean> {
  try {
    await (await directory(path)).removeEntry(name, { recursive: true });
    return true;
  } catch (cause) {
    if ((cause as Error).name !== 'NoModificationAllowedError') return false;
    throw new WeftError('invalid-argument', 'the cache is being written to; abort the load, then delete', { cause });
  }
}

/** Takes a lock that other tabs see, and gives the function that frees it; `undefined` if it is taken. */
function tryLock(name: string): Promise<(() => void) | undefined> {
  return new Promise((resolve, reject) => {
    const hold = (lock: Lock | null) => (lock ? new Promise<void>((free) => resolve(free)) : resolve(undefined));
    navigator.locks.request(name, { ifAvailable: true }, hold).catch(reject);
  });
}

/** The place of one file of one model. */
export class CacheSlot {
  constructor(
    private readonly modelUrl: string,
    private readonly fileName: string,
  ) {}

  async #path(): Promise<string[]> {
    return [LAYOUT, await hash(this.modelUrl), await hash(this.fileName)];
  }

  async lookup(): Promise<CachedFile | undefined> {
    try {
      const folder = await directory(await this.#path());
      const record: FileRecord = JSON.parse(await (await read(folder, 'file.json')).text());
      const parts: File[] = [];
      for (;;) {
        const part = await read(folder, String(parts.length)).catch(() => undefined);
        if (!part?.size) break;
        parts.push(part);
      }
      return record.state === 'complete' && new Blob(parts).size !== record.size ? undefined : { ...record, parts };
    } catch {
      return undefined;
    }
  }

  /** The right to write, or `undefined` if another load has it or there is no storage. */
  async claim(): Promise<CacheWriter | undefined> {
    try {
      const path = await this.#path();
      const unlock = await tryLock([ROOT, ...path].join('/'));
      return unlock && new CacheWriter(this.modelUrl, path, unlock);
    } catch {
      return undefined;
    }
  }
}

/** Stores a download as it arrives. After a failure, such as a full disk, it frees what it wrote and does nothing. */
export class CacheWriter {
  #steps: Promise<void> = Promise.resolve();
  #failed = false;
  #chunks: Uint8Array[] = [];
  #buffered = 0;
  #parts = 0;

  constructor(
    private readonly modelUrl: string,
    private readonly path: string[],
    private readonly unlock: () => void,
  ) {}

  #enqueue(step: () => Promise<unknown>): void {
    this.#steps = this.#steps.then(async () => {
      try {
        if (!this.#failed) await step();
      } catch {
        this.#failed = true;
        await this.#withdraw().catch(() => {});
      }
    });
  }

  #remove(): Promise<boolean> {
    return remove(this.path.slice(0, -1), this.path[2]);
  }

  /** Removes the file, and the model's entry too if it has no other. */
  async #withdraw(): Promise<void> {
    await this.#remove();
    for await (const entry of (await directory(this.path.slice(0, -1))).values())
      if (entry.kind === 'directory') return;
    await remove([LAYOUT], this.path[1]);
  }

  /** Empties the slot. */
  discard(): void {
    this.#chunks = [];
    this.#buffered = this.#parts = 0;
    this.#enqueue(() => this.#remove());
  }

  /** Goes on after the parts of an unfinished download. */
  resumeAfter(parts: number): void {
    this.#parts = parts;
  }

  /** Sets what is known of the file, once the bytes so far are stored. */
  record(record: FileRecord): void {
    this.#flush();
    this.#enqueue(async () => {
      await write(await directory(this.path.slice(0, -1), true), 'model.json', JSON.stringify({ url: this.modelUrl }));
      await write(await directory(this.path, record.state !== 'complete'), 'file.json', JSON.stringify(record));
    });
  }

  /** Waits only when storage is a whole part behind. */
  async append(chunk: Uint8Array): Promise<void> {
    if (this.#failed) return;
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered < PART_BYTES) return;
    await this.#steps;
    this.#flush();
  }

  #flush(): void {
    if (this.#buffered === 0) return;
    const [name, chunks] = [String(this.#parts++), this.#chunks.splice(0)];
    this.#buffered = 0;
    this.#enqueue(async () => write(await directory(this.path), name, new Blob(chunks as BlobPart[])));
  }

  /** Stores what is left, so that an interrupted download resumes where it stopped. */
  async close(): Promise<void> {
    this.#flush();
    await this.#steps;
    this.unlock();
  }
}

export async function hasModel(url: string): Promise<boolean> {
  try {
    await directory([LAYOUT, await hash(url)]);
    return true;
  } catch {
    return false;
  }
}

/** Removes one model, and tells whether it was there. */
export async function removeModel(url: string): Promise<boolean> {
  // A page that is not secure has no hash function, and no cache either.
  return globalThis.crypto.subtle !== undefined && remove([LAYOUT], await hash(url));
}
