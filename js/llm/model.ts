import { arrayOf, boolean, checkOptions, integer, invalid, mismatch, refuseSurplus, signal, string } from '../check.js';
import { disposeSymbol } from '../context.js';
import { WeftError } from '../errors.js';
import { badFile } from '../files/file.js';
import { abortable, breathe, follow } from '../files/tasks.js';
import { afterPrompt, answer, stream } from './answer.js';
import type { Claim } from './decoder.js';
import { batches, type EmbeddingRules, unit, withPrompt } from './embedding.js';
import { disposedError, type Engine } from './engine.js';
import { checkSettings, type Settings, samplingOf } from './options.js';
import { Structure } from './structure/structure.js';
import { Chat } from './text/chat.js';
import type { TextTools } from './text/tokenizer.js';
import type { Turns } from './turns.js';
import type {
  ChatMessage,
  Chunk,
  EmbedOptions,
  GenerateOptions,
  LoadedModelInfo,
  TokenIds,
  TokenizeOptions,
} from './types.js';

/** Frees the models that were dropped without `dispose`. */
const collected = /* @__PURE__ */ new FinalizationRegistry<AbortController>((life) => life.abort());

/** A loaded model. Calls that compute run in the order in which they start, `parallel` at a time. */
export class Model implements Disposable {
  readonly info: LoadedModelInfo;
  readonly #engine: Engine;
  readonly #text: TextTools;
  readonly #chat: Chat;
  readonly #structure: Structure;
  readonly #embedding: EmbeddingRules | undefined;
  /** Aborted, with the error that calls then get, when the model or its runtime is disposed. */
  readonly #life: AbortController;
  readonly #turns: Turns;

  /** @internal */
  constructor(
    info: LoadedModelInfo,
    engine: Engine,
    text: TextTools,
    life: AbortController,
    turns: Turns,
    embedding?: EmbeddingRules,
  ) {
    this.info = Object.freeze(info);
    this.#engine = engine;
    this.#text = text;
    this.#chat = new Chat(text);
    this.#structure = new Structure(text, info.vocabSize);
    this.#life = life;
    this.#turns = turns;
    this.#embedding = embedding;
    collected.register(this, life);
  }

  /** The token ids of a text. */
  tokenize(text: string, options?: TokenizeOptions): number[];
  tokenize(text: string, options?: TokenizeOptions, ...surplus: unknown[]): number[] {
    refuseSurplus('tokenize', surplus);
    this.#life.signal.throwIfAborted();
    const checked = checkOptions('tokenize', options, { addSpecial: boolean, parseSpecial: boolean });
    const ids = this.#text.tokenizer.encode(string(text, 'tokenize: text'), checked.parseSpecial ?? true);
    return (checked.addSpecial ?? true) ? this.#text.tokenizer.addSpecialTokens(ids) : ids;
  }

  /** The text of token ids, special ones included. Bytes that are not UTF-8 become U+FFFD. */
  detokenize(ids: TokenIds): string;
  detokenize(ids: TokenIds, ...surplus: unknown[]): string {
    refuseSurplusUnlessMapped('detokenize', ids, surplus);
    this.#life.signal.throwIfAborted();
    const { tokenizer } = this.#text;
    return tokenizer.decode(checkIds(ids, 'detokenize: ids', Math.max(this.info.vocabSize, tokenizer.size)));
  }

  /** The bytes of one token, which may be part of a character. */
  tokenBytes(id: number): Uint8Array;
  tokenBytes(id: number, ...surplus: unknown[]): Uint8Array {
    refuseSurplusUnlessMapped('tokenBytes', id, surplus);
    this.#life.signal.throwIfAborted();
    const { tokenizer } = this.#text;
    return tokenizer.bytes(integer(0, Math.max(this.info.vocabSize, tokenizer.size) - 1)(id, 'tokenBytes: id'));
  }

  /** The prompt for a chat, ready for the assistant's turn. */
  applyChatTemplate(messages: readonly ChatMessage[], templateArgs?: Record<string, unknown>): string;
  applyChatTemplate(
    messages: readonly ChatMessage[],
    templateArgs?: Record<string, unknown>,
    ...surplus: unknown[]
  ): string {
    refuseSurplus('applyChatTemplate', surplus);
    this.#life.signal.throwIfAborted();
    return this.#chat.text('applyChatTemplate', messages, templateArgs);
  }

  /** The logits of the token after `ids`. */
  logits(ids: TokenIds): Promise<Float32Array>;
  async logits(ids: TokenIds, ...surplus: unknown[]): Promise<Float32Array> {
    refuseSurplusUnlessMapped('logits', ids, surplus);
    const prompt = this.#checkPrompt('logits', checkIds(ids, 'logits: ids', this.info.vocabSize));
    const { signal } = this.#life;
    const logits = ({ sequence }: Claim) => this.#engine.logits(sequence);
    return this.#inTurn(signal, () => afterPrompt(this.#engine, prompt, signal, logits));
  }

  /** Continues a text, which gets one BOS if the model expects it. Nothing happens until the first chunk is asked for. */
  generate(prompt: string | TokenIds, options?: GenerateOptions): AsyncGenerator<Chunk, void>;
  async *generate(
    prompt: string | TokenIds,
    options?: GenerateOptions,
    ...surplus: unknown[]
  ): AsyncGenerator<Chunk, void> {
    refuseSurplus('generate', surplus);
    const settings = checkSettings('generate', options);
    this.#life.signal.throwIfAborted();
    const ids =
      typeof prompt === 'string'
        ? this.#text.tokenizer.encodePrompt(prompt)
        : checkIds(prompt, 'generate: prompt', this.info.vocabSize);
    yield* this.#answer('generate', ids, settings);
  }

  /** Answers a chat. The text of a control token inside a message stays text. */
  chat(messages: readonly ChatMessage[], options?: GenerateOptions): AsyncGenerator<Chunk, void>;
  async *chat(
    messages: readonly ChatMessage[],
    options?: GenerateOptions,
    ...surplus: unknown[]
  ): AsyncGenerator<Chunk, void> {
    refuseSurplus('chat', surplus);
    this.#life.signal.throwIfAborted();
    const settings = checkSettings('chat', options);
    yield* this.#answer('chat', this.#chat.ids('chat', messages, settings.templateArgs, settings.tools), settings);
  }

  /** One vector of length 1 for each text. */
  embed(texts: readonly string[], options?: EmbedOptions): Promise<Float32Array[]>;
  async embed(texts: readonly string[], options?: EmbedOptions, ...surplus: unknown[]): Promise<Float32Array[]> {
    refuseSurplus('embed', surplus);
    const checks = { truncate: boolean, dimensions: integer(1, this.info.embeddingSize), signal };
    const { truncate, dimensions, signal: given } = checkOptions('embed', options, checks);
    const checked = arrayOf(string)(texts, 'embed: texts');
    const { tokenizer } = this.#text;
    const rules = this.#embedding;
    const encode = (text: string, most: number) =>
      tokenizer.addSpecialTokens(tokenizer.encode(withPrompt(text, rules), true), most);
    // All that the prompt alone gives, but for the token that ends every text.
    const skipped = rules?.skipsPrompt && rules.prompt ? encode('', Infinity).length - 1 : 0;
    const control = follow(given, this.#life.signal);
    const embedding = this.#inTurn(control.signal, async () => {
      const all: number[][] = [];
      for (const [index, text] of checked.entries()) {
        const ids = encode(text, truncate ? this.info.contextLength : Infinity);
        all.push(this.#checkPrompt(`embed: texts[${index}]`, ids, 'set truncate'));
        await breathe();
      }
      const vectors: Float32Array[] = new Array(all.length);
      for (const batch of batches(all)) {
        control.signal.throwIfAborted();
        const results = await this.#engine.embed(
          batch.map((index) => all[index]),
          skipped,
        );
        for (const [row, index] of batch.entries()) vectors[index] = unit(results[row].subarray(0, dimensions));
      }
      return vectors;
    });
    return embedding.finally(control.release);
  }

  /** Frees the model's memory. Pending calls reject with `disposed`. It is safe to call twice. */
  dispose(): void {
    this.#life.abort(disposedError());
  }

  declare [Symbol.dispose]: () => void;

  #checkPrompt(what: string, ids: number[], remedy = 'shorten it'): number[] {
    this.#life.signal.throwIfAborted();
    const { contextLength, maxContextLength, vocabSize } = this.info;
    if (ids.length === 0) throw invalid(`${what}: the prompt has no tokens`);
    if (ids.length > contextLength) {
      const larger =
        contextLength < maxContextLength ? `, or load with a contextLength of up to ${maxContextLength}` : '';
      throw new WeftError(
        'context-full',
        `${what}: ${ids.length} tokens do not fit the context of ${contextLength}; ${remedy}${larger}`,
      );
    }
    const stray = ids.find((id) => id >= vocabSize);
    if (stray !== undefined)
      throw badFile(`${what}: the tokenizer gave id ${stray}, but the model has ${vocabSize} tokens`);
    return ids;
  }

  /** Runs `work` once earlier calls have made room. An abort rejects at once, while the work winds down in its turn. */
  #inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const running = this.#turns.take(async () => {
      signal.throwIfAborted();
      return work();
    });
    return abortable(running, signal);
  }

  async *#answer(call: 'generate' | 'chat', given: number[], settings: Settings): AsyncGenerator<Chunk, void> {
    const { tokenizer, endIds } = this.#text;
    settings.signal?.throwIfAborted();
    const { reply, closing } = this.#structure.reply(given, settings);
    const prompt = this.#checkPrompt(call, given.concat(closing));
    const request = {
      prompt,
      sampling: samplingOf(call, settings, this.info.vocabSize),
      maxTokens: settings.maxTokens ?? Infinity,
      room: this.info.contextLength - prompt.length,
      stops: settings.stop ?? [],
      reply,
      splitsReasoning: settings.splitReasoning ?? false,
      ends: (token: number) => endIds.has(token),
      // A format has decided whether a space comes first.
      decode: tokenizer.decoder(call === 'chat' && !reply.format),
    };
    const control = follow(settings.signal, this.#life.signal);
    const { signal } = control;
    // A grammar is compiled while the call waits for its turn, and a bad one is refused without waiting.
    const guiding = this.#structure.guide(call, reply);
    guiding.catch((error: unknown) => control.abort(error));
    try {
      yield* stream(control, (emit) =>
        this.#inTurn(signal, async () => answer(this.#engine, { ...request, guide: await guiding }, signal, emit)),
      );
    } finally {
      control.release();
      guiding.then((guide) => guide?.free()).catch(() => {});
    }
  }
}

Object.defineProperty(Model.prototype, disposeSymbol, { value: Model.prototype.dispose });

/** A method of one argument may be the callback of `map`, which also passes the index and the array. */
function refuseSurplusUnlessMapped(call: string, item: unknown, surplus: unknown[]): void {
  const [index, array] = surplus;
  if (!(Array.isArray(array) && typeof index === 'number' && array[index] === item)) refuseSurplus(call, surplus);
}

function checkIds(ids: unknown, what: string, vocabSize: number): number[] {
  const isList = Array.isArray(ids) || (ArrayBuffer.isView(ids) && !(ids instanceof DataView));
  if (!isList) throw mismatch(what, 'an array of token ids', ids);
  // Unlike iteration, this reads a detached buffer as empty.
  const list = ids as ArrayLike<unknown>;
  const id = integer(0, vocabSize - 1);
  return Array.from({ length: list.length }, (_, index) => id(list[index], `${what}[${index}]`));
}
