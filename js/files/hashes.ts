// Hashes, in hexadecimal. WebCrypto cannot take a file in pieces, so it serves only for names.
import { createSHA256, createXXHash64, type IHasher } from 'hash-wasm';
import { breathe } from './tasks.js';

/** A few milliseconds of SHA-256. */
const SLICE_BYTES = 512 << 10;

let xxh64: Promise<IHasher> | undefined;

export async function sha256(text: string): Promise<string> {
  const digest = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text));
  return Array.from(new Uint8Array(digest), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** XXH64, which shows damage at little cost beside reading. With SHA-256, a cached load took three times as long. */
export async function checksum(chunks: Uint8Array[]): Promise<string> {
  xxh64 ??= createXXHash64();
  const hasher = await xxh64;
  await breathe();
  hasher.init();
  for (const chunk of chunks) hasher.update(chunk);
  return hasher.digest();
}

/** The SHA-256 of a file that comes in chunks. */
export class RunningHash {
  readonly #hasher = createSHA256();

  async add(chunk: Uint8Array): Promise<void> {
    const hasher = await this.#hasher;
    for (let at = 0; at < chunk.length; at += SLICE_BYTES) {
      hasher.update(chunk.subarray(at, at + SLICE_BYTES));
      await breathe();
    }
  }

  async finish(): Promise<string> {
    return (await this.#hasher).digest();
  }
}
