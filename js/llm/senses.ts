// Hands pictures and sound to a decoder.
import { contextOf } from '../context.js';
import { afterSlices } from '../files/tasks.js';
import { handleOf } from '../handle.js';
import type { Runtime } from '../runtime.js';
import type { Tensor } from '../tensor.js';
import type { PictureEncoding, Session, TextGenerator } from '../wasm/weft.js';
import type { Plans } from './plans.js';
import type { Pixels } from './types.js';

export class Senses {
  /** For each sequence, the picture that is being encoded. */
  readonly #pending = new Map<number, { id: number; encoding: PictureEncoding; previous?: Promise<unknown> }>();

  /** `freed` aborts when the generator is freed. */
  constructor(
    readonly generator: TextGenerator,
    private readonly plans: Plans,
    private readonly runtime: Runtime,
    private readonly freed: AbortSignal,
  ) {}

  #lend<T>(tensors: Tensor[], use: (session: Session, ids: Uint32Array) => T): T {
    try {
      const ids = Uint32Array.from(tensors, (tensor) => handleOf(tensor, 'the model').id);
      return use(contextOf(this.runtime, 'the model').session, ids);
    } finally {
      for (const tensor of tensors) tensor.dispose();
    }
  }

  async hear(samples: Float32Array, end: number, loudest: number): Promise<number> {
    await this.plans.ready(this.generator.sourcePlans());
    const source = [samples, end, loudest].map((values) => this.runtime.tensor(values));
    return (await this.#lend(source, (session, ids) => this.generator.setSource(session, ids)))[0];
  }

  show(sequence: number, id: number, { data, width, height }: Pixels): void {
    this.drop(sequence);
    const pixels = this.runtime.tensor(data as Uint8Array, { shape: [height, width, 4], dtype: 'u8' });
    this.#pending.set(sequence, {
      id,
      encoding: this.#lend([pixels], (session, [id]) => this.generator.startPicture(session, id)),
    });
  }

  /** Submits the next tiles, with at most one other group in flight. Tells whether any are left. */
  async look(sequence: number): Promise<boolean> {
    const picture = this.#pending.get(sequence);
    if (!picture) return false;
    const { id, encoding, previous } = picture;
    if (
      await afterSlices(
        () => encoding.prepare(),
        () => encoding.advance(),
        this.freed,
      )
    ) {
      this.freed.throwIfAborted();
      picture.previous = this.generator.idle(sequence);
      picture.previous.catch(() => {});
      await previous;
      return true;
    }
    this.freed.throwIfAborted();
    this.generator.addPicture(sequence, id, encoding);
    this.drop(sequence);
    return false;
  }

  drop(sequence: number): void {
    this.#pending.get(sequence)?.encoding.free();
    this.#pending.delete(sequence);
  }

  dropAll(): void {
    for (const sequence of this.#pending.keys()) this.drop(sequence);
  }
}
