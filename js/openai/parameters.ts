// Reads the parameters of a request. One that is not known is refused, since it might change the answer.
import { boolean, type Check, check, checkOptions, integer, isPlainObject, number, string } from '../check.js';
import type { GenerateOptions } from '../llm/types.js';
import { ApiError } from './errors.js';

export type Body = Record<string, unknown>;
type Read<Checks extends Record<string, Check<unknown>>> = { [Key in keyof Checks]?: ReturnType<Checks[Key]> };

/** They concern accounts, storage or speed. */
const WITHOUT_EFFECT = /^(model|user|metadata|store|service_tier|safety_identifier|prediction|prompt_cache_\w+)$/;
/** As at OpenAI. */
export const MAX_CHOICES = 128;

export const object = check<Body>('an object', isPlainObject);

export function readParameters<Checks extends Record<string, Check<unknown>>>(
  body: Body,
  checks: Checks,
  required: keyof Checks & string,
): Read<Checks> {
  const entries = Object.entries({ [required]: undefined, ...body });
  const used = entries.filter(([key, value]) => (value !== null || key === required) && !WITHOUT_EFFECT.test(key));
  const read = ([key, value]: [string, unknown]) => {
    if (!Object.hasOwn(checks, key)) throw new ApiError(400, `${key} is not supported`, 'unsupported_parameter', key);
    try {
      return [key, checks[key](value, key)];
    } catch (error) {
      throw ApiError.from(error, key);
    }
  };
  return Object.fromEntries(used.map(read));
}

/** Those of both kinds of completion. The last three are vLLM's. */
export const SAMPLING = {
  n: integer(1, MAX_CHOICES),
  stream: boolean,
  stream_options: (value: unknown, what: string) =>
    checkOptions(what, value, { include_usage: boolean, include_obfuscation: boolean }),
  max_tokens: integer(0),
  temperature: number(0, 2),
  top_p: number(0, 1),
  seed: integer(Number.MIN_SAFE_INTEGER),
  stop: (value: unknown, what: string) => [value].flat().map((stop) => string(stop, what)),
  presence_penalty: number(-2, 2),
  frequency_penalty: number(-2, 2),
  logit_bias: (value: unknown, what: string) =>
    Object.fromEntries(Object.entries(object(value, what)).map(([id, bias]) => [id, number(-100, 100)(bias, what)])),
  top_k: integer(0),
  min_p: number(0, 1),
  repetition_penalty: number(0),
};

export type SamplingParameters = Read<typeof SAMPLING>;

/** The options of each of the `n` choices, with OpenAI's defaults. */
export function optionsOfChoices(given: SamplingParameters, signal: AbortSignal): GenerateOptions[] {
  return Array.from({ length: given.n ?? 1 }, (_, choice) => ({
    maxTokens: given.max_tokens,
    temperature: given.temperature ?? 1,
    topP: given.top_p ?? 1,
    topK: given.top_k ?? 0,
    minP: given.min_p,
    seed: given.seed === undefined ? undefined : given.seed - Math.sign(given.seed || -1) * choice,
    stop: given.stop,
    repeatPenalty: given.repetition_penalty,
    presencePenalty: given.presence_penalty,
    frequencyPenalty: given.frequency_penalty,
    logitBias: given.logit_bias,
    signal,
  }));
}
