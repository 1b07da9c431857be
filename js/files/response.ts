// What a server's answer says about a file.
import { WeftError } from '../errors.js';
import { htmlPage, Missing, refuseWrongContent, SNIFF_BYTES } from './file.js';

/** What tells one version of a file from the next. */
export interface FileVersion {
  /** The ETag or the time of the last change; empty if the server shows neither. */
  version: string;
  size: number | undefined;
  /** The file's SHA-256. An ETag that looks like one is not `certain` to be. */
  hash?: { sha256: string; certain: boolean };
}

/** Whether two versions are known to differ. */
export function differ(a: FileVersion, b: FileVersion): boolean {
  const sizes = a.size !== undefined && b.size !== undefined && a.size !== b.size;
  return sizes || (a.version !== '' && b.version !== '' && a.version !== b.version);
}

function hashOf({ headers, redirected }: Response, etag: string | undefined): FileVersion['hash'] {
  const asHash = (tag?: string | null) => /^"?([\da-f]{64})"?$/i.exec(tag ?? '')?.[1].toLowerCase();
  // The Hub's header for a file in Git LFS. The storage that the Hub redirects to has ETags of another hash.
  const linked = asHash(headers.get('x-linked-etag'));
  const sha256 = linked ?? (redirected ? undefined : asHash(etag));
  return sha256 ? { sha256, certain: linked !== undefined } : undefined;
}

export function versionOf(response: Response, ranged: boolean): FileVersion {
  const { headers, status, type } = response;
  // Servers mark the ETag of a compressed answer, which is still the same file.
  const etag = headers.get('etag')?.replace(/^W\/|-(gzip|br|zstd)(?="$)/g, '');
  // Content-Length may count compressed bytes, and another origin hides that. A range request is never compressed.
  const plain = !headers.has('content-encoding') && (ranged || type !== 'cors');
  const size = status === 206 ? headers.get('content-range')?.split('/')[1] : plain && headers.get('content-length');
  return {
    version: etag ?? headers.get('last-modified') ?? '',
    size: size && /^\d+$/.test(size) ? +size : undefined,
    hash: hashOf(response, etag),
  };
}

/** Where in the file the body begins. Another origin may hide `Content-Range`. */
export function firstByte({ status, headers }: Response, requested: number): number {
  return status === 206 ? Number(/(\d+)-/.exec(headers.get('content-range') ?? '')?.[1] ?? requested) : 0;
}

/** A failure that may pass, with how long the server asks to be left alone. */
export class Busy extends Error {
  readonly waitMs: number;

  constructor({ status, headers }: Response) {
    super(`HTTP ${status}`);
    // Seconds or a date (RFC 9110, 10.2.3).
    const told = headers.get('retry-after') ?? '';
    this.waitMs = (/^\d+(\.\d+)?$/.test(told) ? 1000 * Number(told) : Date.parse(told) - Date.now()) || 0;
  }
}

/** Throws unless the status says that a file follows. */
export function checkStatus(label: string, response: Response): void {
  const { status } = response;
  // Request Timeout, Too Early, Too Many Requests.
  if ([408, 425, 429].includes(status) || status >= 500) throw new Busy(response);
  if (response.ok && status !== 204) return;
  const denied = status === 401 || status === 403;
  const advice = denied ? 'it does not exist, or needs an Authorization header in `headers`' : 'check the address';
  // Hosts have many ways to say that there is no such file. Storage buckets and hubs deny access to it.
  throw new (status === 204 || status >= 400 ? Missing : WeftError)('network', `${label}: HTTP ${status}; ${advice}`);
}

export function isHtml({ headers }: Response): boolean {
  return /^(text\/html|application\/xhtml)/i.test(headers.get('content-type') ?? '');
}

/**
 * Throws if an answer that begins with a file's first byte is a web page, such as an app's or a login form. Its type
 * alone does not tell, since some servers call every file that they do not know HTML.
 */
export async function refusePage(label: string, response: Response): Promise<void> {
  const reader = response.clone().body?.getReader();
  const start: number[] = [];
  while (reader && start.length < SNIFF_BYTES) {
    const { value } = await reader.read();
    if (!value) break;
    start.push(...value.subarray(0, SNIFF_BYTES - start.length));
  }
  reader?.cancel().catch(() => {});
  const bytes = Uint8Array.from(start);
  refuseWrongContent(label, bytes);
  // Weights and UTF-16 have zero bytes; the rest is JSON, or a template with Jinja's statements or comments.
  const isModelFile = bytes.includes(0) || /^\s*[[{]|\{[%#]/.test(new TextDecoder().decode(bytes));
  if (isHtml(response) && !isModelFile) throw htmlPage(label);
}
