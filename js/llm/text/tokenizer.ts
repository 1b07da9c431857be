// Text to token ids and back, with the steps and the results of Hugging Face's tokenizers.
import { type AddedToken, AddedTokens, type Counts, LONE_SURROGATES, SEAL } from './added-tokens.js';
import type { Normalizer } from './normalizers.js';
import { type Encoded, framePair, type PairFrame, plainFrame } from './pairs.js';
import { BYTE_CHARACTERS, METASPACE, type PreTokenizer } from './pre-tokenizers.js';
import type { Templates } from './source.js';
import type { WordEncoder } from './subwords.js';

export interface TokenizerParts {
  /** How the tokens spell their bytes. */
  spelling: 'byte-level' | 'sentencepiece' | 'wordpiece';
  /** Whether encoding puts a space before a text, which decoding then takes away. */
  addsSpace: boolean;
  /** By id; there may be holes. */
  tokens: (string | undefined)[];
  added: AddedToken[];
  normalize: Normalizer;
  split: PreTokenizer;
  encodeWord: WordEncoder;
  /** The ids that go before and after a text. */
  prefix: number[];
  suffix: number[];
  /** By default BERT's. */
  pair?: PairFrame;
}

/** A tokenizer, and what else a model's files say about its text. */
export interface TextTools {
  tokenizer: Tokenizer;
  /** The tokens that end an answer. */
  endIds: ReadonlySet<number>;
  templates: Templates;
  /** Whether a chat's prompt gets the BOS that the template does not write. llama.cpp does so, transformers does not. */
  chatNeedsBos: boolean;
  /** Such as `bos_token`, for the template. */
  namedTokens: Record<string, string>;
}

/** Which added tokens steer the model, and where a text may spell one. */
export interface Guard {
  isControl(token: AddedToken): boolean;
  counts: Counts;
}

const encoder = /* @__PURE__ */ new TextEncoder();
const BYTE_OF_CHARACTER = /* @__PURE__ */ new Map(BYTE_CHARACTERS.map((character, byte) => [character, byte]));

function wellFormed(text: string): string {
  return text.replace(LONE_SURROGATES, '\ufffd');
}

export class Tokenizer {
  readonly #parts: TokenizerParts;
  readonly #raw: AddedTokens;
  readonly #normalized: AddedTokens;
  readonly #addedById: Map<number, AddedToken>;
  /** All added tokens, as the files spell them. */
  readonly added: AddedTokens;

  constructor(parts: TokenizerParts) {
    const { added, normalize } = parts;
    this.#parts = parts;
    this.#raw = new AddedTokens(added.filter((token) => !token.normalized));
    const late = added.filter((token) => token.normalized);
    this.#normalized = new AddedTokens(late.map((token) => ({ ...token, content: normalize(token.content) })));
    this.#addedById = new Map(added.map((token) => [token.id, token]));
    this.added = new AddedTokens(added);
  }

  /** One more than the largest id. */
  get size(): number {
    return this.#parts.tokens.length;
  }

  encode(text: string, parseSpecial: boolean): number[] {
    return this.#encode(wellFormed(text), (token) => token.special && !parseSpecial, this.#parts.encodeWord);
  }

  /** Encodes a text in which only some occurrences of control tokens count. The others stay text. */
  encodeGuarded(given: string, { isControl, counts }: Guard): number[] {
    // Some tokens are looked for after normalizing, which moves them. So those that count get a seal that moves along.
    const text = wellFormed(given);
    const counted = this.added.find(text, (token, start, end) => !isControl(token) || counts(token, start, end));
    const ends = [...counted].filter(({ token }) => isControl(token)).map(({ end }) => end);
    const sealed = [0, ...ends].map((start, index) => text.slice(start, ends[index])).join(SEAL);

    // A control token may also be in the vocabulary proper, where merges can lead to it.
    const { encodeWord } = this.#parts;
    const spellOut = (id: number, word: string): number[] => {
      const token = this.#addedById.get(id);
      return token && isControl(token) && word.includes(token.content) ? [...token.content].flatMap(encodeWord) : [id];
    };
    return this.#encode(sealed, isControl, (word) => encodeWord(word).flatMap((id) => spellOut(id, word)));
  }

  #encode(text: string, needsSeal: (token: AddedToken) => boolean, encodeWord: WordEncoder): number[] {
    const { normalize, split } = this.#parts;
    const parts = this.#raw
      .split(text, needsSeal)
      .flatMap((part) => (typeof part === 'string' ? this.#normalized.split(normalize(part), needsSeal) : part));
    const known = new Map<string, number[]>();
    const ids: number[] = [];
    for (const [index, part] of parts.entries()) {
      if (typeof part !== 'string') {
        ids.push(part.id);
        continue;
      }
      for (const word of split(part.replace(LONE_SURROGATES, ''), index === 0)) {
        const wordIds = known.get(word) ?? encodeWord(word);
        known.set(word, wordIds);
        for (const id of wordIds) ids.push(id);
      }
    }
    return ids;
  }

  /** Puts the model's own tokens around a text's ids, which it cuts so that all fit in `limit`. */
  addSpecialTokens(ids: number[], limit = Infinity): number[] {
    const { prefix, suffix } = this.#parts;
    return prefix.concat(ids.slice(0, Math.max(limit - prefix.length - suffix.length, 0)), suffix);
  }

  encodePair(first: string, second: string, limit = Infinity): Required<Encoded> {
    const { prefix, suffix, pair = plainFrame(prefix, suffix) } = this.#parts;
    return framePair(pair, this.encode(first, true), this.encode(second, true), limit);
  }

  /** Puts the BOS before ids that lack it, if the model expects one. */
  withOneBos(ids: number[]): number[] {
    const { prefix } = this.#parts;
    return prefix.every((id, index) => ids[index] === id) ? ids : prefix.concat(ids);
  }

  /** The ids of a prompt, which may spell the BOS itself. */
  encodePrompt(text: string): number[] {
    return this.withOneBos(this.encode(text, true)).concat(this.#parts.suffix);
  }

  /** The ids of a text that goes on from another, and so gets no space before it. */
  encodeWithin(text: string): number[] {
    const before = this.#parts.addsSpace ? '\n' : '';
    return this.encode(before + text, true).slice(this.encode(before, true).length);
  }

  specialText(id: number): string | undefined {
    const token = this.#addedById.get(id);
    return token?.special ? token.content : undefined;
  }

  bytes(id: number): Uint8Array {
    const { tokens, spelling } = this.#parts;
    // A model's table is often longer than its vocabulary.
    const token = tokens[id] ?? '';
    if (spelling === 'wordpiece') return encoder.encode(token.startsWith('##') ? token.slice(2) : ` ${token}`);
    if (spelling === 'sentencepiece') {
      const byte = /^<0x([\dA-F]{2})>$/.exec(token);
      return byte ? Uint8Array.of(Number.parseInt(byte[1], 16)) : encoder.encode(token.replaceAll(METASPACE, ' '));
    }
    const bytes = Array.from(token, (character) => BYTE_OF_CHARACTER.get(character) ?? -1);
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
      const text = id === undefined ? utf8.decode() : utf8.decode(this.bytes(id), { stream: true });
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
