// Turns messages into a prompt, in which only the template's own control tokens count.
import { isPlainObject, mismatch } from '../../check.js';
import { WeftError } from '../../errors.js';
import { unsupported } from '../../files/file.js';
import type { Json } from '../../files/json.js';
import type { Tool } from '../types.js';
import type { AddedToken } from './added-tokens.js';
import {
  checkMessages,
  joinTextParts,
  type Message,
  plainCopy,
  refuseMedia,
  withoutNulls,
  withReasoningAliases,
} from './conversation.js';
import { Template } from './jinja/template.js';
import { AUTHOR, type TracedText } from './jinja/traced-text.js';
import { Dict, fromJson, type Value } from './jinja/values.js';
import type { TextTools } from './tokenizer.js';
import { forTemplate } from './tool-messages.js';

const ROLES = ['system', 'user', 'assistant', 'tool'];
const ANY_ROLE = new RegExp(ROLES.join('|'));

function messageValue(message: Message): Value {
  const author = message.role === 'assistant' ? AUTHOR.assistant : AUTHOR.user;
  // A template may build a token from the role, as in `'<|' + role + '|>'`.
  const authorOf = (key: string) => (key === 'role' && /^\w+$/.test(message.role) ? AUTHOR.template : author);
  return new Dict(
    Object.entries(message).map(([key, value]) => [fromJson(key, author), fromJson(value, authorOf(key))]),
  );
}

/** What a template writes for a picture, and what takes the place of that for each. */
export interface Shown {
  marker: string;
  texts: string[];
}

function withPictures(prompt: TracedText, { marker, texts }: Shown): TracedText {
  let count = 0;
  const replaced = prompt.replace(new RegExp(marker.replaceAll('|', '\\|'), 'g'), (match) =>
    match.runs().every(({ author }) => author === AUTHOR.template) ? (texts[count++] ?? '') : match,
  );
  if (count === texts.length) return replaced;
  throw unsupported(`chat: this model's template has places for ${count} of the ${texts.length} pictures`);
}

export class Chat {
  readonly #templates = new Map<string, Template>();

  constructor(private readonly tools: TextTools) {}

  text(call: string, messages: unknown, args: unknown): string {
    return this.#prompt(call, checkMessages(messages, `${call}: messages`), args).prompt.text;
  }

  /** The prompt is tokenized as a whole, and the author of each character decides where a control token counts. */
  ids(call: string, given: unknown, args: unknown, tools?: readonly Tool[], pictures?: Shown): number[] {
    const messages = checkMessages(given, `${call}: messages`);
    refuseMedia(messages, `${call}: messages`, pictures !== undefined);
    const { prompt: rendered, template } = this.#prompt(call, messages, args, tools);
    const prompt = pictures ? withPictures(rendered, pictures) : rendered;
    const { tokenizer, chatNeedsBos } = this.tools;
    const written = this.#tokensWritten(template, prompt);
    const ids = tokenizer.encodeGuarded(prompt.text, {
      isControl: (token) => token.special || written.has(token.id),
      counts(token, start, end) {
        const authors = prompt.authors.slice(start, end);
        // An earlier answer holds tokens such as `<think>` because the model wrote them.
        return !authors.includes(AUTHOR.user) && !(token.special && authors.includes(AUTHOR.assistant));
      },
    });
    return chatNeedsBos ? tokenizer.withOneBos(ids) : ids;
  }

  /** The ids of the added tokens that the template writes, for these messages or for others. */
  #tokensWritten(template: Template, prompt: TracedText): Set<number> {
    const { added } = this.tools.tokenizer;
    const tokensIn = (texts: string[]): AddedToken[] =>
      texts.flatMap((text) => Array.from(added.find(text), ({ token }) => token));
    const ownText = prompt.runs().flatMap(({ text, author }) => (author === AUTHOR.template ? text : []));
    const found = tokensIn([...template.literals, ...new Set(ownText)]);
    const forOtherRoles = tokensIn(
      found.flatMap(({ content }) => ROLES.map((role) => content.replace(ANY_ROLE, role))),
    );
    // Gemma has added tokens for runs of white space, which are ordinary text.
    return new Set([...found, ...forOtherRoles].filter(({ content }) => content.trim() !== '').map(({ id }) => id));
  }

  #source(hasTools: boolean): string {
    const { templates } = this.tools;
    const source = (hasTools ? templates.toolUse : undefined) ?? templates.default;
    if (source === undefined) {
      const kind = templates.toolUse === undefined ? '' : ' for a chat without tools';
      throw unsupported(`this model has no chat template${kind}; pass a prompt to generate instead`);
    }
    return source;
  }

  #prompt(
    call: string,
    messages: Message[],
    args: unknown = {},
    tools?: readonly Tool[],
  ): { prompt: TracedText; template: Template } {
    if (!isPlainObject(args)) throw mismatch(`${call}: templateArgs`, 'an object', args);
    const defaults = { ...this.tools.namedTokens, add_generation_prompt: true, tools: null, documents: null };
    const settings: Json = { ...defaults, ...plainCopy(args, `${call}: templateArgs`) };
    // Calls in a template's own form, with no `tools` option, reach it as they are.
    const usesTools = tools !== undefined || messages.some((message) => 'toolCalls' in message);
    const source = this.#source(usesTools || settings.tools !== null);
    const template = this.#templates.get(source) ?? new Template(source);
    this.#templates.set(source, template);
    const adapted = usesTools ? forTemplate(source, messages, tools ?? [], `${call}: messages`) : undefined;
    const given = adapted?.messages ?? messages;
    settings.tools ??= adapted?.tools ?? null;
    const variables = Object.fromEntries(
      // Arguments such as `bos_token` are meant to be tokens.
      Object.entries(settings).map(([key, value]) => [
        key,
        fromJson(value, key.endsWith('_token') ? AUTHOR.template : AUTHOR.user),
      ]),
    );
    const render = (messages: Message[]) => template.render({ ...variables, messages: messages.map(messageValue) });
    const renderJoined = (messages: Message[]) => render(joinTextParts(messages, (trial) => render(trial).text));
    try {
      return { template, prompt: renderJoined(given.map(withoutNulls).map(withReasoningAliases)) };
    } catch (error) {
      // Transformers leaves out keys that are null, but DeepSeek's templates know a tool call by `content is none`.
      const hasNull = given.some(({ content }) => content === null);
      if (!hasNull || !(error instanceof WeftError) || error.code !== 'invalid-argument') throw error;
      return { template, prompt: renderJoined(given.map(withReasoningAliases)) };
    }
  }
}
