// The small files of a checkpoint, and checked access to what they hold.
import { type Check, isPlainObject } from '../check.js';
import { WeftError } from '../errors.js';
import { badFile, concat, type ModelFile, refuseWrongContent } from './file.js';
import { breathe } from './tasks.js';

export type Json = Record<string, unknown>;

/** Well above the largest tokenizer.json of a supported model, Gemma 3's. */
const MAX_TEXT_BYTES = 64 << 20;

/** A text file as UTF-8, even if it was saved as UTF-16. It may start with a BOM. */
export async function readUtf8(file: ModelFile): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of file.chunks()) {
    size += chunk.length;
    if (size > MAX_TEXT_BYTES) throw badFile(`${file.label} is past the limit of ${MAX_TEXT_BYTES} bytes`);
    chunks.push(chunk.slice());
    await breathe();
  }
  const bytes = await concat(chunks);
  refuseWrongContent(file.label, bytes);
  const encoding = { '255,254': 'utf-16le', '254,255': 'utf-16be' }[bytes.subarray(0, 2).join()];
  return encoding ? new TextEncoder().encode(new TextDecoder(encoding).decode(bytes)) : bytes;
}

export async function readText(file: ModelFile): Promise<string> {
  return new TextDecoder().decode(await readUtf8(file));
}

export function parseJson(text: string, label: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    // Python writes these three words for floats that JSON lacks.
    const repaired = text.replace(/("(?:[^"\\]|\\.)*")|-?Infinity|NaN/g, (_, quoted?: string) => quoted ?? 'null');
    if (repaired !== text) return parseJson(repaired, label);
    throw badFile(`${label} is not valid JSON: ${(cause as Error).message}`, cause);
  }
}

export async function readJson(file: ModelFile): Promise<Fields> {
  return new Fields(parseJson(await readText(file), file.label), file.label);
}

/** The keys of an object from a file. `null` counts as absent, and a wrong value is `bad-file`. */
export class Fields {
  readonly values: Json;

  constructor(
    values: unknown,
    readonly label: string,
    private readonly prefix = '',
  ) {
    if (!isPlainObject(values)) throw badFile(`${label}: ${prefix.slice(0, -1) || 'the top level'} must be an object`);
    this.values = values;
  }

  /** The value of a key as it stands. */
  raw(key: string): unknown {
    return (Object.hasOwn(this.values, key) ? this.values[key] : undefined) ?? undefined;
  }

  need<T>(key: string, check: Check<T>): T {
    const what = `${this.label}: ${this.prefix}${key}`;
    const value = this.raw(key);
    if (value === undefined) throw badFile(`${what} is missing`);
    try {
      return check(value, what);
    } catch (error) {
      throw error instanceof WeftError && error.code === 'invalid-argument' ? badFile(error.message) : error;
    }
  }

  get<T>(key: string, check: Check<T>): T | undefined {
    return this.raw(key) === undefined ? undefined : this.need(key, check);
  }

  /** A nested object; an empty one if it is absent. */
  child(key: string): Fields {
    return new Fields(this.raw(key) ?? {}, this.label, `${this.prefix}${key}.`);
  }

  /** A list of nested objects; an empty one if it is absent. */
  children(key: string): Fields[] {
    const items = this.raw(key) ?? [];
    if (!Array.isArray(items)) throw badFile(`${this.label}: ${this.prefix}${key} must be a list`);
    return items.map((item, index) => new Fields(item, this.label, `${this.prefix}${key}[${index}].`));
  }
}
