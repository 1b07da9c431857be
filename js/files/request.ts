// Requests whose headers, such as a token, never leave the origin that they were given for.
import { WeftError } from '../errors.js';
import { isHtml } from './response.js';

/**
 * Whether the browser drops `Authorization` when it follows a redirect to another origin, as the Fetch standard has
 * come to require. That cannot be tested from a page, so this looks for a method that every engine gained later.
 */
function dropsAuthorization(): boolean {
  return 'bytes' in Response.prototype;
}

/** Outside a browser the status is not hidden. */
function isRedirect({ type, status }: Response): boolean {
  return type === 'opaqueredirect' || [301, 302, 303, 307, 308].includes(status);
}

export class Requester {
  #redirectNeedsToken = false;

  constructor(
    private readonly url: URL,
    private readonly label: string,
    private readonly headers: Record<string, string>,
  ) {}

  /** A page cannot see where a redirect leads, so it is followed without the caller's headers if that works. */
  async fetch(init: RequestInit, range?: string): Promise<Response> {
    const send = (headers: Record<string, string>, more?: RequestInit) =>
      fetch(this.url, { ...init, ...more, headers: { ...headers, ...(range && { range }) }, cache: 'no-store' });
    const { authorization } = this.headers;
    if (Object.keys(this.headers).length === 0) return send({});
    if (!this.#redirectNeedsToken) {
      const direct = await send(this.headers, { redirect: 'manual' });
      if (!isRedirect(direct)) return direct;
      direct.body?.cancel().catch(() => {});
      if (!authorization) return send({});
      // With credentials, the browser might answer a 401 by asking for a password.
      const anonymous = await send({}, { credentials: 'omit' }).catch(() => undefined);
      if (anonymous?.ok && !isHtml(anonymous)) return anonymous;
      anonymous?.body?.cancel().catch(() => {});
    }
    if (!dropsAuthorization()) {
      const cause = 'this browser might pass the Authorization header on to another host';
      throw new WeftError('network', `${this.label} redirects, and ${cause}; update the browser`);
    }
    this.#redirectNeedsToken = true;
    return send({ authorization });
  }
}
