// Cuts tokenizer.json into pieces that parse quickly. Whole, a large vocabulary would freeze the page.
import { concat } from '../../files/file.js';
import { parseJson } from '../../files/json.js';
import { breathe } from '../../files/tasks.js';

/** `JSON.parse` takes a few milliseconds for this much. */
const PIECE_BYTES = 256 << 10;
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] =
  /* @__PURE__ */ new TextEncoder().encode('"\\,[]{}');
/** The file is at depth 1, its `model` at 2, and the tables in that at 3. */
const TABLE_DEPTH = 3;

export type TableName = 'vocab' | 'merges';

export interface SplitJson {
  /** The file's value, with the tables left empty. */
  outline: unknown;
  /** A table of the model, as a run of smaller objects or lists. */
  pieces(name: TableName): AsyncIterable<unknown>;
}

const utf8 = /* @__PURE__ */ new TextDecoder();

/** Follows only strings and brackets. `JSON.parse` finds whatever else is wrong, in the outline or in a piece. */
class Scanner {
  at = 0;
  /** For each table, the places of its opening bracket, of the commas to cut at, and of its closing bracket. */
  readonly tables: { name: string; cuts: number[] }[] = [];
  #depth = 0;
  /** The latest string at depths 1 and 2, which before a bracket is its key. */
  readonly #keys: string[] = [];
  #cuts: number[] | undefined;

  constructor(private readonly bytes: Uint8Array) {}

  advance(count: number): void {
    const { bytes } = this;
    let { at } = this;
    for (const end = Math.min(at + count, bytes.length); at < end; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) {
        const start = ++at;
        while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
        if (this.#depth < TABLE_DEPTH) this.#keys[this.#depth] = utf8.decode(bytes.subarray(start, at));
      } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
        if (++this.#depth === TABLE_DEPTH && /^,model,(vocab|merges)$/.test(this.#keys.join())) this.#cuts = [at];
      } else if (this.#cuts && this.#depth === TABLE_DEPTH) {
        if (byte === COMMA && at - this.#cuts[this.#cuts.length - 1] > PIECE_BYTES) this.#cuts.push(at);
        else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) this.#closeTable([...this.#cuts, at]);
      } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) this.#depth = Math.max(this.#depth - 1, 1);
    }
    this.at = at;
  }

  #closeTable(cuts: number[]): void {
    this.tables.push({ name: this.#keys[TABLE_DEPTH - 1], cuts });
    this.#cuts = undefined;
    this.#depth--;
  }
}

export async function splitJson(bytes: Uint8Array, label: string): Promise<SplitJson> {
  const scanner = new Scanner(bytes);
  while (scanner.at < bytes.length) {
    scanner.advance(PIECE_BYTES);
    await breathe();
  }
  const { tables } = scanner;
  const resumes = [0, ...tables.map(({ cuts }) => cuts[cuts.length - 1])];
  const kept = resumes.map((start, index) => bytes.subarray(start, (tables[index]?.cuts[0] ?? bytes.length) + 1));
  return {
    outline: parseJson(utf8.decode(await concat(kept)), label),
    async *pieces(name) {
      const cuts = tables.filter((table) => table.name === name).pop()?.cuts ?? [];
      for (let index = 1; index < cuts.length; index++) {
        const items = utf8.decode(bytes.subarray(cuts[index - 1] + 1, cuts[index]));
        yield parseJson(bytes[cuts[0]] === OPEN_LIST ? `[${items}]` : `{${items}}`, `${label}: model.${name}`);
        await breathe();
      }
    },
  };
}
