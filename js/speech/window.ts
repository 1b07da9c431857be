// Decodes half a minute of sound, with the thresholds of Whisper's own decoder.
import { afterPrompt } from '../llm/answer.js';
import { freeTokens } from '../llm/draw.js';
import type { Loaded } from '../llm/loaded.js';
import { samplingOf } from '../llm/options.js';
import { isSteady } from './loudness.js';
import type { Vocabulary } from './vocabulary.js';

/** A loop is drawn again at the next of these. A text that is only unlikely stands: a random one would be worse. */
const TEMPERATURES = [0, 0.2, 0.4, 0.6, 0.8, 1];
/** A text that shrinks by more is a loop of repeats. */
const MOST_COMPRESSION = 2.4;
const LEAST_MEAN_LOGPROB = -1;
const MOST_NO_SPEECH = 0.6;

export interface Steering {
  /** Detected if it is not given. */
  language: string | undefined;
  task: 'transcribe' | 'translate';
  /** The tokens of text that is taken to have come before. */
  before: number[];
  signal: AbortSignal;
}

async function compression(text: string): Promise<number> {
  const plain = new Blob([text]);
  return plain.size / (await new Response(plain.stream().pipeThrough(new CompressionStream('deflate'))).blob()).size;
}

function probability(logits: Float32Array, token: number): number {
  return 1 / logits.reduce((sum, logit) => sum + Math.exp(logit - logits[token]), 0);
}

/** Gives the text and timestamps of the `samples` that the engine has heard, or nothing if there is no speech. */
export async function decodeWindow(
  { engine, info, text }: Loaded,
  vocabulary: Vocabulary,
  samples: Float32Array,
  { language: given, task, before, signal }: Steering,
): Promise<{ tokens: number[]; language: string } | undefined> {
  const logits = await afterPrompt(engine, { prompt: [vocabulary.start] }, signal, ({ sequence }) =>
    engine.logits(sequence),
  );
  const [language, noSpeech] = [
    given ?? vocabulary.likeliestLanguage(logits),
    probability(logits, vocabulary.noSpeech),
  ];
  if (noSpeech > MOST_NO_SPEECH && isSteady(samples)) return undefined;
  const prompt = [...before, ...vocabulary.opening(language, task)];
  const limit = Math.min(info.contextLength >> 1, info.contextLength - prompt.length);

  const draw = (temperature: number, seed: number) =>
    afterPrompt(engine, { prompt }, signal, async ({ sequence }) => {
      const sampling = samplingOf('transcribe', { temperature, seed, topK: 0, topP: 1, logprobs: 0 }, info.vocabSize);
      const result = { tokens: [] as number[], logprob: 0 };
      for await (const drawn of freeTokens({ engine, sequence, prompt, sampling, limit, signal })) {
        for (const { token, logprobs } of drawn) {
          result.logprob += logprobs?.logprob ?? 0;
          if (token === vocabulary.end) return result;
          result.tokens.push(token);
        }
      }
      return result;
    });

  let tokens: number[] = [];
  for (const [attempt, temperature] of TEMPERATURES.entries()) {
    const drawn = await draw(temperature, attempt);
    const isUnsure = drawn.logprob / (drawn.tokens.length + 1) < LEAST_MEAN_LOGPROB;
    if (isUnsure && noSpeech > MOST_NO_SPEECH) return undefined;
    tokens = drawn.tokens;
    const words = text.tokenizer.decode(tokens.filter((token) => token < vocabulary.end));
    if ((await compression(words.trim())) <= MOST_COMPRESSION) break;
  }
  return { tokens, language };
}
