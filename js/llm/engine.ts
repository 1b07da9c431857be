// The half of a model that owns the files and the GPU. It deals in token ids, and may live in a worker.
import { contextOf } from '../context.js';
import { WeftError } from '../errors.js';
import { unsupported } from '../files/file.js';
import { type Access, type Folder, openFolder } from '../files/folder.js';
import type { Location } from '../files/source.js';
import { abortable } from '../files/tasks.js';
import type { Progress } from '../files/types.js';
import { uploadTensors } from '../files/upload.js';
import { createRuntime, type Runtime } from '../runtime.js';
import { ModelWeights, TextEncoderModel, TextGenerator } from '../wasm/weft.js';
import type { Config } from './config/config.js';
import { Decoder, type Sampling } from './decoder.js';
import { type Description, describeModel } from './describe.js';
import { embedBatch } from './embedding.js';
import type { TextSource } from './text/source.js';
import type { MemoryOptions, ModelInfo } from './types.js';
import { warmUp } from './warm-up.js';

/** All of it can be sent between threads. The caller makes one call at a time, except that it may always `close`. */
export interface Engine {
  /** Reads the headers and the small files. */
  open(location: Location, access: Access, options: MemoryOptions): Promise<{ info: ModelInfo; text: TextSource }>;
  /** Streams the weights to the GPU. */
  load(): Promise<void>;
  /** Starts on a prompt, and gives how many of its tokens were cached. Call `prefill` until it gives false. */
  setPrompt(prompt: number[]): Promise<number>;
  prefill(): Promise<boolean>;
  logits(): Promise<Float32Array>;
  /** Starts to generate. Call `next` until enough tokens have come. */
  begin(sampling: Sampling, maxTokens: number): Promise<void>;
  next(): Promise<number[]>;
  embed(texts: number[][]): Promise<Float32Array[]>;
  /** Frees everything, and stops a load. `failure` tells how a load failed, which bears on what the cache keeps. */
  close(failure?: { badFile: boolean }): Promise<void>;
}

interface Opened {
  runtime: Runtime;
  description: Description;
  options: MemoryOptions;
}

export class LocalEngine implements Engine {
  readonly #closing = new AbortController();
  /** Undoes what has been set up, in the reverse order. */
  readonly #cleanUps: (() => void)[] = [];
  #folder: Folder | undefined;
  /** Held only from `open` to `load`, since the headers contain the whole vocabulary. */
  #opened: Opened | undefined;
  #loading: Promise<void> | undefined;
  #decoder: Decoder | undefined;
  #encoder: { model: TextEncoderModel; config: Config } | undefined;

  constructor(
    private readonly givenRuntime: Runtime | undefined,
    private readonly onProgress: ((progress: Progress) => void) | undefined,
  ) {}

  /** Takes ownership of something that a load has made, which may have been closed meanwhile. */
  #own(cleanUp: () => void): void {
    if (this.#closing.signal.aborted) cleanUp();
    this.#closing.signal.throwIfAborted();
    this.#cleanUps.unshift(cleanUp);
  }

  async #runtime(): Promise<Runtime> {
    if (this.givenRuntime) return this.givenRuntime;
    const runtime = await createRuntime();
    this.#own(() => runtime.dispose());
    return runtime;
  }

  async open(location: Location, access: Access, options: MemoryOptions): ReturnType<Engine['open']> {
    this.#folder = await openFolder(location, access, this.#closing.signal);
    const reading = describeModel(this.#folder, options).then(async (description) => ({
      description,
      text: await description.readText(),
    }));
    const [runtime, { description, text }] = await Promise.all([this.#runtime(), reading]);
    this.#opened = { runtime, description, options };
    return { info: description.info, text };
  }

  load(): Promise<void> {
    this.#loading = this.#load(this.#opened as Opened);
    this.#opened = undefined;
    return this.#loading;
  }

  async #load({ runtime, description, options }: Opened): Promise<void> {
    const { config, files, plan, ropeTensor } = description;
    const { signal } = this.#closing;
    const { session } = contextOf(runtime, 'loadModel: runtime');
    const kvType = options.kvType ?? 'f16';
    const weights = new ModelWeights();
    const warming = warmUp(runtime, description, kvType, signal);
    try {
      await uploadTensors(runtime, files, {
        wants: ({ name }) => plan.placements.has(name),
        take(tensor, upload) {
          const { name = '', dtype = '', expert } = plan.placements.get(tensor.name) ?? {};
          weights.add(upload, name, dtype, expert, config.experts?.count ?? 0);
        },
        onProgress: this.onProgress,
        signal,
      });
      const [factors] = await Promise.all([ropeTensor ? weights.read(ropeTensor) : undefined, weights.ready(session)]);
      signal.throwIfAborted();
      await this.#build(runtime, withRopeFactors(config, factors), weights, kvType);
      const pipelines = await abortable(warming, signal);
      this.#own(() => pipelines.splice(0));
    } finally {
      weights.free();
    }
  }

  async #build(runtime: Runtime, config: Config, weights: ModelWeights, kvType: string): Promise<void> {
    const { session } = contextOf(runtime, 'loadModel: runtime');
    if (config.pooling) {
      const encoder = new TextEncoderModel(config, weights);
      this.#own(() => encoder.free());
      this.#encoder = { model: encoder, config };
    } else {
      const generator = new TextGenerator(session, config, weights, kvType);
      this.#own(() => generator.free());
      this.#decoder = new Decoder(generator, this.#closing.signal);
      await generator.ready(session);
    }
  }

  async #decode<T>(work: (decoder: Decoder) => T | Promise<T>): Promise<T> {
    this.#closing.signal.throwIfAborted();
    if (!this.#decoder) throw unsupported('this model is an encoder: it has embed, but generates no text');
    try {
      return await work(this.#decoder);
    } catch (error) {
      this.#decoder.forget();
      throw error;
    }
  }

  setPrompt(prompt: number[]): Promise<number> {
    return this.#decode((decoder) => decoder.setPrompt(prompt));
  }

  prefill(): Promise<boolean> {
    return this.#decode((decoder) => decoder.prefill());
  }

  logits(): Promise<Float32Array> {
    return this.#decode((decoder) => decoder.logits());
  }

  begin(sampling: Sampling, maxTokens: number): Promise<void> {
    return this.#decode((decoder) => decoder.begin(sampling, maxTokens));
  }

  next(): Promise<number[]> {
    return this.#decode((decoder) => decoder.next());
  }

  async embed(texts: number[][]): Promise<Float32Array[]> {
    this.#closing.signal.throwIfAborted();
    if (!this.#encoder) throw unsupported('embed needs an encoder such as BERT, and this model generates text');
    return embedBatch(this.#encoder.model, this.#encoder.config, texts, this.#closing.signal);
  }

  async close(failure?: { badFile: boolean }): Promise<void> {
    this.#closing.abort(disposedError());
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    await this.#loading?.catch(() => {});
    if (failure) await this.#folder?.tidyUp({ ...failure, reachedWeights: this.#loading !== undefined });
  }
}

export function disposedError(): WeftError {
  return new WeftError('disposed', 'the model was disposed');
}

/** Adds the divisors that a GGUF file keeps in a tensor. */
function withRopeFactors(config: Config, stored: Float32Array | undefined): Config {
  if (!stored) return config;
  if (!stored.every((factor) => factor > 0 && factor < Infinity)) {
    throw new WeftError('bad-file', "the model's RoPE factors are not all positive numbers");
  }
  const factors = Array.from(stored, (factor, pair) => factor * (config.rope.factors?.[pair] ?? 1));
  return { ...config, rope: { ...config.rope, factors } };
}
