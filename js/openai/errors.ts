// Failures, with OpenAI's statuses and shape.
import { WeftError } from '../errors.js';

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly code: string | null = null,
    readonly param: string | null = null,
  ) {
    super(message);
  }

  /** `param` is the request's parameter that was being read. */
  static from(error: unknown, param: string | null = null): ApiError {
    if (error instanceof ApiError) return error;
    if (!(error instanceof WeftError)) return new ApiError(500, String(error));
    const [status, code] = BY_CODE[error.code] ?? [500, error.code];
    return new ApiError(status, error.message, code, param);
  }

  get body(): object {
    const { message, param, code } = this;
    return { error: { message, type: this.status < 500 ? 'invalid_request_error' : 'server_error', param, code } };
  }

  toResponse(): Response {
    // The same request would fail in the same way.
    return Response.json(this.body, { status: this.status, headers: { 'x-should-retry': 'false' } });
  }
}

const BY_CODE: Record<string, [status: number, code: string]> = {
  'invalid-argument': [400, 'invalid_value'],
  'bad-file': [400, 'invalid_file'],
  network: [400, 'invalid_url'],
  unsupported: [400, 'unsupported_value'],
  'context-full': [400, 'context_length_exceeded'],
  disposed: [503, 'model_disposed'],
};
