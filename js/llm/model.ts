import { refuseSurplus } from '../check.js';
import { disposeSymbol } from '../context.js';
import { abortable, follow } from '../files/tasks.js';
import { afterPrompt, answer, stream } from './answer.js';
import type { Claim } from './decoder.js';
import type { Loaded } from './loaded.js';
import { checkSettings, type Settings, samplingOf } from './options.js';
import { type Picture, Pictures } from './pictures.js';
import { classify, embed, rerank } from './search.js';
import { Structure } from './structure/structure.js';
import { pictureSources } from './text/conversation.js';
import { checkIds, refuseSurplusUnlessMapped, Tokenizer } from './tokenizer.js';
import type {
  ChatMessage,
  Chunk,
  EmbedOptions,
  GenerateOptions,
  LabelScore,
  LoadedModelInfo,
  ScoreOptions,
  TokenIds,
} from './types.js';

/** A loaded model. Calls that compute run in the order in which they start, `parallel` at a time. */
export class Model extends Tokenizer implements Disposable {
  readonly info: LoadedModelInfo;
  readonly #loaded: Loaded;
  readonly #structure: Structure;
  readonly #pictures: Pictures;

  /** @internal */
  constructor(loaded: Loaded) {
    super(loaded.text, loaded.info.vocabSize, loaded.life.signal);
    this.info = loaded.info;
    this.#loaded = loaded;
    this.#structure = new Structure(loaded.text, loaded.info.vocabSize);
    this.#pictures = new Pictures(loaded);
  }

  /** The logits of the token after `ids`. */
  logits(ids: TokenIds): Promise<Float32Array>;
  async logits(ids: TokenIds, ...surplus: unknown[]): Promise<Float32Array> {
    refuseSurplusUnlessMapped('logits', ids, surplus);
    const prompt = this.#loaded.checkPrompt('logits', checkIds(ids, 'logits: ids', this.info.vocabSize));
    const { engine, life } = this.#loaded;
    const logits = ({ sequence }: Claim) => engine.logits(sequence);
    return this.#loaded.inTurn(life.signal, () => afterPrompt(engine, { prompt }, life.signal, logits));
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
    this.#loaded.life.signal.throwIfAborted();
    const ids =
      typeof prompt === 'string'
        ? this.#loaded.text.tokenizer.encodePrompt(prompt)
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
    const { life, abilities } = this.#loaded;
    life.signal.throwIfAborted();
    const [settings, sources] = [checkSettings('chat', options), pictureSources(messages, 'chat: messages')];
    const control = follow(settings.signal, life.signal);
    const reading = sources.length > 0 && abortable(this.#pictures.read(sources, control.signal), control.signal);
    const pictures = reading ? await reading.finally(control.release) : [];
    control.release();
    const shown = reading
      ? { marker: abilities.vision?.marker ?? '', texts: pictures.map(({ text }) => text) }
      : undefined;
    yield* this.#answer(
      'chat',
      this.chats.ids('chat', messages, settings.templateArgs, settings.tools, shown),
      settings,
      pictures,
    );
  }

  /** One vector of length 1 for each text. */
  embed(texts: readonly string[], options?: EmbedOptions): Promise<Float32Array[]>;
  async embed(texts: readonly string[], options?: EmbedOptions, ...surplus: unknown[]): Promise<Float32Array[]> {
    refuseSurplus('embed', surplus);
    return embed(this.#loaded, texts, options);
  }

  /** A cross-encoder's raw score for each document, in their order. */
  rerank(query: string, documents: readonly string[], options?: ScoreOptions): Promise<number[]>;
  async rerank(
    query: string,
    documents: readonly string[],
    options?: ScoreOptions,
    ...surplus: unknown[]
  ): Promise<number[]> {
    refuseSurplus('rerank', surplus);
    return rerank(this.#loaded, query, documents, options);
  }

  /** For each text or pair of texts, all labels with their probabilities, the likeliest first. */
  classify(texts: readonly (string | readonly [string, string])[], options?: ScoreOptions): Promise<LabelScore[][]>;
  async classify(texts: readonly unknown[], options?: ScoreOptions, ...surplus: unknown[]): Promise<LabelScore[][]> {
    refuseSurplus('classify', surplus);
    return classify(this.#loaded, texts, options);
  }

  /** Frees the model's memory. Pending calls reject with `disposed`. It is safe to call twice. */
  dispose(): void {
    this.#loaded.dispose();
  }

  declare [Symbol.dispose]: () => void;

  async *#answer(
    call: 'generate' | 'chat',
    given: number[],
    settings: Settings,
    pictures: Picture[] = [],
  ): AsyncGenerator<Chunk, void> {
    const { engine, life, text } = this.#loaded;
    settings.signal?.throwIfAborted();
    const { reply, closing } = this.#structure.reply(given, settings);
    const prompt = this.#pictures.place(this.#loaded.checkPrompt(call, given.concat(closing)), pictures);
    const request = {
      prompt,
      pictures,
      sampling: samplingOf(call, settings, this.info.vocabSize),
      maxTokens: settings.maxTokens ?? Infinity,
      room: this.info.contextLength - prompt.length,
      stops: settings.stop ?? [],
      reply,
      splitsReasoning: settings.splitReasoning ?? false,
      ends: (token: number) => text.endIds.has(token),
      // A format has decided whether a space comes first.
      decode: text.tokenizer.decoder(call === 'chat' && !reply.format),
    };
    const control = follow(settings.signal, life.signal);
    const { signal } = control;
    // A grammar is compiled while the call waits for its turn, and a bad one is refused without waiting.
    const guiding = this.#structure.guide(call, reply);
    guiding.catch((error: unknown) => control.abort(error));
    try {
      yield* stream(control, (emit) =>
        this.#loaded.inTurn(signal, async () => answer(engine, { ...request, guide: await guiding }, signal, emit)),
      );
    } finally {
      control.release();
      guiding.then((guide) => guide?.free()).catch(() => {});
    }
  }
}

Object.defineProperty(Model.prototype, disposeSymbol, { value: Model.prototype.dispose });
