// Lays out texts for an encoder, and finishes its vectors.
import { afterSlices } from '../files/tasks.js';
import type { TextEncoderModel } from '../wasm/weft.js';
import type { Config } from './config/config.js';

/** Bounds the activations, and the time of one submission. */
const BATCH_TOKENS = 4096;
/** Lengths are rounded up to this, so that similar batches share a plan. */
const LENGTH_STEP = 16;
const PADDING = -1;

function padded(length: number): number {
  return Math.ceil(length / LENGTH_STEP) * LENGTH_STEP;
}

/** Groups texts of similar length, so that little is padding. Gives the indices in each batch. */
export function batches(texts: number[][]): number[][] {
  const longestFirst = [...texts.keys()].sort((a, b) => texts[b].length - texts[a].length);
  const groups: number[][] = [];
  for (let start = 0; start < longestFirst.length; ) {
    const size = Math.max(Math.floor(BATCH_TOKENS / padded(texts[longestFirst[start]].length)), 1);
    groups.push(longestFirst.slice(start, start + size));
    start += size;
  }
  return groups;
}

/** One unit vector for each text of a batch. `freed` aborts when the encoder is freed. */
export async function embedBatch(
  encoder: TextEncoderModel,
  config: Config,
  texts: number[][],
  freed: AbortSignal,
): Promise<Float32Array[]> {
  const { embeddingSize, maxContextLength, pooling } = config;
  const length = Math.min(padded(Math.max(...texts.map((ids) => ids.length))), maxContextLength);
  const ids = new Int32Array(texts.length * length).fill(PADDING);
  const shares = new Float32Array(ids.length);
  for (const [row, text] of texts.entries()) {
    const [start, end] = [row * length, row * length + text.length];
    ids.set(text, start);
    if (pooling === 'mean') shares.fill(1 / text.length, start, end);
    else shares[pooling === 'first' ? start : end - 1] = 1;
  }
  const pooled: Float32Array = await afterSlices(
    () => encoder.prepare(texts.length, length),
    () => encoder.embed(ids, shares, texts.length),
    freed,
  );
  return texts.map((_, row) => {
    const vector = pooled.subarray(row * embeddingSize, (row + 1) * embeddingSize);
    const norm = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) || 1;
    return vector.map((value) => value / norm);
  });
}
