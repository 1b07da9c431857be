// Tokens that are found in the text as it stands, before it is split into words.
import { trim } from './normalizers.js';

export interface AddedToken {
  id: number;
  content: string;
  /** A control token, such as one that ends a turn. */
  special: boolean;
  /** Whether it is looked for after the text is normalised. */
  normalized?: boolean;
  /** Whether it swallows the white space before it, and after it. */
  lstrip?: boolean;
  rstrip?: boolean;
  /** Whether it counts only outside a word. */
  singleWord?: boolean;
}

/** Where a text spells a token. */
export interface Occurrence {
  token: AddedToken;
  start: number;
  end: number;
}

/** Tells whether an occurrence is the token, rather than text. */
export type Counts = (token: AddedToken, start: number, end: number) => boolean;

/** Follows a control token that counts. It is a lone surrogate, which no well-formed text holds. */
export const SEAL = '\udfff';
export const LONE_SURROGATES = /\p{Surrogate}/gu;

const WORD_CHARACTER = /[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}]/u;

export class AddedTokens {
  readonly #byContent = new Map<string, AddedToken>();
  /** For each first character, the lengths of the tokens that start with it, longest first. */
  readonly #lengths = new Map<string, number[]>();

  constructor(tokens: AddedToken[]) {
    for (const token of tokens) {
      const { content } = token;
      if (content === '') continue;
      this.#byContent.set(content, token);
      const lengths = this.#lengths.get(content[0]) ?? [];
      if (lengths.includes(content.length)) continue;
      this.#lengths.set(
        content[0],
        [...lengths, content.length].sort((a, b) => b - a),
      );
    }
  }

  /** The longest token that starts at an index. */
  #at(text: string, index: number): AddedToken | undefined {
    const lengths = this.#lengths.get(text[index]);
    if (!lengths) return undefined;
    for (const length of lengths) {
      const token = this.#byContent.get(text.slice(index, index + length));
      if (token) return token;
    }
    return undefined;
  }

  /** The occurrences that count, from left to right. */
  *find(text: string, counts: Counts = () => true): Generator<Occurrence> {
    for (let start = 0; start < text.length && this.#lengths.size > 0; start++) {
      const token = this.#at(text, start);
      if (!token) continue;
      const end = start + token.content.length;
      if (token.singleWord && WORD_CHARACTER.test((text[start - 1] ?? '') + (text[end] ?? ''))) continue;
      if (!counts(token, start, end)) continue;
      yield { token, start, end };
      start = end - 1;
    }
  }

  /** Cuts a text into tokens and the stretches between them. A token that `needsSeal` is text without one. */
  split(text: string, needsSeal: (token: AddedToken) => boolean): (AddedToken | string)[] {
    const parts: (AddedToken | string)[] = [];
    let [from, stripLeft] = [0, false];
    const addStretch = (to: number, stripRight: boolean) => {
      const stretch = trim(text.slice(from, to), stripLeft, stripRight);
      if (stretch) parts.push(stretch);
    };
    for (const { token, start, end } of this.find(text, (token, _, end) => text[end] === SEAL || !needsSeal(token))) {
      addStretch(start, token.lstrip ?? false);
      parts.push(token);
      [from, stripLeft] = [text[end] === SEAL ? end + 1 : end, token.rstrip ?? false];
    }
    addStretch(text.length, false);
    return parts;
  }
}
