// A model's text alone: its tokens and its chat template.
import { boolean, checkOptions, integer, mismatch, refuseSurplus, string } from '../check.js';
import { Chat } from './text/chat.js';
import type { TextTools } from './text/tokenizer.js';
import type { ChatMessage, TokenIds, TokenizeOptions } from './types.js';

export class Tokenizer {
  readonly #text: TextTools;
  /** A model's table may be longer than its vocabulary. */
  readonly #size: number;
  readonly #life: AbortSignal | undefined;
  /** @internal */
  protected readonly chats: Chat;

  /** @internal */
  constructor(text: TextTools, vocabSize = 0, life?: AbortSignal) {
    this.#text = text;
    this.#size = Math.max(vocabSize, text.tokenizer.size);
    this.#life = life;
    this.chats = new Chat(text);
  }

  /** The token ids of a text. */
  tokenize(text: string, options?: TokenizeOptions): number[];
  tokenize(text: string, options?: TokenizeOptions, ...surplus: unknown[]): number[] {
    refuseSurplus('tokenize', surplus);
    this.#life?.throwIfAborted();
    const checked = checkOptions('tokenize', options, { addSpecial: boolean, parseSpecial: boolean });
    const ids = this.#text.tokenizer.encode(string(text, 'tokenize: text'), checked.parseSpecial ?? true);
    return (checked.addSpecial ?? true) ? this.#text.tokenizer.addSpecialTokens(ids) : ids;
  }

  /** Two texts as a cross-encoder takes them. `typeIds` tell which of them each token belongs to. */
  tokenizePair(first: string, second: string): { ids: number[]; typeIds: number[] };
  tokenizePair(first: string, second: string, ...surplus: unknown[]): { ids: number[]; typeIds: number[] } {
    refuseSurplus('tokenizePair', surplus);
    this.#life?.throwIfAborted();
    return this.#text.tokenizer.encodePair(
      string(first, 'tokenizePair: first'),
      string(second, 'tokenizePair: second'),
    );
  }

  /** The text of token ids, special ones included. Bytes that are not UTF-8 become U+FFFD. */
  detokenize(ids: TokenIds): string;
  detokenize(ids: TokenIds, ...surplus: unknown[]): string {
    refuseSurplusUnlessMapped('detokenize', ids, surplus);
    this.#life?.throwIfAborted();
    return this.#text.tokenizer.decode(checkIds(ids, 'detokenize: ids', this.#size));
  }

  /** The bytes of one token, which may be part of a character. */
  tokenBytes(id: number): Uint8Array;
  tokenBytes(id: number, ...surplus: unknown[]): Uint8Array {
    refuseSurplusUnlessMapped('tokenBytes', id, surplus);
    this.#life?.throwIfAborted();
    return this.#text.tokenizer.bytes(integer(0, this.#size - 1)(id, 'tokenBytes: id'));
  }

  /** The prompt for a chat, ready for the assistant's turn. */
  applyChatTemplate(messages: readonly ChatMessage[], templateArgs?: Record<string, unknown>): string;
  applyChatTemplate(
    messages: readonly ChatMessage[],
    templateArgs?: Record<string, unknown>,
    ...surplus: unknown[]
  ): string {
    refuseSurplus('applyChatTemplate', surplus);
    this.#life?.throwIfAborted();
    return this.chats.text('applyChatTemplate', messages, templateArgs);
  }
}

/** A method of one argument may be the callback of `map`, which also passes the index and the array. @internal */
export function refuseSurplusUnlessMapped(call: string, item: unknown, surplus: unknown[]): void {
  const [index, array] = surplus;
  if (!(Array.isArray(array) && typeof index === 'number' && array[index] === item)) refuseSurplus(call, surplus);
}

/** @internal */
export function checkIds(ids: unknown, what: string, vocabSize: number): number[] {
  const isList = Array.isArray(ids) || (ArrayBuffer.isView(ids) && !(ids instanceof DataView));
  if (!isList) throw mismatch(what, 'an array of token ids', ids);
  // Unlike iteration, this reads a detached buffer as empty.
  const list = ids as ArrayLike<unknown>;
  const id = integer(0, vocabSize - 1);
  return Array.from({ length: list.length }, (_, index) => id(list[index], `${what}[${index}]`));
}
