// Turns texts into batches for an encoder, and finishes its vectors.
import { afterSlices } from '../files/tasks.js';
import type { TextEmbedder } from '../wasm/weft.js';
import type { ModelInfo } from './types.js';

/** What sentence-transformers does to a text before this model sees it. */
export interface EmbeddingRules {
  /** Goes before every text. */
  prompt: string;
  /** Whether the pooling leaves out the prompt's tokens. */
  skipsPrompt: boolean;
  lowercase: boolean;
}

/** Bounds the activations, and the time of one submission. */
const BATCH_TOKENS = 4096;
/** Lengths are rounded up to this, so that similar batches share a plan. */
const LENGTH_STEP = 16;

/** A text as the tokenizer is to see it. */
export function withPrompt(text: string, rules: EmbeddingRules | undefined): string {
  const prompted = (rules?.prompt ?? '') + text;
  return rules?.lowercase ? prompted.toLowerCase() : prompted;
}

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

/** One vector for each text of a batch, from all but its first `skipped` tokens. `freed` aborts with the embedder. */
export async function embedBatch(
  embedder: TextEmbedder,
  { embeddingSize, maxContextLength }: ModelInfo,
  texts: number[][],
  skipped: number,
  freed: AbortSignal,
): Promise<Float32Array[]> {
  const counts = Uint32Array.from(texts, (text) => text.length);
  const length = Math.min(padded(Math.max(...counts)), maxContextLength);
  // `flat` takes thirty times as long.
  const ids = new Uint32Array(([] as number[]).concat(...texts));
  const pooled: Float32Array = await afterSlices(
    () => embedder.prepare(texts.length, length),
    () => embedder.embed(ids, counts, length, skipped),
    freed,
  );
  return texts.map((_, row) => pooled.subarray(row * embeddingSize, (row + 1) * embeddingSize));
}

export function unit(vector: Float32Array): Float32Array {
  const norm = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) || 1;
  return vector.map((value) => value / norm);
}
