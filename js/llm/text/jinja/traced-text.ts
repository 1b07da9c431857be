// A string that knows who wrote each of its characters, whatever a template does to it.
import { allocate, spend } from './budget.js';

/** Each is one character, so that a string of them can be cut and joined along with the text. */
export const AUTHOR = { template: 't', assistant: 'a', user: 'u' } as const;
export type Author = (typeof AUTHOR)[keyof typeof AUTHOR];

const CHARACTERS_PER_STEP = 4096;
const CODE_POINTS_PER_STEP = 64;
const SLICES_PER_STEP = 4;
const RUN_OF_ONE_AUTHOR = /t+|a+|u+/g;

export class TracedText {
  private constructor(
    readonly text: string,
    /** An `Author` for each UTF-16 unit of `text`. */
    readonly authors: string,
  ) {
    allocate(text.length, CHARACTERS_PER_STEP);
  }

  static of(text: string, author: Author = AUTHOR.template): TracedText {
    return new TracedText(text, author.repeat(text.length));
  }

  /** A plain string among the parts is the template's. */
  static join(parts: readonly (TracedText | string)[], separator: TracedText | string = ''): TracedText {
    let [text, authors] = ['', ''];
    const append = (part: TracedText | string): void => {
      text += typeof part === 'string' ? part : part.text;
      authors += typeof part === 'string' ? AUTHOR.template.repeat(part.length) : part.authors;
    };
    for (const [index, part] of parts.entries()) {
      if (index > 0) append(separator);
      append(part);
    }
    return new TracedText(text, authors);
  }

  slice(start: number, end?: number): TracedText {
    return new TracedText(this.text.slice(start, end), this.authors.slice(start, end));
  }

  sliceByCodePoints(start = 0, end?: number): TracedText {
    const characters = [...this.text];
    allocate(characters.length, CODE_POINTS_PER_STEP);
    const offset = (index?: number) => characters.slice(0, index).join('').length;
    return this.slice(offset(start), offset(end));
  }

  /** The longest stretches that each have one author. */
  runs(): { text: string; author: Author }[] {
    return Array.from(this.authors.matchAll(RUN_OF_ONE_AUTHOR), ({ 0: run, index }) => ({
      text: this.text.slice(index, index + run.length),
      author: run[0] as Author,
    }));
  }

  /** Rewrites the text, as for case or escaping. What comes of a character keeps its author. */
  map(rewrite: (text: string) => string): TracedText {
    return TracedText.join(this.runs().map(({ text, author }) => TracedText.of(rewrite(text), author)));
  }

  /** Replaces the first `count` matches of a global pattern. */
  replace(
    pattern: RegExp,
    replacement: (match: TracedText, groups: RegExpExecArray) => TracedText | string,
    count = Infinity,
  ): TracedText {
    const parts: (TracedText | string)[] = [];
    let at = 0;
    for (const found of this.text.matchAll(pattern)) {
      if (count-- <= 0) break;
      const end = found.index + found[0].length;
      spend();
      parts.push(this.slice(at, found.index), replacement(this.slice(found.index, end), found));
      at = end;
    }
    return TracedText.join([...parts, this.slice(at)]);
  }

  /** By code point, as Python counts. */
  characters(): TracedText[] {
    allocate(this.text.length, SLICES_PER_STEP);
    let at = 0;
    return Array.from(this.text, ({ length }) => {
      at += length;
      return this.slice(at - length, at);
    });
  }
}
