// Downloads that survive a bad network: they retry, resume, and notice when the file changes underneath.
import { WeftError } from '../errors.js';
import { Missing } from './file.js';
import { abortable, follow } from './tasks.js';

const RETRY_DELAYS_MS = [100, 400, 1000, 2500];
const STALL_MS = 30_000;
const REVALIDATE_MS = 3000;
/** A resumed download fetches this much again and compares it, since a server may show no ETag. */
export const OVERLAP_BYTES = 4096;

/** What tells one edition of a file from the next. */
export interface Edition {
  /** The ETag or the time of the last change; empty if the server shows neither. */
  version: string;
  size: number | undefined;
}

/** How far a download has come, and its last few bytes. */
export interface Position {
  offset: number;
  tail: Uint8Array;
}

/** The file on the server is no longer the one whose download began. */
export class Changed extends WeftError {
  constructor(label: string) {
    super('network', `${label} changed on the server during the download; load it again`);
  }
}

/** Whether two editions are known to differ. */
export function differ(a: Edition, b: Edition): boolean {
  const sizes = a.size !== undefined && b.size !== undefined && a.size !== b.size;
  return sizes || (a.version !== '' && b.version !== '' && a.version !== b.version);
}

/** Whether `chunk`, which starts at byte `at` of a file, agrees with the bytes `known` from `knownAt` on. */
export function agrees(chunk: Uint8Array, at: number, known: Uint8Array, knownAt: number): boolean {
  const end = Math.min(at + chunk.length, knownAt + known.length);
  for (let i = Math.max(at, knownAt); i < end; i++) if (chunk[i - at] !== known[i - knownAt]) return false;
  return true;
}

function editionOf({ headers, status, type }: Response, ranged: boolean): Edition {
  // Servers mark the ETag of a compressed answer, which is still the same file.
  const etag = headers.get('etag')?.replace(/^W\/|-(gzip|br|zstd)(?="$)/g, '');
  // Content-Length may count compressed bytes, and another origin hides that. A range request is never compressed.
  const plain = !headers.has('content-encoding') && (ranged || type !== 'cors');
  const size = status === 206 ? headers.get('content-range')?.split('/')[1] : plain && headers.get('content-length');
  return { version: etag ?? headers.get('last-modified') ?? '', size: size && /^\d+$/.test(size) ? +size : undefined };
}

export class Download {
  /** The address without its query, which may hold a token. */
  readonly label: string;
  /** Set by the first answer. */
  edition: Edition | undefined;
  #rangesWork = true;

  constructor(
    private readonly url: URL,
    private readonly headers: Record<string, string>,
    private readonly signal: AbortSignal,
  ) {
    this.label = url.href.replace(/[?#].*/s, '').slice(0, 300);
  }

  /** The edition that the server has now. It asks once, and does not wait long. */
  async currentEdition(): Promise<Edition | 'unknown' | 'unreachable'> {
    const attempt = follow(this.signal, AbortSignal.timeout(REVALIDATE_MS));
    const response = await this.#fetch({ method: 'HEAD', signal: attempt.signal }).catch(() => undefined);
    attempt.release();
    this.signal.throwIfAborted();
    if (!response || response.status >= 500) return 'unreachable';
    const isFile = response.ok && !response.headers.get('content-type')?.startsWith('text/html');
    return isFile ? editionOf(response, false) : 'unknown';
  }

  /** The bytes from a position up to about `until`, or to the end. It is an error to end before `minimumSize`. */
  async *read(from: Position, until = Infinity, minimumSize = 0): AsyncIterable<Uint8Array> {
    const position = { ...from };
    for (let failures = 0; ; failures++) {
      const before = position.offset;
      try {
        yield* this.#attempt(position, until);
        if (position.offset >= Math.min(until, this.edition?.size ?? minimumSize)) return;
        throw new Error(`it was cut short at byte ${position.offset}`);
      } catch (cause) {
        this.signal.throwIfAborted();
        if (cause instanceof WeftError) throw cause;
        if (position.offset > before) failures = 0;
        if (failures === RETRY_DELAYS_MS.length) {
          const advice = 'check the connection, and that the server allows requests from this origin (CORS)';
          const message = `${this.label} could not be downloaded (${(cause as Error).message}); ${advice}`;
          throw new WeftError('network', message, { cause });
        }
        await abortable(new Promise((resolve) => setTimeout(resolve, RETRY_DELAYS_MS[failures])), this.signal);
      }
    }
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
      const response = await unlessStalled(this.#request(start, until, attempt.signal));
      const reader = response?.body?.getReader();
      let at = response?.status === 206 ? start : 0;
      while (reader && position.offset < until) {
        const { value: chunk } = await unlessStalled(reader.read());
        if (!chunk) break;
        if (!agrees(chunk, at, tail, start)) throw new Changed(this.label);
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
  async #request(start: number, until: number, signal: AbortSignal): Promise<Response | undefined> {
    const wanted = this.#rangesWork && (start > 0 || until < Infinity);
    const range = `bytes=${start}-${until < Infinity ? until - 1 : ''}`;
    const ranged = wanted ? await this.#fetch({ signal }, { range }).catch(() => undefined) : undefined;
    const response = ranged ?? (await this.#fetch({ signal }));
    // Only the request with a Range header failed, as when a CORS preflight refuses that header.
    if (wanted && !ranged) this.#rangesWork = false;

    const { status } = response;
    if (status === 416 && start === 0) return undefined;
    if (status === 416) throw new Changed(this.label);
    if (status === 408 || status === 429 || status >= 500) throw new Error(`HTTP ${status}`);
    if (!response.ok) {
      // Storage buckets and hubs deny access to a file that does not exist.
      const denied = status === 401 || status === 403;
      const advice = denied ? 'it does not exist, or needs an Authorization header in `headers`' : 'check the address';
      throw new (denied || status === 404 ? Missing : WeftError)('network', `${this.label}: HTTP ${status}; ${advice}`);
    }
    const edition = editionOf(response, ranged !== undefined);
    if (this.edition && differ(this.edition, edition)) throw new Changed(this.label);
    this.edition ??= edition;
    return response;
  }

  /**
   * The caller's headers must not leave the source's origin. A browser drops `Authorization` when it follows a
   * redirect to another origin but keeps every other header, so a redirect is followed without those.
   */
  async #fetch(init: RequestInit, extra: Record<string, string> = {}): Promise<Response> {
    const send = (headers: Record<string, string>, more: RequestInit = {}) =>
      fetch(this.url, { ...init, ...more, headers: { ...headers, ...extra }, cache: 'no-store' });
    const { authorization, ...others } = this.headers;
    if (Object.keys(others).length === 0) return send(this.headers);
    const response = await send(this.headers, { redirect: 'manual' });
    return response.type === 'opaqueredirect' ? send(authorization ? { authorization } : {}) : response;
  }
}
