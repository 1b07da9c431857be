// Drives a model's sequences, with enough work in flight to keep the GPU busy. Answers join and leave between steps.
import type { TextGenerator } from '../wasm/weft.js';
import { Pacer } from './pacer.js';
import type { Plans } from './plans.js';
import type { TokenLogprobs } from './types.js';

export interface Sampling {
  /** As `TextGenerator.begin` takes them. */
  settings: Float32Array;
  seed: number;
  /** How many alternatives each token comes with, if it is scored at all. */
  logprobs: number | undefined;
}

/** Makes the steps after an answer's first into drafts, which the caller may refuse. */
export interface Steering {
  /** For each token, whether the first step may choose it. */
  flags: Uint8Array;
  /** Whether the drafts keep to these tokens too. */
  isKept: boolean;
}

export interface Drawn {
  token: number;
  logprobs?: TokenLogprobs;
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
  /** The most steps to submit for now. Drafts are wasted when one is refused, so their count grows as they pass. */
  trusted: number;
  logprobs: number | undefined;
  reads: Promise<Drawn[]>[];
}

/** With more, a burst of submissions would hold back tokens that have already arrived. */
const BATCHES_AT_ONCE = 2;
/** A longer context's plan is got ready this many steps before it is needed. */
const LOOK_AHEAD = 224;
/** A round's first step and its first drafts: about what a GPU does while a read-back travels. */
const FIRST_TRUSTED = 3;

/** A row of scores has the token's, then those of the likeliest tokens, and then their ids. */
function scored(token: number, row: Float32Array, count: number): Drawn {
  const [logprob, ...rest] = row;
  const top = rest.slice(0, count).map((logprob, rank) => ({ token: rest[rest.length / 2 + rank], logprob }));
  return { token, logprobs: { token, logprob, top } };
}

const stepsLeft = ({ allowed, trusted, submitted }: Answer): number => Math.min(allowed, trusted) - submitted;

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
    const cached = this.generator.setPrompt(this.#free[place], ids, 0);
    this.#isRoundTripDue = this.#answers.size === 0;
    return { sequence: this.#free.splice(place, 1)[0], cached };
  }

  /** Drops a sequence's answer, and starts on a prompt whose last `answered` tokens are what is kept of it. */
  restart(sequence: number, prompt: number[], answered: number): void {
    this.#answers.delete(sequence);
    this.generator.setPrompt(sequence, Uint32Array.from(prompt), answered);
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
  async begin(
    sequence: number,
    { settings, seed, logprobs }: Sampling,
    allowed: number,
    steering?: Steering,
  ): Promise<void> {
    const { generator } = this;
    await this.plans.ready(generator.beginPlans());
    generator.begin(sequence, settings, seed, logprobs !== undefined);
    if (allowed === 0) return;
    if (steering) generator.allow(sequence, steering.flags);
    // The first token goes alone, to be shown as early as it can be.
    const answer = {
      sequence,
      allowed,
      submitted: 0,
      trusted: steering ? FIRST_TRUSTED : Infinity,
      logprobs,
      reads: [],
    };
    await this.plans.ready(generator.decodePlans(Uint32Array.of(sequence), Math.min(allowed, 2)));
    this.#timeRoundTrip(sequence);
    this.#submit([answer], 1);
    if (steering && !steering.isKept) generator.allow(sequence);
    this.#answers.set(sequence, answer);
  }

  /** The next tokens; at least one. */
  async next(sequence: number): Promise<Drawn[]> {
    const answer = this.#answers.get(sequence) as Answer;
    const { reads } = answer;
    for (;;) {
      this.#filling ??= this.#fill().finally(() => (this.#filling = undefined));
      // A plan for newcomers may take long, and holds back no token that is already on its way.
      if (reads.length === 0) await this.#filling;
      else unwatched(this.#filling);
      const read = reads.shift();
      if (read) {
        const drawn = await read;
        answer.trusted += 2 * drawn.length;
        return drawn;
      }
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
      const members = [...this.#answers.values()].filter((answer) => stepsLeft(answer) > 0);
      const room = Math.min(...members.map(stepsLeft));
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
      const { sequence, logprobs } = answer;
      const scoring: Promise<Float32Array> | undefined =
        logprobs === undefined ? undefined : this.generator.scores(sequence, count);
      const drawn = Promise.all([reading, scoring]).then(([tokens, scores]) =>
        Array.from(tokens.subarray(row * count, (row + 1) * count), (token, step) =>
          scores
            ? scored(
                token,
                scores.subarray(step * (scores.length / count), (step + 1) * (scores.length / count)),
                logprobs ?? 0,
              )
            : { token },
        ),
      );
      answer.submitted += count;
      answer.reads.push(unwatched(drawn));
    }
  }
}
