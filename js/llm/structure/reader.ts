// Sorts an answer's text, as it comes, into thinking, plain text and calls.
import { safeLength } from '../text/stop.js';
import type { ToolCall } from '../types.js';
import type { Reply } from './reply.js';

export interface Pieces {
  text: string;
  reasoning: string;
}

/** A step of reading, which yields when it needs more text. */
type Reading<T = void> = Generator<void, T>;

export class Reader {
  /** Text whose kind is not known yet; in the end, that of the calls. */
  #held = '';
  #isLast = false;
  #pieces: Pieces = { text: '', reasoning: '' };
  readonly #reading: Reading;

  constructor(private readonly reply: Reply) {
    this.#reading = this.#read();
  }

  /** Takes the next text and gives what may be shown. After the `last`, only calls are held back. */
  push(next: string, last = false): Pieces {
    [this.#held, this.#isLast, this.#pieces] = [this.#held + next, last, { text: '', reasoning: '' }];
    this.#reading.next();
    return this.#pieces;
  }

  get calls(): ToolCall[] {
    return this.reply.calls?.read(this.#held) ?? [];
  }

  *#read(): Reading {
    const { thinking, format, calls } = this.reply;
    if (thinking?.state === 'open' || (thinking?.state === 'optional' && (yield* this.#starts(thinking.open)))) {
      const { open, close, gap, isSplit } = thinking;
      const markers = isSplit ? undefined : 'text';
      yield* this.#pass(open, markers);
      yield* this.#pass('\n', markers);
      yield* this.#until([`\n${close}`, close], markers ?? 'reasoning');
      for (const marker of ['\n', close, ...gap]) yield* this.#pass(marker, markers);
    }
    const triggers = calls?.isAllowed ? [calls.syntax.trigger] : [];
    if (calls?.isRequired || (yield* this.#starts(...triggers))) return;
    yield* this.#pass(thinking?.lead ?? '');
    yield* this.#until(format || calls?.syntax.next === undefined ? [] : triggers, 'text');
  }

  *#starts(...markers: string[]): Reading<boolean> {
    while (!markers.some((marker) => this.#held.startsWith(marker))) {
      if (this.#isLast || !markers.some((marker) => marker.startsWith(this.#held))) return false;
      yield;
    }
    return true;
  }

  /** Moves past a marker, if it comes next. */
  *#pass(marker: string, kind?: keyof Pieces): Reading {
    if (yield* this.#starts(marker)) this.#move(marker.length, kind);
  }

  *#until(markers: string[], kind: keyof Pieces): Reading {
    for (;;) {
      const { length, isFound } = safeLength(this.#held, markers, this.#isLast);
      this.#move(length, kind);
      if (isFound) return;
      yield;
    }
  }

  #move(length: number, kind: keyof Pieces | undefined): void {
    if (kind) this.#pieces[kind] += this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
  }
}
