// Gets an answer's tokens from an engine: freely, or under a grammar.
import { WeftError } from '../errors.js';
import type { Drawn, Sampling } from './decoder.js';
import type { Engine } from './engine.js';
import type { Guide } from './structure/guide.js';

/** An answer whose prompt has been through the model. */
export interface Drawing {
  engine: Engine;
  sequence: number;
  prompt: number[];
  sampling: Sampling;
  /** The most tokens. */
  limit: number;
  signal: AbortSignal;
}

export async function* freeTokens({ engine, sequence, sampling, limit, signal }: Drawing): AsyncGenerator<Drawn[]> {
  await engine.begin(sequence, sampling, limit);
  for (let count = 0; count < limit; ) {
    signal.throwIfAborted();
    const drawn = await engine.next(sequence);
    count += drawn.length;
    yield drawn;
  }
}

/**
 * A mask depends on the token before it, and waiting for each would leave the GPU idle most of the time. So only a
 * round's first token is drawn under its mask, and the steps after it are drafts. The first that the grammar refuses ends
 * the round; the next feeds the forced tokens as a chunk, and draws again. A draw's noise depends only on its place, so a
 * draft that passes is the token that the mask would have let win.
 */
export async function* guidedTokens(drawing: Drawing, guide: Guide): AsyncGenerator<Drawn[]> {
  const { engine, sequence, prompt, sampling, limit, signal } = drawing;
  const answer: number[] = [];
  const isOver = () => answer.length === limit || guide.isDone;

  async function* round(isAfterForced: boolean): AsyncGenerator<Drawn[]> {
    const [given, { flags, isRepeat }] = [answer.length, guide.mask()];
    // A mask that comes twice is likely to come again, as inside a string, so the drafts keep to it.
    const isKept = isRepeat && !isAfterForced;
    await engine.begin(sequence, sampling, limit - given, { flags, isKept });
    for (;;) {
      signal.throwIfAborted();
      for (const drawn of await engine.next(sequence)) {
        const isDraft = answer.length > given;
        if (isDraft && isKept && !guide.isMaskStillGood) return;
        if (!guide.take(drawn.token)) {
          if (isDraft) return;
          throw new WeftError('bad-file', 'the model gives no finite logit to any token that the grammar allows');
        }
        answer.push(drawn.token);
        yield [drawn];
        if (isOver()) return;
      }
    }
  }

  if (!isOver()) yield* round(false);
  while (!isOver()) {
    // A chunk has no logits for its tokens.
    const forced = sampling.logprobs === undefined ? guide.takeForced(limit - answer.length) : [];
    answer.push(...forced);
    yield forced.map((token) => ({ token }));
    if (isOver()) return;
    await engine.restart(sequence, prompt.concat(answer), answer.length);
    while (await engine.prefill(sequence)) signal.throwIfAborted();
    yield* round(forced.length > 0);
  }
}
