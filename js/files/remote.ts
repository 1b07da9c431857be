// A file on a server, read through the cache.
import type { CacheSlot, CacheWriter } from './cache.js';
import { BlobFile, concat, type Head, Missing, type ModelFile, refuseImpostor } from './file.js';
import { agrees, Changed, type Download, differ, type Edition, OVERLAP_BYTES, type Position } from './http.js';

/** How much of the header that was parsed is compared with the download that follows it. */
const COMPARED_BYTES = 1 << 20;

export class RemoteFile implements ModelFile {
  readonly label: string;
  #head: Uint8Array = new Uint8Array();
  #cached: Promise<BlobFile | undefined> | undefined;

  constructor(
    private readonly download: Download,
    private readonly cache: { slot: CacheSlot; writable: boolean } | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.label = download.label;
  }

  /** The cached copy, unless the server answers and has something newer. */
  async #lookup(): Promise<BlobFile | undefined> {
    const entry = await this.cache?.slot.lookup();
    if (!entry || entry.state === 'partial') return undefined;
    const current = await this.download.currentEdition();
    if (entry.state === 'missing') {
      if (current === 'unreachable')
        throw new Missing('network', `${this.label} is not cached, and its server is unreachable`);
      return undefined;
    }
    if (typeof current === 'object' && differ(entry, current)) return undefined;
    return new BlobFile(this.label, new Blob(entry.parts), this.signal);
  }

  async head(length: number): Promise<Head> {
    this.#cached ??= this.#lookup();
    const cached = await this.#cached;
    if (cached) return cached.head(length);
    const chunks = [this.#head];
    try {
      const from = { offset: this.#head.length, tail: this.#head.subarray(-OVERLAP_BYTES) };
      for await (const chunk of this.download.read(from, length)) chunks.push(chunk);
      this.#head = await concat(chunks);
      refuseImpostor(this.label, this.#head);
    } catch (error) {
      if (error instanceof Missing) await this.#rememberMissing();
      throw error;
    }
    return { bytes: this.#head, size: this.#head.length < length ? this.#head.length : this.download.edition?.size };
  }

  async *chunks(minimumSize = 0): AsyncIterable<Uint8Array> {
    this.#cached ??= this.#lookup();
    const cached = await this.#cached;
    if (cached) return yield* cached.chunks();
    try {
      yield* this.#downloadAndStore(minimumSize);
    } catch (error) {
      if (error instanceof Missing) await this.#rememberMissing();
      throw error;
    }
  }

  #claim(): Promise<CacheWriter | undefined> | undefined {
    return this.cache?.writable ? this.cache.slot.claim() : undefined;
  }

  async #rememberMissing(): Promise<void> {
    const writer = await this.#claim();
    writer?.discard();
    writer?.record({ state: 'missing', version: '', size: undefined });
    await writer?.close();
  }

  async *#downloadAndStore(minimumSize: number): AsyncIterable<Uint8Array> {
    const writer = await this.#claim();
    const known = this.#head.subarray(0, COMPARED_BYTES);
    let at = 0;
    const accept = (chunk: Uint8Array): Uint8Array => {
      if (at === 0) refuseImpostor(this.label, chunk);
      if (!agrees(chunk, at, known, 0)) throw new Changed(this.label);
      at += chunk.length;
      return chunk;
    };
    try {
      const from: Position = { offset: 0, tail: new Uint8Array() };
      const parts = writer ? await this.#partsSoFar() : [];
      if (parts.length > 0) {
        const stored = new BlobFile(this.label, new Blob(parts), this.signal);
        for await (const chunk of stored.chunks()) yield accept(chunk);
        Object.assign(from, { offset: at, tail: await stored.read(Math.max(0, at - OVERLAP_BYTES), at) });
        writer?.resumeAfter(parts.length);
      }
      const edition = () => this.download.edition as Edition;
      for await (const chunk of this.download.read(from, Infinity, minimumSize)) {
        if (at === 0) {
          writer?.discard();
          writer?.record({ ...edition(), state: 'partial' });
        }
        await writer?.append(accept(chunk));
        yield chunk;
      }
      if (at > 0) writer?.record({ ...edition(), size: at, state: 'complete' });
    } catch (error) {
      if (error instanceof Changed) writer?.discard();
      throw error;
    } finally {
      await writer?.close();
    }
  }

  /** What an earlier load stored of the edition that the server has now. */
  async #partsSoFar(): Promise<File[]> {
    const [entry, { edition }] = [await this.cache?.slot.lookup(), this.download];
    return entry && edition?.version && entry.version === edition.version && !differ(entry, edition) ? entry.parts : [];
  }
}
