// Checks the options of `generate` and `chat`.
import {
  arrayOf,
  boolean,
  type Check,
  check,
  checkOptions,
  describe,
  integer,
  invalid,
  isPlainObject,
  mismatch,
  number,
  oneOf,
  signal,
  string,
} from '../check.js';
import type { Sampling } from './decoder.js';
import { checkSchema, checkSize } from './structure/schema.js';
import type { GenerateOptions, ResponseFormat, Tool } from './types.js';

/** How far a temperature or a penalty may scale logits, which must stay finite as `f32`. */
const MAX_SCALE = 1e6;
/** 2³² over the golden ratio, the usual multiplier for mixing the bits of a hash. */
const GOLDEN_RATIO_32 = 0x9e3779b1;
/** As `ALTERNATIVES` in `src/generate/sampler.rs`. */
const MAX_LOGPROBS = 20;
const MAX_TOOLS = 128;

const plainObject = check<Record<string, unknown>>('an object', isPlainObject);
const stopString = check<string>('a string that is not empty', (value) => typeof value === 'string' && value !== '');
const toolName = check<string>(
  'a name of up to 128 letters, digits and "_-./"',
  (value) => typeof value === 'string' && /^[\w./-]{1,128}$/.test(value),
);
const sizedText: Check<string> = (value, what) => checkSize(string(value, what), what);

function choices(value: unknown, what: string): string[] {
  const list = arrayOf(string)(value, what);
  if (list.length === 0) throw mismatch(what, 'an array of at least one string', value);
  checkSize(list.join(), what);
  return list;
}

const FORMATS = {
  json: { schema: checkSchema },
  regex: { pattern: sizedText },
  choice: { choices },
  grammar: { grammar: sizedText },
};

function responseFormat(value: unknown, what: string): ResponseFormat {
  const type = oneOf('json', 'regex', 'choice', 'grammar')(plainObject(value, what).type, `${what}.type`);
  const [checked, [field]] = [
    checkOptions(what, value, { type: string, ...FORMATS[type] }),
    Object.keys(FORMATS[type]),
  ];
  if (type !== 'json' && !(field in checked)) throw invalid(`${what} of type '${type}' needs ${field}`);
  return checked as ResponseFormat;
}

function tools(value: unknown, what: string): Tool[] {
  const list = arrayOf((tool, what) => {
    const checked = checkOptions(what, plainObject(tool, what), {
      name: string,
      description: string,
      parameters: checkSchema,
    });
    oneOf('object')(checked.parameters?.type ?? 'object', `${what}.parameters.type`);
    return { ...checked, name: toolName(checked.name, `${what}.name`) };
  })(value, what);
  if (list.length > MAX_TOOLS) throw mismatch(what, `at most ${MAX_TOOLS} tools`, value);
  const twice = list.find(({ name }, nth) => list.findIndex((other) => other.name === name) < nth);
  if (twice) throw invalid(`${what} has ${describe(twice.name)} twice`);
  checkSize(JSON.stringify(list), what);
  return list;
}

function toolChoice(value: unknown, what: string): GenerateOptions['toolChoice'] {
  if (!isPlainObject(value)) return oneOf('auto', 'required', 'none')(value, what);
  return { name: string(checkOptions(what, value, { name: string }).name, `${what}.name`) };
}

const OF_GENERATE = {
  maxTokens: (value: unknown, what: string) => (value === Infinity ? value : integer(0)(value, what)),
  temperature: number(0, MAX_SCALE),
  topK: integer(0),
  topP: number(0, 1),
  minP: number(0, 1),
  repeatPenalty: number(1 / MAX_SCALE, MAX_SCALE),
  presencePenalty: number(-2, 2),
  frequencyPenalty: number(-2, 2),
  logitBias: plainObject,
  logprobs: integer(0, MAX_LOGPROBS),
  seed: integer(Number.MIN_SAFE_INTEGER),
  stop: (value: unknown, what: string) =>
    Array.isArray(value) ? arrayOf(stopString)(value, what) : [stopString(value, what)],
  responseFormat,
  splitReasoning: boolean,
  templateArgs: plainObject,
  signal,
};
const OF_CHAT = { ...OF_GENERATE, tools, toolChoice, parallelToolCalls: boolean };

export type Settings = Omit<GenerateOptions, 'logitBias'> & { stop?: string[]; logitBias?: Record<string, unknown> };

export function checkSettings(call: 'generate' | 'chat', options: unknown): Settings {
  const settings: Settings = checkOptions(call, options, call === 'chat' ? OF_CHAT : OF_GENERATE);
  const { tools = [], toolChoice, responseFormat, stop = [], templateArgs } = settings;
  if (responseFormat && stop.length > 0) throw invalid(`${call}: stop could cut an answer short of its responseFormat`);
  if (settings.tools && templateArgs?.tools) throw invalid(`${call}: pass tools or templateArgs.tools, not both`);
  if (toolChoice === 'required' && tools.length === 0) throw invalid(`${call}: toolChoice 'required' needs tools`);
  if (typeof toolChoice === 'object' && !tools.some(({ name }) => name === toolChoice.name))
    throw invalid(`${call}: toolChoice names ${describe(toolChoice.name)}, which is not among the tools`);
  return settings;
}

export function samplingOf(call: string, settings: Settings, vocabSize: number): Sampling {
  // The defaults of temperature, topK and topP are llama.cpp's.
  const { temperature = 0.8, topK = 40, topP = 0.95, minP = 0, seed = Math.floor(Math.random() * 2 ** 32) } = settings;
  const { repeatPenalty = 1, presencePenalty = 0, frequencyPenalty = 0, logitBias = {}, logprobs } = settings;
  const biases = Object.entries(logitBias).flatMap(([key, bias]) => [
    integer(0, vocabSize - 1)(/^\d+$/.test(key) ? Number(key) : key, `${call}: a key of logitBias`),
    bias === -Infinity ? bias : number(-MAX_SCALE, MAX_SCALE)(bias, `${call}: logitBias[${key}]`),
  ]);
  return {
    settings: Float32Array.from([
      temperature,
      topK,
      topP,
      minP,
      repeatPenalty,
      presencePenalty,
      frequencyPenalty,
      ...biases,
    ]),
    // The GPU takes 32 bits of seed, so the higher ones are folded in.
    seed: seed ^ Math.imul(seed / 2 ** 32, GOLDEN_RATIO_32),
    logprobs,
  };
}
