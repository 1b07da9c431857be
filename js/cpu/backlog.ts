// Bounds what a large upload has on its way to the CPU's memory. It stands where a GPU has its `Staging`.
import { breathe } from '../files/tasks.js';
import type { Machine } from './machine.js';

/** Of up to 1 MiB each. At most two batches wait. */
const BATCH_WRITES = 16;

export class Backlog {
  #writes = 0;
  #lastBatch: Promise<unknown> | undefined;

  constructor(private readonly machine: Machine) {}

  /** Waits until the threads, and the page, have caught up enough for another write. */
  async room(): Promise<void> {
    await breathe();
    if (++this.#writes % BATCH_WRITES !== 0) return;
    const earlier = this.#lastBatch;
    this.#lastBatch = new Promise((done) => this.machine.after(done));
    await earlier;
  }

  /** The core sends the bytes itself, so nothing is held here. */
  copy = (): boolean => false;
  flush(): void {}
  destroy(): void {}
}
