// Text to token ids and back, with the steps and the results of Hugging Face's tokenizers.
import { type AddedToken, AddedTokens, type StaysText } from './added-tokens.js';
import type { Normalizer } from './normalizers.js';
import { BYTE_SIGNS, SPACE_SIGN, type Splitter } from './splitters.js';
import type { WordEncoder } from './words.js';

export interface TokenizerParts {
  /** How the tokens spell their bytes. */
  spelling: 'byte-level' | 'sentencepiece' | 'wordpiece';
  /** Whether encoding puts a space before a text, which decoding then takes away. */
  addsSpace: boolean;
  /** By id; there may be holes. */
  tokens: (string | undefined)[];
  added: AddedToken[];
  normalize: Normalizer;
  split: Splitter;
  encodeWord: WordEncoder;
  /** The ids that go before and after a text. */
  prefix: number[];
  suffix: number[];
}

/** A tokenizer, and what else a model's files say about its text. */
export interface TextTools {
  tokenizer: Tokenizer;
  /** The tokens that end an answer, beside those known by name. */
  endIds: number[];
  template: string | undefined;
  /** Such as `bos_token`, for the template. */
  namedTokens: Record<string, string>;
}

/** Files often name only the token that ends a document, and leave out the one that ends a turn. */
export const END_OF_TURN = /^<(\|(eot_id|eom_id|im_end|end|endoftext|end_of_text)\||end_of_turn)>$/;

const encoder = /* @__PURE__ */ new TextEncoder();
const BYTE_OF_SIGN = /* @__PURE__ */ new Map(BYTE_SIGNS.map((sign, byte) => [sign, byte]));

export class Tokenizer {
  readonly #parts: TokenizerParts;
  readonly #raw: AddedTokens;
  readonly #normalized: AddedTokens;
  readonly #addedById: Map<number, AddedToken>;
  /** The control tokens. */
  readonly specials: AddedTokens;

  constructor(parts: TokenizerParts) {
    const { added, normalize } = parts;
    this.#parts = parts;
    this.#raw = new AddedTokens(added.filter((token) => !token.normalized));
    const late = added.filter((token) => token.normalized);
    this.#normalized = new AddedTokens(late.map((token) => ({ ...token, content: normalize(token.content) })));
    this.#addedById = new Map(added.map((token) => [token.id, token]));
    this.specials = new AddedTokens(added.filter((token) => token.special));
  }

  /** One more than the largest id. */
  get size(): number {
    return this.#parts.tokens.length;
  }

  endsTurn(id: number): boolean {
    return END_OF_TURN.test(this.#addedById.get(id)?.content ?? '');
  }

  encode(text: string, parseSpecial: boolean): number[] {
    return this.#encode(text, () => !parseSpecial, '');
  }

  /** Encodes a text in which `mark` stands before each special token that is to stay text. */
  encodeMarked(text: string, mark: string): number[] {
    return this.#encode(text, (within, index) => within[index - 1] === mark, mark);
  }

  #encode(text: string, staysText: StaysText, mark: string): number[] {
    const { normalize, split, encodeWord } = this.#parts;
    const parts = this.#raw
      .split(text.replace(/\p{Surrogate}/gu, '\ufffd'), staysText)
      .flatMap((part) => (typeof part === 'string' ? this.#normalized.split(normalize(part), staysText) : part));
    const known = new Map<string, number[]>();
    const ids: number[] = [];
    for (const [index, part] of parts.entries()) {
      if (typeof part !== 'string') {
        ids.push(part.id);
        continue;
      }
      for (const word of split(mark ? part.replaceAll(mark, '') : part, index === 0)) {
        const wordIds = known.get(word) ?? encodeWord(word);
        known.set(word, wordIds);
        for (const id of wordIds) ids.push(id);
      }
    }
    return ids;
  }

  /** Puts the model's own tokens around a text's ids, which it cuts so that all fit in `limit`. */
  wrap(ids: number[], limit = Infinity): number[] {
    const { prefix, suffix } = this.#parts;
    return prefix.concat(ids.slice(0, Math.max(limit - prefix.length - suffix.length, 0)), suffix);
  }

  #bytes(id: number): Uint8Array {
    const { tokens, spelling } = this.#parts;
    // A model's table is often longer than its vocabulary.
    const token = tokens[id] ?? '';
    if (spelling === 'wordpiece') return encoder.encode(token.startsWith('##') ? token.slice(2) : ` ${token}`);
    if (spelling === 'sentencepiece') {
      const byte = /^<0x([\dA-F]{2})>$/.exec(token);
      return byte ? Uint8Array.of(Number.parseInt(byte[1], 16)) : encoder.encode(token.replaceAll(SPACE_SIGN, ' '));
    }
    const bytes = Array.from(token, (sign) => BYTE_OF_SIGN.get(sign) ?? -1);
    return this.#addedById.has(id) || bytes.includes(-1) ? encoder.encode(token) : Uint8Array.from(bytes);
  }

  /**
   * Makes a function that gives the whole characters that each further token completes, and what is left when it is
   * called with no token. `startsText` tells whether the tokens begin a text, rather than go on with one.
   */
  decoder(startsText: boolean): (id?: number) => string {
    const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });
    let stripSpace = startsText && this.#parts.addsSpace;
    return (id) => {
      const text = id === undefined ? utf8.decode() : utf8.decode(this.#bytes(id), { stream: true });
      if (!stripSpace || text === '') return text;
      stripSpace = false;
      return text.replace(/^ /, '');
    };
  }

  decode(ids: number[]): string {
    const next = this.decoder(true);
    return ids.map((id) => next(id)).join('') + next();
  }
}
