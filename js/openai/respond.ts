// Turns a request's answers into a response: one object, or a stream of events.
import type { Chunk } from '../llm/types.js';
import { ApiError } from './errors.js';
import type { SamplingParameters } from './parameters.js';

/** A request that has found its model. */
export interface Exchange {
  modelName: string;
  /** Aborted with the request, and when its work is no longer wanted. */
  control: AbortController;
}

/** What differs between the kinds of completion. */
export interface Kind {
  idPrefix: string;
  object: string;
  streamedObject: string;
  /** The fields of a choice, for all of its answer. */
  whole(answer: Chunk, index: number): object;
  /** Those for one event. `before` is the text that the choice has had, if this is not its first. */
  piece(chunk: Chunk, index: number, before: string | undefined): object;
}

const FINISH_REASONS: Record<string, string> = { 'context-full': 'length', 'tool-calls': 'tool_calls' };

function choiceOf(index: number, { finishReason }: Chunk, fields: object): object {
  return { index, ...fields, finish_reason: finishReason ? (FINISH_REASONS[finishReason] ?? finishReason) : null };
}

function joined(chunks: Chunk[]): Chunk {
  const last = chunks[chunks.length - 1];
  return {
    ...last,
    text: chunks.map(({ text }) => text).join(''),
    reasoning: chunks.map(({ reasoning }) => reasoning).join(''),
    logprobs: last.logprobs && chunks.flatMap(({ logprobs = [] }) => logprobs),
  };
}

/** `n` answers in a row share a prompt, which counts once. */
function usageOf(lasts: Chunk[], n: number): object {
  const sum = (key: 'promptTokens' | 'completionTokens' | 'cachedTokens', step: number) =>
    lasts.reduce((total, { usage }, index) => total + (index % step === 0 ? (usage?.[key] ?? 0) : 0), 0);
  const [prompt_tokens, completion_tokens] = [sum('promptTokens', n), sum('completionTokens', 1)];
  const prompt_tokens_details = { cached_tokens: sum('cachedTokens', n) };
  return { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens, prompt_tokens_details };
}

function eventStream(events: AsyncGenerator<object>, control: AbortController): Response {
  const encoder = new TextEncoder();
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(stream) {
      const send = (data: string) => stream.enqueue(encoder.encode(`data: ${data}\n\n`));
      try {
        const { done, value } = await events.next();
        send(done ? '[DONE]' : JSON.stringify(value));
        if (!done) return;
      } catch (error) {
        control.signal.throwIfAborted();
        send(JSON.stringify(ApiError.from(error).body));
      }
      control.abort();
      stream.close();
    },
    cancel: (reason) => control.abort(reason),
  };
  return new Response(new ReadableStream(source), { headers: { 'content-type': 'text/event-stream' } });
}

export async function respond(
  kind: Kind,
  answers: AsyncGenerator<Chunk, void>[],
  { n = 1, stream, stream_options }: SamplingParameters,
  { modelName, control }: Exchange,
): Promise<Response> {
  // All start now, and go on at their own pace while the earlier ones are read.
  const firsts = answers.map((answer) => answer.next());
  for (const first of firsts) first.catch(() => {});
  async function* chunksOf(index: number): AsyncGenerator<Chunk> {
    yield (await firsts[index]).value as Chunk;
    yield* answers[index];
  }
  const id = kind.idPrefix + crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  const head = { id, created: Math.floor(Date.now() / 1000), model: modelName };

  async function* events(): AsyncGenerator<object> {
    const [lasts, common]: [Chunk[], object] = [[], { ...head, object: kind.streamedObject }];
    for (const index of answers.keys()) {
      const event = (chunk: Chunk, before?: string) => ({
        ...common,
        choices: [choiceOf(index, chunk, kind.piece(chunk, index, before))],
        ...(stream_options?.include_usage && { usage: null }),
      });
      // Clients expect a choice's first event to hold no token.
      yield event({ text: '', tokens: [] });
      let before = '';
      for await (const chunk of chunksOf(index)) {
        lasts[index] = chunk;
        if (chunk.text || chunk.reasoning || chunk.logprobs || chunk.finishReason) yield event(chunk, before);
        before += chunk.text;
      }
    }
    if (stream_options?.include_usage) yield { ...common, choices: [], usage: usageOf(lasts, n) };
  }

  // A refusal still gets its status.
  await firsts[0];
  if (stream) return eventStream(events(), control);
  const wholes: Chunk[] = [];
  for (const index of answers.keys()) {
    const chunks: Chunk[] = [];
    for await (const chunk of chunksOf(index)) chunks.push(chunk);
    wholes.push(joined(chunks));
  }
  const choices = wholes.map((answer, index) => choiceOf(index, answer, kind.whole(answer, index)));
  return Response.json({ ...head, object: kind.object, choices, usage: usageOf(wholes, n) });
}
