// Drives the batches of texts that a model embeds or scores.
import { afterSlices } from '../files/tasks.js';
import type { TextEmbedder } from '../wasm/weft.js';
import type { Encoded } from './text/pairs.js';

export class Encoder {
  /** A plan is compiled in slices, so batches are submitted in turn. Their reads overlap. */
  #submitted: Promise<unknown> = Promise.resolve();

  /** `freed` aborts with the embedder. */
  constructor(
    private readonly embedder: TextEmbedder,
    private readonly freed: AbortSignal,
  ) {}

  /** The results end to end, for texts that are padded to `length`. The pooling leaves out each one's first `skipped` tokens. */
  async run(texts: Encoded[], length: number, skipped: number): Promise<Float32Array> {
    const [tokens, types] = [new Int32Array(texts.length * length), new Int32Array(texts.length * length)];
    for (const [row, { ids, typeIds = [] }] of texts.entries()) {
      tokens.set(ids, row * length);
      types.set(typeIds, row * length);
    }
    const counts = Uint32Array.from(texts, ({ ids }) => ids.length);
    const submit = () => ({ reading: this.embedder.embed(tokens, types, counts, skipped) });
    const submitting = this.#submitted.then(() =>
      afterSlices(() => this.embedder.prepare(texts.length, length), submit, this.freed),
    );
    this.#submitted = submitting.catch(() => {});
    return (await submitting).reading;
  }
}
