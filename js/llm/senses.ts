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

  #lend<T>(tensor: Tensor, use: (session: Session, id: number) => T): T {
    try {
      return use(contextOf(this.runtime, 'the model').session, handleOf(tensor, 'the model').id);
    } finally {
      tensor.dispose();
    }
  }

  async hear(samples: Float32Array, end: number, loudest: number): Promise<number> {
    await this.plans.ready(this.generator.sourcePlans());
    const source = new Float32Array(samples.length + 2);
    source.set(samples);
    source.set([end, loudest], samples.length);
    return (await this.#lend(this.runtime.tensor(source), (session, id) => this.generator.setSource(session, id)))[0];
  }

  show(sequence: number, id: number, { data, width, height }: Pixels): void {
    this.drop(sequence);
    const pixels = this.runtime.tensor(data as Uint8Array, { shape: [height, width, 4], dtype: 'u8' });
    this.#pending.set(sequence, {
      id,
      encoding: this.#lend(pixels, (session, id) => this.generator.startPicture(session, id)),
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
