// A file on a server, read through the cache.
import type { CachedFile, ModelCache } from './cache.js';
import type { CacheWriter, FileRecord } from './cache-writer.js';
import { badFile, concat, type Head, Missing, type ModelFile, refuseWrongContent } from './file.js';
import { RunningHash } from './hashes.js';
import { agrees, Changed, type Download, OVERLAP_BYTES, type Position } from './http.js';
import { intactBytes, lastBytes, type Part, totalBytes } from './parts.js';
import { differ, type FileVersion } from './response.js';

/** How much of the header that was parsed is compared with the download that follows it. */
const COMPARED_BYTES = 1 << 20;

/** What the files of one load share. */
export interface Shared {
  cache: ModelCache | undefined;
  signal: AbortSignal;
  /** Whether an earlier load has stored the model, so that a small file which it did not store was not needed. */
  wasLoaded(): Promise<boolean>;
}

/** Follows a file's bytes on their way to the reader, wherever they come from. */
interface Delivery {
  bytes: number;
  hash?: RunningHash;
}

export class RemoteFile implements ModelFile {
  readonly label: string;
  #head: Uint8Array = new Uint8Array();
  /** Only weight files are asked for their head. The others are small, and read whole. */
  #isWeights = false;
  #cached: Promise<CachedFile | undefined> | undefined;
  /** The stored copy does not have the server's hash. */
  #refetching = false;

  constructor(
    private readonly name: string,
    private readonly download: Download,
    private readonly shared: Shared,
  ) {
    this.label = download.label;
  }

  /** The complete copy in the cache, unless the server answers and has another. */
  async #lookup(): Promise<CachedFile | undefined> {
    const { cache } = this.shared;
    const entry = await cache?.lookup(this.name);
    if (!cache || entry?.record.state !== 'complete') {
      const wasMissing = entry ? entry.record.state === 'missing' : !this.#isWeights && (await this.shared.wasLoaded());
      if (wasMissing) await this.#confirmExists();
      return undefined;
    }
    const current = await this.download.revalidate(entry.record);
    if (current instanceof Error) return entry;
    if (differ(entry.record, current)) return undefined;
    if (current.hash && cache.writable && !entry.record.refetched) {
      this.#refetching = !(await cache.matches(this.name, entry, current.hash.sha256));
    }
    return this.#refetching ? undefined : entry;
  }

  /** A file that was missing still is, unless the server shows it now. */
  async #confirmExists(): Promise<void> {
    const current = await this.download.revalidate();
    if (!(current instanceof Error)) return;
    if (current instanceof Missing) throw current;
    throw new Missing('network', `${this.label} is not cached, and its server does not send it (${current.message})`);
  }

  async #cachedCopy(): Promise<CachedFile | undefined> {
    this.#cached ??= this.#lookup();
    const cached = await this.#cached;
    // Weights with checksums are as the server sent them, and its next version will replace them.
    const isSound = this.#isWeights && cached?.record.version && cached.parts.every((part) => part.checksums);
    if (!this.#isWeights || (cached && !isSound)) this.shared.cache?.suspect(this.name);
    return cached;
  }

  async head(length: number): Promise<Head> {
    this.#isWeights = true;
    const cached = await this.#cachedCopy();
    if (cached) {
      const chunks: Uint8Array[] = [];
      let wanted = Math.min(length, totalBytes(cached.parts));
      for await (const block of intactBytes(cached.parts, wanted)) {
        chunks.push(block.slice(0, wanted));
        wanted = Math.max(wanted - block.length, 0);
      }
      this.shared.signal.throwIfAborted();
      if (wanted === 0) {
        this.#head = await concat(chunks);
        return { bytes: this.#head, size: cached.record.size };
      }
      this.download.version ??= cached.record;
    }
    const chunks = [this.#head];
    try {
      const from = { offset: this.#head.length, tail: this.#head.subarray(-OVERLAP_BYTES) };
      for await (const chunk of this.download.read(from, length)) chunks.push(chunk);
      this.#head = await concat(chunks);
      refuseWrongContent(this.label, this.#head);
    } catch (error) {
      if (error instanceof Missing) await this.#rememberMissing();
      throw error;
    }
    return { bytes: this.#head, size: this.#head.length < length ? this.#head.length : this.download.version?.size };
  }

  /** What the cache has comes first. Whatever it lacks, or has lost meanwhile, is downloaded. */
  async *chunks(minimumSize = 0): AsyncIterable<Uint8Array> {
    const { cache } = this.shared;
    const complete = await this.#cachedCopy();
    const delivery: Delivery = { bytes: 0 };
    let writer = complete ? undefined : await cache?.claim(this.name);
    try {
      const stored = complete ?? (await this.#resumable());
      for await (const chunk of intactBytes(stored?.parts ?? [])) yield await this.#deliver(chunk, delivery);
      if (stored?.record.state === 'complete' && delivery.bytes === stored.record.size) return;
      if (complete) {
        this.download.version ??= complete.record;
        writer = await cache?.claim(this.name);
      }
      yield* this.#downloadRest(stored, delivery, writer, minimumSize);
    } catch (error) {
      if (error instanceof Changed && error.proven) writer?.discard();
      if (error instanceof Missing && writer) await this.#recordMissing(writer);
      throw error;
    } finally {
      await writer?.close();
      if (this.#isWeights) await cache?.unpin();
    }
  }

  /** What another load stored of the version that the server has now. */
  async #resumable(): Promise<CachedFile | undefined> {
    const { version } = this.download;
    const entry = version?.version && !this.#refetching ? await this.shared.cache?.lookup(this.name) : undefined;
    return version && entry?.record.version === version.version && !differ(entry.record, version) ? entry : undefined;
  }

  async #deliver(chunk: Uint8Array, delivery: Delivery): Promise<Uint8Array> {
    this.shared.signal.throwIfAborted();
    if (delivery.bytes === 0) {
      refuseWrongContent(this.label, chunk);
      const { hash } = this.download.version ?? {};
      if (hash && (hash.certain || this.shared.cache)) delivery.hash = new RunningHash();
    }
    if (!agrees(chunk, delivery.bytes, this.#head.subarray(0, COMPARED_BYTES), 0)) throw new Changed(this.label, true);
    delivery.bytes += chunk.length;
    await delivery.hash?.add(chunk);
    return chunk;
  }

  async *#downloadRest(
    stored: CachedFile | undefined,
    delivery: Delivery,
    writer: CacheWriter | undefined,
    minimumSize: number,
  ): AsyncIterable<Uint8Array> {
    const kept = wholeParts(stored?.parts ?? [], delivery.bytes);
    const from = await endOf(kept);
    const refetched = this.#refetching || stored?.record.refetched;
    const record = (state: FileRecord['state']): FileRecord => {
      const { version, size } = this.download.version as FileVersion;
      return { state, version, size, refetched };
    };
    let at = from.offset;
    for await (const chunk of this.download.read(from, Infinity, minimumSize)) {
      // The start of a damaged part may have been delivered already.
      const fresh = chunk.subarray(delivery.bytes - at);
      if (fresh.length > 0) await this.#deliver(fresh, delivery);
      if (at === from.offset) writer?.begin(record('partial'), kept.length);
      at += chunk.length;
      await writer?.append(chunk);
      if (fresh.length > 0) yield fresh;
    }
    const [sha256, expected] = [await delivery.hash?.finish(), this.download.version?.hash];
    if (sha256 && expected?.certain && sha256 !== expected.sha256) {
      writer?.discard();
      throw badFile(`${this.label} does not have the SHA-256 that its server states; load it again`);
    }
    if (at > 0) writer?.finish({ ...record('complete'), size: at, sha256 });
  }

  async #rememberMissing(): Promise<void> {
    const writer = await this.shared.cache?.claim(this.name);
    if (writer) await this.#recordMissing(writer);
    await writer?.close();
  }

  /** Stored bytes stay: the same answer comes of a token that has expired. */
  async #recordMissing(writer: CacheWriter): Promise<void> {
    if (!(await this.shared.cache?.lookup(this.name))) writer.begin({ state: 'missing', version: '', size: undefined });
  }
}

/** The parts that lie wholly within the first `length` bytes. */
function wholeParts(parts: Part[], length: number): Part[] {
  let end = 0;
  return parts.filter(({ data }) => {
    end += data.size;
    return end <= length;
  });
}

async function endOf(parts: Part[]): Promise<Position> {
  // They may have been deleted.
  const tail = await lastBytes(parts, OVERLAP_BYTES).catch(() => new Uint8Array());
  return { offset: totalBytes(parts), tail };
}
