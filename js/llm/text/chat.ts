// Turns messages into a prompt, in which only the template's own special tokens count.
import { invalid, isPlainObject, mismatch } from '../../check.js';
import { unsupported } from '../../files/file.js';
import { trim } from './normalizers.js';
import { compileTemplate } from './template.js';
import type { TextTools } from './tokenizer.js';

/** Unicode keeps these 32 code points for use inside a program, and the 6,400 after `PRIVATE` for anyone's. */
const NONCHARACTERS = 0xfdd0;
const PRIVATE = 0xe000;

/** A copy that holds only JSON's kinds of value, so that the template gets hold of no function or object of the page. */
function plainCopy(value: unknown, what: string): string {
  try {
    return JSON.stringify(value);
  } catch {
    throw mismatch(what, 'plain data', value);
  }
}

function checkMessages(messages: unknown, what: string): void {
  if (!Array.isArray(messages) || messages.length === 0)
    throw mismatch(what, 'an array of at least one message', messages);
  for (const [index, message] of messages.entries()) {
    if (typeof message !== 'object' || message === null) throw mismatch(`${what}[${index}]`, 'an object', message);
    const { role, content, tool_calls } = message;
    if (typeof role !== 'string') throw mismatch(`${what}[${index}].role`, 'a string', role);
    const fits = typeof content === 'string' || Array.isArray(content) || (tool_calls && (content ?? null) === null);
    if (!fits) throw mismatch(`${what}[${index}].content`, 'a string', content);
  }
}

function unusedCharacter(text: string): string {
  const used = new Set(text.match(/[\ue000-\ufdef]/g));
  for (let index = 0; index < 32 + 6400; index++) {
    const character = String.fromCharCode(index < 32 ? NONCHARACTERS + index : PRIVATE + index - 32);
    if (!used.has(character)) return character;
  }
  throw invalid('the messages hold every private-use character; remove one');
}

export class Chat {
  #render: ((variables: Record<string, unknown>) => string) | undefined;

  constructor(private readonly tools: TextTools) {}

  /** The template's variables, as JSON. */
  #variables(call: string, messages: unknown, args: unknown = {}): [given: string, tokens: Record<string, unknown>] {
    checkMessages(messages, `${call}: messages`);
    if (!isPlainObject(args)) throw mismatch(`${call}: templateArgs`, 'an object', args);
    const json = plainCopy({ add_generation_prompt: true, ...args, messages }, `${call}: messages and templateArgs`);
    // Arguments such as `bos_token` are meant to be special tokens.
    const tokens = Object.entries(JSON.parse(json)).filter(([key]) => key.endsWith('_token'));
    return [json, { ...this.tools.namedTokens, ...Object.fromEntries(tokens) }];
  }

  #text(variables: Record<string, unknown>): string {
    const { template } = this.tools;
    if (template === undefined) throw unsupported('this model has no chat template; pass a prompt to generate instead');
    this.#render ??= compileTemplate(template);
    return this.#render(variables);
  }

  text(call: string, messages: unknown, args: unknown): string {
    const [json, tokens] = this.#variables(call, messages, args);
    return this.#text({ ...JSON.parse(json), ...tokens });
  }

  /**
   * The prompt's ids. A mark goes before any special token's text in the messages, passes through the template, and
   * tells the tokenizer to leave that text alone. So the prompt is still tokenized as a whole.
   */
  ids(call: string, messages: unknown, args: unknown): number[] {
    const [json, tokens] = this.#variables(call, messages, args);
    const mark = unusedCharacter(json + this.tools.template);
    const marked = JSON.parse(json, (_, value: unknown) => {
      if (typeof value === 'string') return this.#mark(value, mark);
      if (!isPlainObject(value)) return value;
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [this.#mark(key, mark), item]));
    });
    return this.tools.tokenizer.encodeMarked(this.#text({ ...marked, ...tokens }), mark);
  }

  #mark(text: string, mark: string): string {
    const { specials } = this.tools.tokenizer;
    // The start of a token at the end of one message could be finished by the next.
    const trimmed = trim(text, false, true);
    let [marked, start] = ['', 0];
    for (let index = 0; index < text.length; index++) {
      if (!specials.at(text, index) && !specials.startsAt(trimmed, index)) continue;
      marked += text.slice(start, index) + mark;
      start = index;
    }
    return marked + text.slice(start);
  }
}
