// A loaded model, as the classes that users hold see it.
import { invalid } from '../check.js';
import { WeftError } from '../errors.js';
import { badFile } from '../files/file.js';
import { abortable } from '../files/tasks.js';
import type { Abilities } from './describe.js';
import { disposedError, type Engine } from './engine.js';
import type { TextTools } from './text/tokenizer.js';
import type { Turns } from './turns.js';
import type { LoadedModelInfo } from './types.js';

/** Frees the models that were dropped without `dispose`. */
const collected = /* @__PURE__ */ new FinalizationRegistry<AbortController>((life) => life.abort());

export class Loaded {
  /** `life` is aborted, with the error that calls then get, when the model or its runtime is disposed. */
  constructor(
    readonly info: LoadedModelInfo,
    readonly abilities: Abilities,
    readonly engine: Engine,
    readonly text: TextTools,
    readonly life: AbortController,
    private readonly turns: Turns,
  ) {
    Object.freeze(info);
    collected.register(this, life);
  }

  dispose(): void {
    this.life.abort(disposedError());
  }

  checkPrompt(what: string, ids: number[], remedy = 'shorten it'): number[] {
    this.life.signal.throwIfAborted();
    const { contextLength, maxContextLength, vocabSize } = this.info;
    if (ids.length === 0) throw invalid(`${what}: the prompt has no tokens`);
    if (ids.length > contextLength) {
      const larger =
        contextLength < maxContextLength ? `, or load with a contextLength of up to ${maxContextLength}` : '';
      throw new WeftError(
        'context-full',
        `${what}: ${ids.length} tokens do not fit the context of ${contextLength}; ${remedy}${larger}`,
      );
    }
    const stray = ids.find((id) => id >= vocabSize);
    if (stray !== undefined)
      throw badFile(`${what}: the tokenizer gave id ${stray}, but the model has ${vocabSize} tokens`);
    return ids;
  }

  /** Runs `work` once earlier calls have made room. An abort rejects at once, while the work winds down in its turn. */
  inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const running = this.turns.take(async () => {
      signal.throwIfAborted();
      return work();
    });
    return abortable(running, signal);
  }
}
