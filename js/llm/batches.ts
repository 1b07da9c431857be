// Sends any number of texts through a model, in batches of a few shapes, with little held at a time.
import { breathe } from '../files/tasks.js';
import type { Loaded } from './loaded.js';
import type { Encoded } from './text/pairs.js';

/** Bounds the activations, and the time of one submission, which a CPU cannot leave. */
const BATCH_TOKENS = { webgpu: 8192, cpu: 2048 };
/** So many are under way while the next is tokenized. */
const BATCHES_IN_FLIGHT = 3;
const LEAST_LENGTH = 16;

export interface Job {
  count: number;
  encode(index: number): Encoded;
  /** The pooling leaves out so many tokens at each text's start. */
  skipped: number;
  take(index: number, result: Float32Array): void;
  onProgress?(done: number): void;
  signal: AbortSignal;
}

interface Text extends Encoded {
  index: number;
}

/** Two lengths for each doubling, so that few plans serve all. */
function padded(length: number): number {
  const step = Math.max(2 ** Math.ceil(Math.log2(length) - 2), LEAST_LENGTH);
  return Math.ceil(length / step) * step;
}

export async function runBatches({ engine, info }: Loaded, job: Job): Promise<void> {
  const lengthOf = ({ ids }: Encoded) => Math.min(padded(ids.length), info.maxContextLength);
  const rowsFor = (text: Encoded) => Math.max(Math.floor(BATCH_TOKENS[info.backend] / lengthOf(text)), 1);
  const [waiting, inFlight] = [new Map<number, Text[]>(), [] as Promise<void>[]];
  let done = 0;

  /** The first is the longest. */
  async function submit(batch: Text[]): Promise<void> {
    if (inFlight.length === BATCHES_IN_FLIGHT) await inFlight.shift();
    job.signal.throwIfAborted();
    const reading = engine.embed(batch, lengthOf(batch[0]), job.skipped).then((results) => {
      job.signal.throwIfAborted();
      const size = results.length / batch.length;
      for (const [row, { index }] of batch.entries()) job.take(index, results.subarray(row * size, (row + 1) * size));
      done += batch.length;
      job.onProgress?.(done);
    });
    reading.catch(() => {});
    inFlight.push(reading);
  }

  for (let index = 0; index < job.count; index++) {
    const text = { ...job.encode(index), index };
    const alike = waiting.get(lengthOf(text)) ?? [];
    waiting.set(lengthOf(text), alike);
    if (alike.push(text) === rowsFor(text)) await submit(alike.splice(0));
    await breathe();
    job.signal.throwIfAborted();
  }
  // What is left shares batches with texts of up to twice its length.
  const rest = [...waiting.values()].flat().sort((a, b) => b.ids.length - a.ids.length);
  while (rest.length > 0) {
    const alike = rest.filter((text) => 2 * lengthOf(text) >= lengthOf(rest[0]));
    await submit(rest.splice(0, Math.min(alike.length, rowsFor(rest[0]))));
  }
  await Promise.all(inFlight);
}
