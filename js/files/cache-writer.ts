// Stores one file of the cache as it arrives. cache.ts describes the layout.
import { removePartsFrom, writePart } from './parts.js';
import { directory, remove, subfolders, type Unlock, writing } from './storage.js';

export const MODEL_FILE = 'model.json';
export const RECORD_FILE = 'file.json';
/** The most that closing the tab loses of a download, and half of what a writer holds in memory. */
const PART_BYTES = 16 << 20;

/** What is known of a stored file. */
export interface FileRecord {
  /** A `missing` file is remembered so that a load with no network need not ask for it. */
  state: 'partial' | 'complete' | 'missing';
  /** The ETag or the time of the last change; empty if the server shows neither. */
  version: string;
  size: number | undefined;
  /** Of the bytes that were stored, where the server gave a hash to compare them with. */
  sha256?: string;
  /** An earlier copy did not match the server's hash. If this one does not either, that is no hash of the file. */
  refetched?: boolean;
}

/** After a failure, such as a full disk or a cleared cache, it frees the file's storage and does nothing more. */
export class CacheWriter {
  #steps: Promise<void> = Promise.resolve();
  #failed = false;
  #chunks: Uint8Array[] = [];
  #buffered = 0;
  #parts = 0;

  constructor(
    private readonly modelUrl: string,
    private readonly path: string[],
    private readonly unlock: Unlock,
  ) {}

  /** Resolves when the writes so far have ended. */
  get idle(): Promise<void> {
    return this.#steps;
  }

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

  /** Removes the file, and the model's entry too if it has no other. */
  async #withdraw(): Promise<void> {
    await remove(this.path);
    const model = this.path.slice(0, -1);
    if ((await subfolders(model)).length === 0) await remove(model);
  }

  discard(): void {
    this.#chunks = [];
    this.#buffered = 0;
    this.#enqueue(() => this.#withdraw());
  }

  /** Starts the file, or goes on after its first `keptParts`. */
  begin(record: FileRecord, keptParts = 0): void {
    this.#parts = keptParts;
    this.#enqueue(() =>
      writing(async () => {
        const model = await directory(this.path.slice(0, -1), true);
        const named = await model.read(MODEL_FILE).catch(() => undefined);
        if (!named?.size) await model.write(MODEL_FILE, JSON.stringify({ url: this.modelUrl }));
        const folder = await directory(this.path, true);
        // Fails if the parts were deleted since they were read.
        if (keptParts > 0) await folder.read(String(keptParts - 1));
        // The old parts go first, so that they never pass for the new version's.
        await removePartsFrom(folder, keptParts);
        await folder.write(RECORD_FILE, JSON.stringify(record));
      }),
    );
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
    const [index, chunks] = [this.#parts++, this.#chunks.splice(0)];
    this.#buffered = 0;
    this.#enqueue(() => writing(async () => writePart(await directory(this.path), index, chunks)));
  }

  /** Sets the record, once all bytes are stored. */
  finish(record: FileRecord): void {
    this.#flush();
    this.#enqueue(() => writing(async () => (await directory(this.path)).write(RECORD_FILE, JSON.stringify(record))));
  }

  /** Stores what is left, so that an interrupted download resumes where it stopped. */
  async close(): Promise<void> {
    this.#flush();
    await this.#steps;
    await this.unlock();
  }
}
