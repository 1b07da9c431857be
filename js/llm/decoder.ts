// Drives a model's sequences, with enough work in flight to keep the GPU busy. Answers join and leave between steps.
import type { TextGenerator } from '../wasm/weft.js';
import { Pacer } from './pacer.js';
import type { Plans } from './plans.js';

export interface Sampling {
  temperature: number;
  topK: number;
  topP: number;
  minP: number;
  repeatPenalty: number;
  seed: number;
}

/** The sequence that a call has been given, and how many tokens of its prompt need not be computed again. */
export interface Claim {
  sequence: number;
  cached: number;
}

interface Answer {
  sequence: number;
  allowed: number;
  submitted: number;
  reads: Promise<number[]>[];
}

/** With more, a burst of submissions would hold back tokens that have already arrived. */
const BATCHES_AT_ONCE = 2;
/** A longer context's plan is got ready this many steps before it is needed. */
const LOOK_AHEAD = 224;

/** The result of a promise that may be left behind, as when an answer ends with steps in flight. */
function unwatched<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

export class Decoder {
  readonly #pacer = new Pacer();
  /** The sequences that no call has, from the one that has waited longest. */
  readonly #free: number[];
  readonly #answers = new Map<number, Answer>();
  readonly #lastChunks = new Map<number, Promise<unknown>>();
  /** Each read that has not come back, with its count of steps. */
  readonly #inFlight = new Map<Promise<unknown>, number>();
  #isRoundTripDue = false;
  #filling: Promise<void> | undefined;

  constructor(
    private readonly generator: TextGenerator,
    private readonly plans: Plans,
    sequences: number,
  ) {
    this.#free = Array.from({ length: sequences }, (_, sequence) => sequence);
  }

  /** Starts on a prompt, in the free sequence that is most likely the same conversation. Call `release` in the end. */
  claim(prompt: number[]): Claim {
    const ids = Uint32Array.from(prompt);
    // A conversation is not given up for the few tokens that all prompts start with.
    const worth = this.#free.map((sequence) => {
      const [known, shared] = this.generator.overlap(sequence, ids);
      return 2 * shared >= known ? shared : 0;
    });
    const place = worth.indexOf(Math.max(...worth));
    const cached = this.generator.setPrompt(this.#free[place], ids);
    this.#isRoundTripDue = this.#answers.size === 0;
    return { sequence: this.#free.splice(place, 1)[0], cached };
  }

  release(sequence: number): void {
    this.#answers.delete(sequence);
    this.#lastChunks.delete(sequence);
    this.#free.push(sequence);
  }

  /** Submits the next chunk of the prompt, with at most one other in flight. Tells whether any is left. */
  async prefill(sequence: number): Promise<boolean> {
    const { generator } = this;
    if (generator.unread(sequence) === 0) return false;
    await this.plans.ready(generator.prefillPlans(sequence));
    this.#timeRoundTrip(sequence);
    generator.prefill(sequence);
    if (generator.unread(sequence) === 0) return false;
    const previous = this.#lastChunks.get(sequence);
    this.#lastChunks.set(sequence, unwatched(generator.idle(sequence)));
    await previous;
    return true;
  }

  async logits(sequence: number): Promise<Float32Array> {
    await this.plans.ready(this.generator.logitsPlans(sequence));
    return this.generator.logits(sequence);
  }

  /** Prepares to generate up to `allowed` tokens after the prompt. */
  async begin(sequence: number, sampling: Sampling, allowed: number): Promise<void> {
    const { temperature, topK, topP, minP, repeatPenalty, seed } = sampling;
    await this.plans.ready(this.generator.beginPlans());
    this.generator.begin(sequence, Float32Array.of(temperature, topK, topP, minP, repeatPenalty), seed);
    if (allowed === 0) return;
    // The first token goes alone, to be shown as early as it can be.
    const answer = { sequence, allowed, submitted: 0, reads: [] };
    await this.plans.ready(this.generator.decodePlans(Uint32Array.of(sequence), Math.min(allowed, 2)));
    this.#timeRoundTrip(sequence);
    this.#submit([answer], 1);
    this.#answers.set(sequence, answer);
  }

  /** The next tokens; at least one. */
  async next(sequence: number): Promise<number[]> {
    const { reads } = this.#answers.get(sequence) as Answer;
    for (;;) {
      this.#filling ??= this.#fill().finally(() => (this.#filling = undefined));
      // A plan for newcomers may take long, and holds back no token that is already on its way.
      if (reads.length === 0) await this.#filling;
      else unwatched(this.#filling);
      const read = reads.shift();
      if (read) return read;
      await Promise.allSettled([...this.#inFlight.keys()].slice(0, 1));
    }
  }

  /** Once for a call that finds the GPU idle: after its first plan has been compiled, and before it runs. */
  #timeRoundTrip(sequence: number): void {
    if (!this.#isRoundTripDue) return;
    this.#isRoundTripDue = false;
    const start = performance.now();
    unwatched(this.generator.idle(sequence).then(() => this.#pacer.sawRoundTrip(performance.now() - start)));
  }

  get #stepsInFlight(): number {
    return [...this.#inFlight.values()].reduce((sum, steps) => sum + steps, 0);
  }

  /** Submits steps of all the answers that want more, until enough are in flight. */
  async #fill(): Promise<void> {
    for (let batches = 0; batches < BATCHES_AT_ONCE; batches++) {
      const members = [...this.#answers.values()].filter(({ allowed, submitted }) => submitted < allowed);
      const room = Math.min(...members.map(({ allowed, submitted }) => allowed - submitted));
      const count = Math.min(this.#pacer.batch, room);
      if (members.length === 0 || this.#stepsInFlight + count > this.#pacer.depth) return;
      const sequences = Uint32Array.from(members, ({ sequence }) => sequence);
      await this.plans.ready(this.generator.decodePlans(sequences, count));
      if (members.some((answer) => this.#answers.get(answer.sequence) !== answer)) continue;
      unwatched(this.plans.ready(this.generator.decodePlans(sequences, Math.min(LOOK_AHEAD, room))));
      this.#submit(members, count);
    }
  }

  #submit(members: Answer[], count: number): void {
    const steps = this.#stepsInFlight + count;
    // A first token's read also waits for the prompt.
    const isTimed = members.every(({ submitted }) => submitted > 0);
    const start = performance.now();
    const decoding = this.generator.decode(
      Uint32Array.from(members, ({ sequence }) => sequence),
      count,
    );
    const reading: Promise<Uint32Array> = decoding.finally(() => {
      this.#inFlight.delete(reading);
      if (isTimed) this.#pacer.sawSteps(steps, performance.now() - start);
    });
    this.#inFlight.set(reading, count);
    for (const [row, answer] of members.entries()) {
      answer.submitted += count;
      answer.reads.push(unwatched(reading.then((tokens) => [...tokens.subarray(row * count, (row + 1) * count)])));
    }
  }
}
