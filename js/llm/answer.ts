// Turns an engine's tokens into the chunks of an answer.
import { breathe } from '../files/tasks.js';
import type { Claim, Sampling } from './decoder.js';
import { freeTokens, guidedTokens } from './draw.js';
import type { Engine } from './engine.js';
import type { Picture } from './pictures.js';
import type { Guide } from './structure/guide.js';
import { Reader } from './structure/reader.js';
import type { Reply } from './structure/reply.js';
import { StopFilter } from './text/stop.js';
import type { Chunk, FinishReason, TokenLogprobs } from './types.js';

export interface Prompt {
  prompt: number[];
  /** Those whose ids are in it. */
  pictures?: Picture[];
}

export interface Request extends Prompt {
  sampling: Sampling;
  maxTokens: number;
  /** How many tokens the context has left after the prompt. */
  room: number;
  stops: string[];
  reply: Reply;
  guide: Guide | undefined;
  splitsReasoning: boolean;
  ends(token: number): boolean;
  /** See `Tokenizer.decoder`. */
  decode(token?: number): string;
}

/** Puts a prompt through the model, in a sequence that is held until `use` is done with it. */
export async function afterPrompt<T>(
  engine: Engine,
  { prompt, pictures = [] }: Prompt,
  signal: AbortSignal,
  use: (claim: Claim) => Promise<T>,
): Promise<T> {
  const claim = await engine.claim(prompt);
  try {
    for (const { id, pixels } of pictures) {
      signal.throwIfAborted();
      if (await engine.hasSeen(claim.sequence, id)) continue;
      await engine.show(claim.sequence, id, pixels);
      do signal.throwIfAborted();
      while (await engine.look(claim.sequence));
    }
    do signal.throwIfAborted();
    while (await engine.prefill(claim.sequence));
    // The first run of each plan takes a while, so they go in separate tasks.
    await breathe();
    signal.throwIfAborted();
    return await use(claim);
  } finally {
    // This fails only once the engine is closed, and every sequence is gone.
    engine.release(claim.sequence).catch(() => {});
  }
}

/** Generates an answer to its end, and emits a chunk for each token and a last one. */
export function answer(
  engine: Engine,
  request: Request,
  signal: AbortSignal,
  emit: (chunk: Chunk) => void,
): Promise<void> {
  return afterPrompt(engine, request, signal, (claim) => continuePrompt(engine, claim, request, signal, emit));
}

async function continuePrompt(
  engine: Engine,
  { sequence, cached }: Claim,
  request: Request,
  signal: AbortSignal,
  emit: (chunk: Chunk) => void,
): Promise<void> {
  const { prompt, sampling, maxTokens, room, guide, decode } = request;
  const [reader, filter] = [new Reader(request.reply), new StopFilter(request.stops)];
  const usage = { promptTokens: prompt.length, completionTokens: 0, cachedTokens: cached };
  const chunkOf = (token?: number, logprobs?: TokenLogprobs): Chunk => {
    const { text, reasoning } = reader.push(decode(token), token === undefined);
    return {
      text: filter.push(text, token === undefined),
      tokens: token === undefined ? [] : [token],
      ...(request.splitsReasoning && { reasoning }),
      ...(sampling.logprobs !== undefined && { logprobs: logprobs ? [logprobs] : [] }),
    };
  };
  const finish = (reason: FinishReason): void => {
    const [chunk, toolCalls] = [chunkOf(), filter.stopped ? [] : reader.calls];
    const stopped = toolCalls.length > 0 ? 'tool-calls' : 'stop';
    const finishReason = filter.stopped || reason === 'stop' ? stopped : reason;
    emit({ ...chunk, ...(toolCalls.length > 0 && { toolCalls }), finishReason, usage });
  };

  const drawing = { engine, sequence, prompt, sampling, limit: Math.min(maxTokens, room), signal };
  for await (const drawn of guide ? guidedTokens(drawing, guide) : freeTokens(drawing)) {
    for (const { token, logprobs } of drawn) {
      if (request.ends(token)) return finish('stop');
      usage.completionTokens++;
      emit(chunkOf(token, logprobs));
      if (filter.stopped) return finish('stop');
    }
  }
  finish(guide?.isDone ? 'stop' : maxTokens <= room ? 'length' : 'context-full');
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
