/** What kind of failure a {@link WeftError} is. Later releases may add codes. */
export type ErrorCode =
  | 'no-webgpu'
  | 'invalid-argument'
  | 'unsupported'
  | 'out-of-memory'
  | 'device-lost'
  | 'gpu'
  | 'disposed'
  | 'bad-file'
  | 'network'
  | 'context-full'
  | (string & {});

/** Every failure of Weft: a `code` for programs, and a message that names the cause for people. */
export class WeftError extends Error {
  override readonly name = 'WeftError';
  /** The kind of failure. */
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}
