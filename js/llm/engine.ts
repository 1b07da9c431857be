// The half of a model that owns the files and the runtime. It deals in token ids, and may live in a worker.
import { contextOf } from '../context.js';
import { WeftError } from '../errors.js';
import { unsupported } from '../files/file.js';
import { type Access, type Folder, openFolder } from '../files/folder.js';
import type { Location } from '../files/source.js';
import { abortable, follow, nextTask } from '../files/tasks.js';
import type { Progress } from '../files/types.js';
import { uploadTensors } from '../files/upload.js';
import type { BackendOptions } from '../open.js';
import { Pipelines } from '../pipelines.js';
import { createRuntime, type Runtime } from '../runtime.js';
import { type LoadedModel, TextEmbedder, TextGenerator } from '../wasm/weft.js';
import { type Claim, Decoder, type Drawn, type Sampling, type Steering } from './decoder.js';
import { type Abilities, type Description, describeModel } from './describe.js';
import { Encoder } from './encoder.js';
import { Plans } from './plans.js';
import { Senses } from './senses.js';
import type { Encoded } from './text/pairs.js';
import type { TextSource } from './text/source.js';
import type { LoadedModelInfo, MemoryOptions, ModelInfo, Pixels } from './types.js';
import { warmUp } from './warm-up.js';

/** What is known of a model before its weights arrive. */
export interface Opening {
  info: LoadedModelInfo;
  text: TextSource;
  abilities: Abilities;
}

/** All of it can be sent between threads. The caller makes one call at a time for each sequence, except that it may always `close`. */
export interface Engine {
  /** Reads the headers and the small files. */
  open(location: Location, access: Access, options: MemoryOptions, backend: BackendOptions): Promise<Opening>;
  /** Streams the weights to the runtime. */
  load(): Promise<void>;
  /** Starts on a prompt in a free sequence. Call `prefill` until it gives false, and `release` in the end. */
  claim(prompt: number[]): Promise<Claim>;
  /** Starts on another prompt in a sequence that is held. */
  restart(sequence: number, prompt: number[], answered: number): Promise<void>;
  release(sequence: number): Promise<void>;
  prefill(sequence: number): Promise<boolean>;
  logits(sequence: number): Promise<Float32Array>;
  /** Starts to generate. Call `next` until enough tokens have come. */
  begin(sequence: number, sampling: Sampling, maxTokens: number, steering?: Steering): Promise<void>;
  next(sequence: number): Promise<Drawn[]>;
  /** See `Encoder.run`. */
  embed(texts: Encoded[], length: number, skipped: number): Promise<Float32Array>;
  /** What takes the place of the marker of a picture of this size. */
  layOut(height: number, width: number): Promise<string>;
  /** Each picture of a prompt that its sequence has not seen is shown before `prefill`. Call `look` until it gives false. */
  hasSeen(sequence: number, id: number): Promise<boolean>;
  show(sequence: number, id: number, pixels: Pixels): Promise<void>;
  look(sequence: number): Promise<boolean>;
  /** Gives Whisper a window, as `src/models/whisper/mel.rs` describes it. The result is the next one's `loudest`. */
  hear(samples: Float32Array, end: number, loudest: number): Promise<number>;
  /** Frees everything, and stops a load. `failure` tells how a load failed, which bears on what the cache keeps. */
  close(failure?: { badFile: boolean }): Promise<void>;
}

interface Generating {
  decoder: Decoder;
  senses: Senses;
}

interface Opened {
  runtime: Runtime;
  description: Description;
  parallel: number;
}

/** A GPU does not tell how much memory it has. The CPU does, so a download that could only fail is spared. */
function checkFits({ gpuBytes, contextLength }: ModelInfo, runtime: Runtime): void {
  if (runtime.info.backend !== 'cpu') return;
  const free = runtime.info.limits.maxBufferSize - runtime.stats().liveBytes;
  if (gpuBytes <= free) return;
  const [needed, left] = [gpuBytes, free].map((bytes) => `${Math.round(bytes / 1e6).toLocaleString('en')} MB`);
  throw new WeftError(
    'out-of-memory',
    `the model needs ${needed} with a context of ${contextLength} tokens, and the CPU has ${left} free; ` +
      'use a smaller file, quantize, or a shorter contextLength',
  );
}

export class LocalEngine implements Engine {
  readonly #closing = new AbortController();
  /** Undoes what has been set up, in the reverse order. */
  readonly #cleanUps: (() => void)[] = [];
  #folder: Folder | undefined;
  /** Held only from `open` to `load`, since the headers contain the whole vocabulary. */
  #opened: Opened | undefined;
  #loading: Promise<void> | undefined;
  #generating: Generating | undefined;
  /** A decoder that was made to embed gets its KV cache only if it is asked to generate. */
  #startGenerating: (() => Promise<void>) | undefined;
  #encoder: Encoder | undefined;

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

  async #runtime(backend: BackendOptions): Promise<Runtime> {
    if (this.givenRuntime) return this.givenRuntime;
    const runtime = await createRuntime(backend);
    this.#own(() => runtime.dispose());
    return runtime;
  }

  async open(location: Location, access: Access, options: MemoryOptions, backend: BackendOptions): Promise<Opening> {
    this.#folder = await openFolder(location, access, this.#closing.signal);
    const reading = describeModel(this.#folder, options).then(async (description) => ({
      description,
      text: await description.readText(),
    }));
    const [runtime, { description, text }] = await Promise.all([this.#runtime(backend), reading]);
    checkFits(description.info, runtime);
    this.#opened = { runtime, description, parallel: options.parallel ?? 1 };
    const info = { ...description.info, backend: runtime.info.backend };
    return { info, text, abilities: description.abilities };
  }

  load(): Promise<void> {
    this.#loading = this.#load(this.#opened as Opened);
    this.#opened = undefined;
    return this.#loading;
  }

  async #load({ runtime, description, parallel }: Opened): Promise<void> {
    const { files, loader, abilities } = description;
    const { signal } = this.#closing;
    const { session } = contextOf(runtime, 'loadModel: runtime');
    const pipelines = abilities.generates ? Pipelines.of(runtime) : undefined;
    const uploading = follow(signal);
    const warming = pipelines && !abilities.head && warmUp(runtime, loader, pipelines, uploading.signal);
    try {
      this.#own(() => pipelines?.clear());
      await uploadTensors(runtime, files, {
        wants: ({ name }) => loader.wantsTensor(name),
        take: ({ name }, upload) => loader.addTensor(name, upload),
        onProgress: this.onProgress,
        signal,
      });
      uploading.abort();
      const model = (await loader.finish(session)) as LoadedModel;
      this.#own(() => model.free());
      if (abilities.head) this.#startEncoder(model);
      let starting: Promise<void> | undefined;
      if (abilities.generates)
        this.#startGenerating = () => (starting ??= this.#startDecoder(model, runtime, pipelines, parallel));
      if (!abilities.head) await this.#startGenerating?.();
    } finally {
      uploading.abort();
      uploading.release();
      await warming;
      loader.free();
    }
  }

  async #startDecoder(
    model: LoadedModel,
    runtime: Runtime,
    pipelines: Pipelines | undefined,
    parallel: number,
  ): Promise<void> {
    const { signal } = this.#closing;
    const generator = new TextGenerator(model);
    this.#own(() => generator.free());
    const plans = new Plans(generator, pipelines, signal);
    const senses = new Senses(generator, plans, runtime, signal);
    this.#own(() => senses.dropAll());
    const [first = [], ...later]: number[][] = pipelines ? generator.likelyPlans() : [];
    await abortable(Promise.all([generator.ready(), plans.ready(first)]), signal);
    for (const plan of first) {
      await nextTask();
      signal.throwIfAborted();
      generator.rehearse(plan);
    }
    signal.throwIfAborted();
    await generator.idle(0);
    this.#generating = { decoder: new Decoder(generator, plans, parallel), senses };
    plans.prepareWhileUnused(later).catch(() => {});
  }

  #startEncoder(model: LoadedModel): void {
    const embedder = new TextEmbedder(model);
    this.#own(() => embedder.free());
    this.#encoder = new Encoder(embedder, this.#closing.signal);
  }

  async #decode<T>(work: (generating: Generating) => T | Promise<T>): Promise<T> {
    this.#closing.signal.throwIfAborted();
    if (!this.#generating) await this.#startGenerating?.();
    this.#closing.signal.throwIfAborted();
    if (!this.#generating) throw unsupported('this model is an encoder: it has embed, but generates no text');
    return work(this.#generating);
  }

  claim(prompt: number[]): Promise<Claim> {
    return this.#decode(({ decoder }) => decoder.claim(prompt));
  }

  restart(sequence: number, prompt: number[], answered: number): Promise<void> {
    return this.#decode(({ decoder }) => decoder.restart(sequence, prompt, answered));
  }

  release(sequence: number): Promise<void> {
    return this.#decode(({ decoder, senses }) => {
      senses.drop(sequence);
      decoder.release(sequence);
    });
  }

  prefill(sequence: number): Promise<boolean> {
    return this.#decode(({ decoder }) => decoder.prefill(sequence));
  }

  logits(sequence: number): Promise<Float32Array> {
    return this.#decode(({ decoder }) => decoder.logits(sequence));
  }

  begin(sequence: number, sampling: Sampling, maxTokens: number, steering?: Steering): Promise<void> {
    return this.#decode(({ decoder }) => decoder.begin(sequence, sampling, maxTokens, steering));
  }

  next(sequence: number): Promise<Drawn[]> {
    return this.#decode(({ decoder }) => decoder.next(sequence));
  }

  layOut(height: number, width: number): Promise<string> {
    return this.#decode(({ senses }) => senses.generator.layOut(height, width));
  }

  hasSeen(sequence: number, id: number): Promise<boolean> {
    return this.#decode(({ senses }) => senses.generator.hasPicture(sequence, id));
  }

  show(sequence: number, id: number, pixels: Pixels): Promise<void> {
    return this.#decode(({ senses }) => senses.show(sequence, id, pixels));
  }

  look(sequence: number): Promise<boolean> {
    return this.#decode(({ senses }) => senses.look(sequence));
  }

  hear(samples: Float32Array, end: number, loudest: number): Promise<number> {
    return this.#decode(({ senses }) => senses.hear(samples, end, loudest));
  }

  async embed(texts: Encoded[], length: number, skipped: number): Promise<Float32Array> {
    this.#closing.signal.throwIfAborted();
    return (this.#encoder as Encoder).run(texts, length, skipped);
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
