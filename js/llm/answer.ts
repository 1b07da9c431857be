// Turns an engine's tokens into the chunks of an answer.
import { breathe } from '../files/tasks.js';
import type { Sampling } from './decoder.js';
import type { Engine } from './engine.js';
import { StopFilter } from './text/stop.js';
import type { Chunk, FinishReason } from './types.js';

export interface Request {
  prompt: number[];
  sampling: Sampling;
  maxTokens: number;
  /** How many tokens the context has left after the prompt. */
  room: number;
  stops: string[];
  ends(token: number): boolean;
  /** See `Tokenizer.decoder`. */
  decode(token?: number): string;
}

/** Puts all of a prompt but its last token through the model, and gives how many tokens were cached. */
export async function prefill(engine: Engine, prompt: number[], signal: AbortSignal): Promise<number> {
  const cached = await engine.setPrompt(prompt);
  do signal.throwIfAborted();
  while (await engine.prefill());
  // The first run of each plan takes a while, so they go in separate tasks.
  await breathe();
  signal.throwIfAborted();
  return cached;
}

/** Generates an answer to its end, and emits a chunk for each token and a last one. */
export async function answer(
  engine: Engine,
  request: Request,
  signal: AbortSignal,
  emit: (chunk: Chunk) => void,
): Promise<void> {
  const { prompt, maxTokens, room, decode } = request;
  const limit = Math.min(maxTokens, room);
  const filter = new StopFilter(request.stops);
  const usage = {
    promptTokens: prompt.length,
    completionTokens: 0,
    cachedTokens: await prefill(engine, prompt, signal),
  };
  const finish = (reason: FinishReason): void => {
    const text = filter.push(decode(), true);
    emit({ text, tokens: [], finishReason: filter.stopped ? 'stop' : reason, usage });
  };

  await engine.begin(request.sampling, limit);
  while (usage.completionTokens < limit) {
    signal.throwIfAborted();
    for (const token of await engine.next()) {
      if (request.ends(token)) return finish('stop');
      usage.completionTokens++;
      emit({ text: filter.push(decode(token)), tokens: [token] });
      if (filter.stopped) return finish('stop');
    }
  }
  finish(maxTokens <= room ? 'length' : 'context-full');
}

/**
 * The chunks that `produce` emits. It runs at its own pace, so a reader that pauses, or calls the model again from
 * inside its loop, holds nothing up. Leaving the loop aborts `control`.
 */
export async function* stream(
  control: AbortController,
  produce: (emit: (chunk: Chunk) => void) => Promise<void>,
): AsyncGenerator<Chunk, void> {
  const waiting: Chunk[] = [];
  let wake = (): void => {};
  let over = false;
  const producing = produce((chunk) => {
    waiting.push(chunk);
    wake();
  });
  const end = (): void => {
    over = true;
    wake();
  };
  producing.then(end, end);
  try {
    while (waiting.length > 0 || !over) {
      if (waiting.length === 0) await new Promise<void>((resolve) => (wake = resolve));
      for (const chunk of waiting.splice(0)) {
        control.signal.throwIfAborted();
        yield chunk;
        if (chunk.finishReason) return;
      }
    }
    await producing;
  } finally {
    control.abort();
  }
}
