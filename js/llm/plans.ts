// Gets a model's plans ready to run, in slices that let the page run.
import { afterSlices, nextTask } from '../files/tasks.js';
import type { Pipelines } from '../pipelines.js';
import type { TextGenerator } from '../wasm/weft.js';

/** A model that is not used at once is waiting for a person, who leaves it time to get more plans ready. */
const UNUSED_MS = 100;

export class Plans {
  #asks = 0;
  readonly #ready = new Map<number, Promise<void>>();

  /** `freed` aborts when the generator is freed. */
  constructor(
    private readonly generator: TextGenerator,
    private readonly pipelines: Pipelines | undefined,
    private readonly freed: AbortSignal,
  ) {}

  /** Resolves when each of these plans, and each of their shaders, has been compiled. The generator is then alive. */
  async ready(plans: Iterable<number>): Promise<void> {
    this.#asks++;
    await Promise.all(Array.from(plans, (plan) => this.#ready.get(plan) ?? this.#prepare(plan)));
    this.freed.throwIfAborted();
  }

  /** Gets one group of plans ready after another, until anything else asks for a plan. */
  async prepareWhileUnused(groups: number[][]): Promise<void> {
    const asks = this.#asks;
    for (const [done, group] of groups.entries()) {
      await new Promise((resolve) => setTimeout(resolve, UNUSED_MS));
      if (this.#asks > asks + done) return;
      await this.ready(group);
    }
  }

  #prepare(plan: number): Promise<void> {
    const compileShaders = () => this.pipelines?.compile(this.generator.shaders(plan));
    const preparing = nextTask().then(() =>
      afterSlices(() => this.generator.prepare(plan), compileShaders, this.freed),
    );
    this.#ready.set(plan, preparing);
    preparing.catch(() => this.#ready.delete(plan));
    return preparing;
  }
}
