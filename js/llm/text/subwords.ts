// The third step of a tokenizer: cutting a word into subwords, by BPE or WordPiece.
import { WordPiece } from '@huggingface/tokenizers';

/** Gives the ids of one word. */
export type WordEncoder = (word: string) => number[];

export interface BpeOptions {
  ids: Map<string, number>;
  /** When two neighbours are merged: lower ranks first, and never for `undefined` or into no token. */
  rank(left: string, right: string): number | undefined;
  /** Whether a word that is itself a token skips the merges. */
  ignoreMerges?: boolean;
  /** Whether a character outside the vocabulary is spelt in tokens such as `<0xE2>`. */
  byteFallback?: boolean;
  unknown?: string;
  /** Whether a run of unknown characters is one token. */
  fuseUnknown?: boolean;
}

/**
 * A list of merges, chained by the token that each makes. Half a million strings as keys would stall the page each time
 * that their map grew.
 */
export class Merges {
  /** By token id, its last merge; by merge, the one before it and the length of its left part. */
  readonly #last: Int32Array;
  readonly #previous: number[] = [];
  readonly #leftLengths: number[] = [];

  constructor(
    private readonly ids: Map<string, number>,
    tokenCount: number,
  ) {
    this.#last = new Int32Array(tokenCount).fill(-1);
  }

  get count(): number {
    return this.#previous.length;
  }

  /** Adds the next merge: its two tokens, or both in one string with a space between. */
  add(merge: string | string[]): void {
    const length = typeof merge === 'string' ? merge.indexOf(' ', 1) : merge[0].length;
    const id = this.ids.get(
      typeof merge === 'string' ? merge.slice(0, length) + merge.slice(length + 1) : merge[0] + merge[1],
    );
    this.#leftLengths.push(length);
    this.#previous.push(id === undefined ? -1 : this.#last[id]);
    if (id !== undefined) this.#last[id] = this.count - 1;
  }

  readonly rank: BpeOptions['rank'] = (left, right) => {
    const id = this.ids.get(left + right);
    let rank = id === undefined ? -1 : this.#last[id];
    while (rank >= 0 && this.#leftLengths[rank] !== left.length) rank = this.#previous[rank];
    return rank < 0 ? undefined : rank;
  };
}

/** A possible merge of the symbol at `left` with the next. It is stale once either has grown. */
interface Candidate {
  rank: number;
  left: number;
  length: number;
}

/** A binary heap that gives the merge of the lowest rank, the leftmost of equals. */
class MergeQueue {
  readonly #items: Candidate[] = [];

  #before(a: Candidate, b: Candidate): boolean {
    return a.rank < b.rank || (a.rank === b.rank && a.left < b.left);
  }

  push(candidate: Candidate): void {
    const items = this.#items;
    let at = items.length;
    for (; at > 0 && this.#before(candidate, items[(at - 1) >> 1]); at = (at - 1) >> 1)
      items[at] = items[(at - 1) >> 1];
    items[at] = candidate;
  }

  pop(): Candidate | undefined {
    const items = this.#items;
    const [first, last] = [items[0], items.pop()];
    if (!last || items.length === 0) return last;
    let at = 0;
    for (let child = 1; child < items.length; child = 2 * at + 1) {
      if (child + 1 < items.length && this.#before(items[child + 1], items[child])) child++;
      if (!this.#before(items[child], last)) break;
      items[at] = items[child];
      at = child;
    }
    items[at] = last;
    return first;
  }
}

export function byteTokens(text: string): string[] {
  return Array.from(
    new TextEncoder().encode(text),
    (byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`,
  );
}

function firstSymbols(word: string, { ids, byteFallback, unknown, fuseUnknown }: BpeOptions): string[] {
  const symbols: string[] = [];
  for (const character of word) {
    if (ids.has(character)) {
      symbols.push(character);
      continue;
    }
    const bytes = byteFallback ? byteTokens(character) : undefined;
    if (bytes?.every((token) => ids.has(token))) symbols.push(...bytes);
    else if (unknown !== undefined && !(fuseUnknown && symbols.at(-1) === unknown)) symbols.push(unknown);
  }
  return symbols;
}

/** Byte-pair encoding, in time n log n: SentencePiece takes a whole text as one word. */
export function bpe(options: BpeOptions): WordEncoder {
  const { ids, rank, ignoreMerges } = options;
  return (word) => {
    const whole = ignoreMerges ? ids.get(word) : undefined;
    if (whole !== undefined) return [whole];
    const symbols = firstSymbols(word, options);
    const next = symbols.map((_, index) => index + 1);
    const previous = symbols.map((_, index) => index - 1);
    const queue = new MergeQueue();
    const offer = (left: number) => {
      if (left < 0 || next[left] >= symbols.length) return;
      const [a, b] = [symbols[left], symbols[next[left]]];
      const found = rank(a, b);
      if (found !== undefined) queue.push({ rank: found, left, length: a.length + b.length });
    };
    for (const index of symbols.keys()) offer(index);
    for (let candidate = queue.pop(); candidate; candidate = queue.pop()) {
      const { left } = candidate;
      const right = next[left];
      if (!symbols[left] || !symbols[right] || symbols[left].length + symbols[right].length !== candidate.length)
        continue;
      symbols[left] += symbols[right];
      symbols[right] = '';
      next[left] = next[right];
      previous[next[left]] = left;
      offer(previous[left]);
      offer(left);
    }
    return symbols.flatMap((symbol) => (symbol ? (ids.get(symbol) ?? []) : []));
  };
}

/** WordPiece's default in Hugging Face's tokenizers. */
const DEFAULT_LONGEST_WORD = 100;

/** A word that cannot be spelt, or is longer than `longestWord`, is one unknown token. */
export function wordPiece(ids: Map<string, number>, unknown: number, longestWord = DEFAULT_LONGEST_WORD): WordEncoder {
  const settings = { continuing_subword_prefix: '##', max_input_chars_per_word: longestWord };
  const model = new WordPiece({ type: 'WordPiece', vocab: {}, ...settings });
  // Given in the settings, the vocabulary would be copied in one long task.
  model.tokens_to_ids = ids;
  return (word) => {
    // Most words are one token, which the library is slow to find out.
    const whole = word.length <= longestWord ? ids.get(word) : undefined;
    return whole === undefined ? model.encode([word]).map((token) => ids.get(token) ?? unknown) : [whole];
  };
}
