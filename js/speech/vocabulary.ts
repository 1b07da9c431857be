// The tokens with which Whisper is steered, and with which it tells the time.
import { describe, invalid } from '../check.js';
import { badFile } from '../files/file.js';
import type { Loaded } from '../llm/loaded.js';

/** The English models lack the last language's token, and know no task. */
const MULTILINGUAL_SIZE = 51_865;

export class Vocabulary {
  readonly end: number;
  readonly start: number;
  readonly previous: number;
  readonly noSpeech: number;
  readonly firstTimestamp: number;
  readonly #tasks: { translate: number; transcribe: number };
  /** By code. Empty for a model of English alone. */
  readonly languages = new Map<string, number>();

  constructor({ text, info }: Loaded) {
    const id = (name: string): number => {
      const ids = text.tokenizer.encode(`<|${name}|>`, true);
      if (ids.length !== 1) throw badFile(`the tokenizer lacks Whisper's token <|${name}|>`);
      return ids[0];
    };
    [this.end, this.start, this.previous] = ['endoftext', 'startoftranscript', 'startofprev'].map(id);
    [this.noSpeech, this.firstTimestamp] = [id('notimestamps') - 1, id('notimestamps') + 1];
    this.#tasks = { translate: id('translate'), transcribe: id('transcribe') };
    for (let token = this.start + 1; token < this.#tasks.translate && info.vocabSize >= MULTILINGUAL_SIZE; token++)
      this.languages.set(text.tokenizer.decode([token]).slice(2, -2), token);
  }

  /** The code of a tag such as `pt-BR`. */
  checkLanguage(tag: string): string {
    const [code] = tag.toLowerCase().split(/[-_]/);
    if (code === 'en' || this.languages.has(code)) return code;
    throw invalid(
      `transcribe: language is ${describe(tag)}, and this model knows ${[...this.languages.keys()].join(', ') || 'en'}`,
    );
  }

  /** `logits` are those after the start. */
  likeliestLanguage(logits: Float32Array): string {
    return [...this.languages].sort(([, a], [, b]) => logits[b] - logits[a])[0]?.[0] ?? 'en';
  }

  opening(language: string, task: 'transcribe' | 'translate'): number[] {
    const token = this.languages.get(language);
    return token === undefined ? [this.start] : [this.start, token, this.#tasks[task]];
  }
}
