// Drives a session in slices that let the page run, with enough work in flight to keep the GPU busy.
import { afterSlices } from '../files/tasks.js';
import type { TextGenerator } from '../wasm/weft.js';
import { Pacer } from './pacer.js';

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  minP: number;
  repeatPenalty: number;
  seed: number;
}

/** With more, a burst of submissions would hold back tokens that have already arrived. */
const BATCHES_AT_ONCE = 2;

/** The result of a promise that may be left behind, as when an answer ends with steps in flight. */
function unwatched<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

export class Decoder {
  readonly #pacer = new Pacer();
  #lastChunk: Promise<unknown> | undefined;
  #reads: Promise<Uint32Array>[] = [];
  #steps = { allowed: 0, submitted: 0, read: 0 };

  /** `freed` aborts when the generator is freed. */
  constructor(
    private readonly generator: TextGenerator,
    private readonly freed: AbortSignal,
  ) {}

  /** Starts on a prompt, and gives how many of its tokens need not be computed again. */
  setPrompt(prompt: number[]): number {
    const cached = this.generator.setPrompt(Uint32Array.from(prompt));
    [this.#reads, this.#lastChunk] = [[], undefined];
    const start = performance.now();
    unwatched(this.generator.idle().then(() => this.#pacer.sawRoundTrip(performance.now() - start)));
    return cached;
  }

  /** Submits the next chunk of the prompt, with at most one other in flight. Tells whether any is left. */
  async prefill(): Promise<boolean> {
    if (this.generator.unread() === 0) return false;
    const previous = this.#lastChunk;
    const submit = (): boolean => {
      this.generator.prefill();
      if (this.generator.unread() === 0) return false;
      this.#lastChunk = unwatched(this.generator.idle());
      return true;
    };
    if (!(await afterSlices(() => this.generator.preparePrefill(), submit, this.freed))) return false;
    await previous;
    return true;
  }

  logits(): Promise<Float32Array> {
    return afterSlices(
      () => this.generator.prepareLogits(),
      () => this.generator.logits(),
      this.freed,
    );
  }

  /** Prepares to generate up to `maxTokens` after the prompt. */
  begin({ temperature, topK, topP, minP, repeatPenalty, seed }: Sampling, maxTokens: number): void {
    const settings = Float32Array.of(temperature, topK, topP, minP, repeatPenalty);
    this.generator.begin(settings, seed);
    this.#steps = { allowed: maxTokens, submitted: 0, read: 0 };
  }

  /** The next tokens; at least one. */
  async next(): Promise<number[]> {
    for (let batches = 0; batches < BATCHES_AT_ONCE; batches++) {
      const count = this.#nextBatchSize();
      if (count > 0)
        await afterSlices(
          () => this.generator.prepareDecode(count),
          () => this.#submit(count),
          this.freed,
        );
    }
    const tokens = Array.from((await this.#reads.shift()) ?? []);
    this.#steps.read += tokens.length;
    return tokens;
  }

  /** 0 while enough steps are in flight. */
  #nextBatchSize(): number {
    const { allowed, submitted, read } = this.#steps;
    // The first token goes alone, to be shown as early as it can be.
    const count = Math.min(submitted === 0 ? 1 : this.#pacer.batch, allowed - submitted);
    return submitted - read + count > this.#pacer.depth ? 0 : count;
  }

  #submit(count: number): void {
    const steps = this.#steps;
    const inFlight = steps.submitted - steps.read;
    // Until the first token is back, a read also waits for the prompt.
    const timed = steps.read > 0;
    const start = performance.now();
    const reading = this.generator.decode(count).then((tokens: Uint32Array) => {
      if (timed) this.#pacer.sawSteps(inFlight + count, performance.now() - start);
      return tokens;
    });
    steps.submitted += count;
    this.#reads.push(unwatched(reading));
  }
}
