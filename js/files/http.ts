// Downloads that survive a bad network: they retry, resume, and notice when the file changes underneath.
import { WeftError } from '../errors.js';
import { htmlPage, Missing, SNIFF_BYTES } from './file.js';
import { Requester } from './request.js';
import { Busy, checkStatus, differ, type FileVersion, firstByte, isHtml, refusePage, versionOf } from './response.js';
import { abortable, follow } from './tasks.js';

/** Four seconds in all: enough for a change of network, and soon over when there is none. */
const RETRY_DELAYS_MS = [100, 400, 1000, 2500];
/** The longest `Retry-After` to wait for. Past a minute, an error serves a visitor better. */
const MAX_RETRY_AFTER_MS = 60_000;
/** A connection that is silent for this long counts as cut. */
const STALL_MS = 30_000;
/** How long a cached file waits for word of a newer one. */
const REVALIDATE_MS = 3000;
/** A `data:` URL may be very long. */
const MAX_LABEL_LENGTH = 300;
/** A resumed download fetches this much again and compares it, since a server may show no ETag. */
export const OVERLAP_BYTES = 4096;

/** How far a download has come, and its last few bytes. */
export interface Position {
  offset: number;
  tail: Uint8Array;
}

/** The server no longer sends the file whose download began. */
export class Changed extends WeftError {
  /** `proven` if the bytes differ. Other headers may also be those of an error page. */
  constructor(
    label: string,
    readonly proven: boolean,
  ) {
    super('network', `${label} changed on the server during the download; load it again`);
  }
}

/** Whether `chunk`, which starts at byte `at` of a file, agrees with the bytes `known` from `knownAt` on. */
export function agrees(chunk: Uint8Array, at: number, known: Uint8Array, knownAt: number): boolean {
  const end = Math.min(at + chunk.length, knownAt + known.length);
  for (let i = Math.max(at, knownAt); i < end; i++) if (chunk[i - at] !== known[i - knownAt]) return false;
  return true;
}

export class Download {
  /** The address without its query, which may hold a token. */
  readonly label: string;
  /** What every answer must match. The first one sets it, unless the caller has. */
  version: FileVersion | undefined;
  readonly #requester: Requester;
  #rangesWork = true;

  constructor(
    url: URL,
    headers: Record<string, string>,
    private readonly signal: AbortSignal,
  ) {
    this.label = url.href.replace(/[?#].*/s, '').slice(0, MAX_LABEL_LENGTH);
    this.#requester = new Requester(url, this.label, headers);
  }

  /** The version that the server has now, or why it shows none. It does not retry, and does not wait long. */
  async revalidate(cached?: FileVersion): Promise<FileVersion | Error> {
    const attempt = follow(this.signal, AbortSignal.timeout(REVALIDATE_MS));
    const { signal } = attempt;
    try {
      const head = cached && (await this.#requester.fetch({ method: 'HEAD', signal }).catch(() => undefined));
      if (head?.status === 429) return new Busy(head);
      const shown = head?.ok && !isHtml(head) ? versionOf(head, false) : undefined;
      if (cached && shown?.version === cached.version && !differ(cached, shown)) return shown;
      // Servers refuse HEAD in many ways, or answer it with other headers than the file's.
      const { response, version } = await this.#request(0, SNIFF_BYTES, signal);
      checkStatus(this.label, response);
      await refusePage(this.label, response);
      return version;
    } catch (error) {
      this.signal.throwIfAborted();
      return error as Error;
    } finally {
      attempt.abort();
      attempt.release();
    }
  }

  /** The bytes from a position up to about `until`, or to the end. It is an error to end before `minimumSize`. */
  async *read(from: Position, until = Infinity, minimumSize = 0): AsyncIterable<Uint8Array> {
    const position = { ...from };
    for (let failures = 0; ; failures++) {
      const before = position.offset;
      try {
        yield* this.#attempt(position, until);
        if (position.offset >= Math.min(until, this.version?.size ?? minimumSize)) return;
        throw new Error(`it was cut short at byte ${position.offset}`);
      } catch (cause) {
        this.signal.throwIfAborted();
        // A file that has been seen exists, so it must not be passed over as optional.
        if (cause instanceof Missing && this.version) throw new WeftError('network', cause.message);
        if (cause instanceof WeftError) throw cause;
        if (position.offset > before) failures = 0;
        await this.#backOff(cause as Error, failures);
      }
    }
  }

  /** Waits for the next try, or gives up. */
  async #backOff(cause: Error, failures: number): Promise<void> {
    const toldMs = cause instanceof Busy ? cause.waitMs : 0;
    if (failures === RETRY_DELAYS_MS.length || toldMs > MAX_RETRY_AFTER_MS) {
      const advice =
        toldMs > 0
          ? `the server says to try again in ${Math.ceil(toldMs / 1000)} s`
          : 'check the connection, and that the server allows requests from this origin (CORS)';
      throw new WeftError('network', `${this.label} could not be downloaded (${cause.message}); ${advice}`, { cause });
    }
    const waitMs = Math.max(RETRY_DELAYS_MS[failures], toldMs);
    await abortable(new Promise((resolve) => setTimeout(resolve, waitMs)), this.signal);
  }

  /** One request. It advances `position`, and throws a plain `Error` where another try may help. */
  async *#attempt(position: Position, until: number): AsyncIterable<Uint8Array> {
    const attempt = follow(this.signal);
    const unlessStalled = <T>(waiting: Promise<T>): Promise<T> => {
      const timer = setTimeout(() => attempt.abort(new Error('the server stopped sending')), STALL_MS);
      return waiting.finally(() => clearTimeout(timer));
    };
    const { tail } = position;
    const start = position.offset - tail.length;
    try {
      const response = await unlessStalled(this.#open(start, until, attempt.signal));
      const reader = response?.body?.getReader();
      let at = response ? firstByte(response, start) : 0;
      if (at > start) throw new Error(`the server sent another range than was asked for`);
      while (reader && position.offset < until) {
        const { value: chunk } = await unlessStalled(reader.read());
        if (!chunk) break;
        if (!agrees(chunk, at, tail, start)) throw new Changed(this.label, true);
        const fresh = chunk.subarray(position.offset - at);
        at += chunk.length;
        if (fresh.length === 0) continue;
        position.offset = at;
        position.tail = chunk.slice(-OVERLAP_BYTES);
        yield fresh;
      }
    } finally {
      attempt.abort();
      attempt.release();
    }
  }

  /** A good answer for the range or for the whole file; `undefined` for an empty file. */
  async #open(start: number, until: number, signal: AbortSignal): Promise<Response | undefined> {
    const { response, version } = await this.#request(start, until, signal);
    // Range Not Satisfiable.
    if (response.status === 416) {
      if (start > 0) throw new Changed(this.label, false);
      return undefined;
    }
    checkStatus(this.label, response);
    const changed = this.version && differ(this.version, version);
    if (isHtml(response) && (changed || !this.version)) {
      if (firstByte(response, start) > 0) throw htmlPage(this.label);
      await refusePage(this.label, response);
    }
    if (changed) throw new Changed(this.label, false);
    this.version ??= version;
    return response;
  }

  async #request(
    start: number,
    until: number,
    signal: AbortSignal,
  ): Promise<{ response: Response; version: FileVersion }> {
    const wanted = this.#rangesWork && (start > 0 || until < Infinity);
    const range = `bytes=${start}-${until < Infinity ? until - 1 : ''}`;
    const ranged = wanted ? await this.#requester.fetch({ signal }, range).catch(() => undefined) : undefined;
    const response = ranged ?? (await this.#requester.fetch({ signal }));
    // Only the request with a Range header failed, as when a CORS preflight refuses that header.
    if (wanted && !ranged) this.#rangesWork = false;
    return { response, version: versionOf(response, ranged !== undefined) };
  }
}
