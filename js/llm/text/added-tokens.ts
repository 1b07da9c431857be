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

/** Tells whether the special token at an index of a text is to stay text. */
export type StaysText = (text: string, index: number) => boolean;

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
  at(text: string, index: number): AddedToken | undefined {
    const lengths = this.#lengths.get(text[index]);
    if (!lengths) return undefined;
    for (const length of lengths) {
      const token = this.#byContent.get(text.slice(index, index + length));
      if (token) return token;
    }
    return undefined;
  }

  /** Whether the text from an index to its end is the start of a token. */
  startsAt(text: string, index: number): boolean {
    if (text.length - index > (this.#lengths.get(text[index])?.[0] ?? 0)) return false;
    const start = text.slice(index);
    return [...this.#byContent.keys()].some((content) => content.startsWith(start));
  }

  /** Cuts a text into tokens and the stretches between them. */
  split(text: string, staysText: StaysText): (AddedToken | string)[] {
    const parts: (AddedToken | string)[] = [];
    let [start, stripLeft] = [0, false];
    const addStretch = (end: number, stripRight: boolean) => {
      const stretch = trim(text.slice(start, end), stripLeft, stripRight);
      if (stretch) parts.push(stretch);
    };
    for (let index = 0; index < text.length && this.#lengths.size > 0; index++) {
      const token = this.at(text, index);
      if (!token || (token.special && staysText(text, index))) continue;
      const end = index + token.content.length;
      if (token.singleWord && WORD_CHARACTER.test((text[index - 1] ?? '') + (text[end] ?? ''))) continue;
      addStretch(index, token.lstrip ?? false);
      parts.push(token);
      [start, stripLeft, index] = [end, token.rstrip ?? false, end - 1];
    }
    addStretch(text.length, false);
    return parts;
  }
}
