// Downloads kept in the origin private file system, or the user's cache folder. Every later release must open this:
//
//   weftml/v1/<SHA-256 of a spelling of the model's URL>/model.json      { url }
//            /<the same>/<SHA-256 of a file's name>/file.json            a FileRecord
//                                                  /0, 1, ...            the file's bytes, in parts
//                                                  /0.xxh64, ...         if present, a line for each 8 MiB of the part
//
// A write is atomic, so a part is either whole or empty. Storage that fails never fails a load.
import { CacheWriter, type FileRecord, RECORD_FILE } from './cache-writer.js';
import { RunningHash, sha256 } from './hashes.js';
import { addChecksums, intactBytes, openParts, type Part, totalBytes } from './parts.js';
import { spellings } from './source.js';
import { directory, hasStorage, lock, remove, subfolders, type Unlock, writing } from './storage.js';

export const LAYOUT = 'v1';

export interface CachedFile {
  record: FileRecord;
  parts: Part[];
}

/** How a load failed. */
export interface Failure {
  badFile: boolean;
  reachedWeights: boolean;
}

async function readRecord(path: string[]): Promise<FileRecord | undefined> {
  try {
    return JSON.parse(await (await (await directory(path)).read(RECORD_FILE)).text()) ?? undefined;
  } catch {
    return undefined;
  }
}

async function recordsIn(path: string[]): Promise<(FileRecord | undefined)[]> {
  return Promise.all((await subfolders(path)).map((name) => readRecord([...path, name])));
}

export async function isUnfinished(path: string[]): Promise<boolean> {
  return (await recordsIn(path)).some((record) => !record || record.state === 'partial');
}

async function completeBytes(path: string[]): Promise<number> {
  const records = await recordsIn(path);
  return records.reduce((total, record) => total + (record?.state === 'complete' ? (record.size ?? 0) : 0), 0);
}

/** The folders that hold a model. The first release made one for each spelling of its URL. */
async function foldersOf(url: string): Promise<string[][]> {
  const present = await subfolders([LAYOUT]);
  if (present.length === 0) return [];
  const names = await Promise.all([...new Set([url, ...spellings(url)])].map(sha256));
  return names.filter((name) => present.includes(name)).map((name) => [LAYOUT, name]);
}

/** Removes one model, and tells whether it was there. */
export async function removeModel(url: string): Promise<boolean> {
  return (await Promise.all((await foldersOf(url)).map(remove))).includes(true);
}

/** One load's access to the files of one model. */
export class ModelCache {
  /** By the names of their files' folders. */
  readonly #writers = new Map<string, CacheWriter>();
  readonly #suspects = new Set<string>();
  #unpin: Unlock | undefined;

  private constructor(
    private readonly url: string,
    private readonly path: string[],
    private readonly isNew: boolean,
    readonly writable: boolean,
    private readonly signal: AbortSignal,
  ) {}

  /** Gives `undefined` in a page that is not secure, which has no storage. */
  static async open(url: string, writable: boolean, signal: AbortSignal): Promise<ModelCache | undefined> {
    if (!hasStorage()) return undefined;
    const folders = await foldersOf(url);
    const sizes = folders.length > 1 ? await Promise.all(folders.map(completeBytes)) : [0];
    const path = folders[sizes.indexOf(Math.max(...sizes))] ?? [LAYOUT, await sha256(spellings(url)[0])];
    const cache = new ModelCache(url, path, folders.length === 0, writable, signal);
    if (writable) cache.#unpin = await lock(path, { mode: 'shared' });
    signal.addEventListener('abort', () => cache.unpin());
    if (signal.aborted) await cache.unpin();
    return cache;
  }

  /** Until this, another load that fails leaves the model's files alone. */
  async unpin(): Promise<void> {
    await this.#unpin?.();
  }

  async #pathOf(name: string): Promise<string[]> {
    return [...this.path, await sha256(name)];
  }

  async isComplete(name: string): Promise<boolean> {
    return (await readRecord(await this.#pathOf(name)))?.state === 'complete';
  }

  async lookup(name: string): Promise<CachedFile | undefined> {
    try {
      const path = await this.#pathOf(name);
      const [record, parts] = [await readRecord(path), await openParts(await directory(path))];
      return !record || (record.state === 'complete' && totalBytes(parts) !== record.size)
        ? undefined
        : { record, parts };
    } catch {
      return undefined;
    }
  }

  /** The right to write a file, or `undefined` if another load has it. */
  async claim(name: string): Promise<CacheWriter | undefined> {
    const path = await this.#pathOf(name);
    const unlock = this.writable ? await lock(path, { ifAvailable: true }) : undefined;
    if (!unlock || this.signal.aborted) return void unlock?.();
    const writer = new CacheWriter(this.url, path, unlock);
    this.#writers.set(path[2], writer);
    return writer;
  }

  /**
   * Whether a complete file has this SHA-256. If it has, its parts get checksums, so that a file of the first release
   * is read for this only once.
   */
  async matches(name: string, { record, parts }: CachedFile, expected: string): Promise<boolean> {
    if (record.sha256) return record.sha256 === expected;
    const hash = new RunningHash();
    for await (const chunk of intactBytes(parts)) {
      await hash.add(chunk);
      this.signal.throwIfAborted();
    }
    if ((await hash.finish()) !== expected) return false;
    const path = await this.#pathOf(name);
    const unlock = await lock(path, { ifAvailable: true });
    try {
      if (!unlock || (await readRecord(path))?.version !== record.version) return true;
      const folder = await directory(path);
      for (const [index, part] of parts.entries()) await writing(() => addChecksums(folder, index, part));
      await writing(() => folder.write(RECORD_FILE, JSON.stringify({ ...record, sha256: expected })));
    } catch {
      // The file stays as it was, and the next load checks it again.
    } finally {
      await unlock?.();
    }
    return true;
  }

  /** Marks a stored file that may be the cause, should the load fail with `bad-file`. */
  suspect(name: string): void {
    this.#suspects.add(name);
  }

  /**
   * Nothing is kept of a new model that has a bad file or did not get as far as its weights. Of a model that was there
   * before, a bad file costs only the suspects.
   */
  async tidyUp({ badFile, reachedWeights }: Failure): Promise<void> {
    await Promise.all([this.unpin(), ...Array.from(this.#writers.values(), (writer) => writer.idle)]);
    const unlock = this.writable ? await lock(this.path, { ifAvailable: true }) : undefined;
    if (!unlock) return;
    try {
      const ownsAll = this.isNew && (await subfolders(this.path)).every((name) => this.#writers.has(name));
      if (badFile) for (const name of this.#suspects) await remove(await this.#pathOf(name));
      const isEmpty = (await subfolders(this.path)).length === 0;
      if (isEmpty || (ownsAll && (badFile || !reachedWeights))) await remove(this.path);
    } finally {
      await unlock();
    }
  }
}
