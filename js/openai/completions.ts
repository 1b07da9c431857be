// POST /completions.
import { boolean, check, integer, mismatch } from '../check.js';
import type { Model } from '../llm/model.js';
import type { Chunk } from '../llm/types.js';
import { ApiError } from './errors.js';
import { type Body, MAX_CHOICES, optionsOfChoices, readParameters, SAMPLING } from './parameters.js';
import { type Exchange, type Kind, respond } from './respond.js';

type Prompt = string | number[];

/** OpenAI's default for this route. */
const DEFAULT_TOKENS = 16;

function prompts(value: unknown, what: string): Prompt[] {
  const list = Array.isArray(value) && typeof value[0] !== 'number' ? value : [value];
  if (list.length > 0 && list.length <= MAX_CHOICES && list.every((it) => typeof it === 'string' || Array.isArray(it)))
    return list;
  throw mismatch(what, `a text or token ids, or 1 to ${MAX_CHOICES} of them`, value);
}

const PARAMETERS = {
  ...SAMPLING,
  prompt: prompts,
  echo: boolean,
  logprobs: integer(0, 20),
  best_of: check('1', (value) => value === 1),
};

/** `echoOf` gives the text that comes before a choice's own. */
function textKind(model: Model, echoOf: (index: number) => string): Kind {
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  const spell = (token: number) => decoder.decode(model.tokenBytes(token));
  const piece = ({ text, logprobs }: Chunk, index: number, before?: string) => {
    const tokens = logprobs?.map(({ token }) => spell(token)) ?? [];
    let end = before?.length ?? 0;
    const text_offset = tokens.map((token) => {
      end += token.length;
      return end - token.length;
    });
    const top_logprobs = logprobs?.map(({ top }) =>
      Object.fromEntries([...top].reverse().map((it) => [spell(it.token), it.logprob])),
    );
    return {
      text: (before === undefined ? echoOf(index) : '') + text,
      logprobs: logprobs
        ? { tokens, token_logprobs: logprobs.map((it) => it.logprob), top_logprobs, text_offset }
        : null,
    };
  };
  return { idPrefix: 'cmpl-', object: 'text_completion', streamedObject: 'text_completion', whole: piece, piece };
}

export function completeText(model: Model, body: Body, exchange: Exchange): Promise<Response> {
  const given = readParameters(body, PARAMETERS, 'prompt');
  const { prompt: all = [], echo, logprobs, n = 1 } = given;
  if (echo && logprobs !== undefined)
    throw new ApiError(
      400,
      "echo cannot be combined with logprobs, which a prompt's tokens lack",
      'unsupported_value',
      'echo',
    );
  const choices = optionsOfChoices({ max_tokens: DEFAULT_TOKENS, ...given }, exchange.control.signal);
  const answers = all.flatMap((prompt) => choices.map((options) => model.generate(prompt, { ...options, logprobs })));
  const textOf = (prompt: Prompt) => (typeof prompt === 'string' ? prompt : model.detokenize(prompt));
  return respond(
    textKind(model, (index) => (echo ? textOf(all[Math.floor(index / n)]) : '')),
    answers,
    given,
    exchange,
  );
}
