// Checks a caller's messages, and brings them into the form in which a chat template gets them.
import { describe, isPlainObject, mismatch } from '../../check.js';
import { unsupported } from '../../files/file.js';
import type { Json } from '../../files/json.js';

export interface Message extends Json {
  role: string;
  content?: string | unknown[] | null;
}

interface TextPart {
  type: 'text';
  text: string;
}

/** The types of content parts, in transformers and in OpenAI's API, that hold something other than text. */
const MEDIA_TYPE = /^(input_)?(image|audio|video|file)(_url)?$/;

/** A copy that holds only JSON's kinds of value, so that the template gets hold of no function or object of the page. */
export function plainCopy<T>(value: T, what: string): T {
  try {
    return JSON.parse(JSON.stringify(value));
  } catch {
    throw mismatch(what, 'plain data', value);
  }
}

const isPicture = (part: unknown): part is Json => isPlainObject(part) && part.type === 'image';

/** Each picture of messages that have not been checked yet, with its name for an error. */
export function pictureSources(messages: unknown, what: string): [source: unknown, what: string][] {
  return (Array.isArray(messages) ? messages : []).flatMap((message, index) =>
    partsOf(message ?? {}).flatMap((part, at): [unknown, string][] =>
      isPicture(part) ? [[part.image ?? part.url, `${what}[${index}].content[${at}].image`]] : [],
    ),
  );
}

/** A picture keeps only its place. */
function withoutPixels(message: Message): Message {
  if (!isPlainObject(message) || !partsOf(message).some(isPicture)) return message;
  const bare = ({ image, ...part }: Json) => (typeof image === 'string' ? { ...part, image } : part);
  return { ...message, content: partsOf(message).map((part) => (isPicture(part) ? bare(part) : part)) };
}

export function checkMessages(given: unknown, what: string): Message[] {
  if (!Array.isArray(given) || given.length === 0) throw mismatch(what, 'an array of at least one message', given);
  const messages = plainCopy(given.map(withoutPixels), what);
  for (const [index, message] of messages.entries()) {
    if (!isPlainObject(message)) throw mismatch(`${what}[${index}]`, 'an object', message);
    const { role, content, toolCalls = message.tool_calls } = message;
    if (typeof role !== 'string') throw mismatch(`${what}[${index}].role`, 'a string', role);
    const fits = typeof content === 'string' || Array.isArray(content) || (toolCalls && (content ?? null) === null);
    if (!fits) throw mismatch(`${what}[${index}].content`, 'a string or an array of parts', content);
    for (const [at, part] of partsOf(message as Message).entries()) {
      if (part?.type === 'text' && typeof part.text !== 'string')
        throw mismatch(`${what}[${index}].content[${at}].text`, 'a string', part.text);
    }
  }
  return messages;
}

function partsOf({ content }: Message): (Json | null)[] {
  return Array.isArray(content) ? (content as Json[]) : [];
}

/** The model would answer as if it had seen the picture or heard the sound. */
export function refuseMedia(messages: Message[], what: string, sees: boolean): void {
  for (const [index, message] of messages.entries()) {
    const media = partsOf(message).find(
      (part) => typeof part?.type === 'string' && MEDIA_TYPE.test(part.type) && !(sees && part.type === 'image'),
    );
    if (media)
      throw unsupported(
        `${what}[${index}] has a part of type ${describe(media.type)}; only text is supported, and { type: 'image', image } by a model that sees`,
      );
  }
}

/** Transformers gives a message's reasoning under both of the names that templates know. */
export function withReasoningAliases(message: Message): Message {
  const reasoning = message.reasoning_content ?? message.thinking ?? message.reasoning ?? null;
  return reasoning === null ? message : { thinking: reasoning, ...message, reasoning_content: reasoning };
}

export function withoutNulls(message: Message): Message {
  return Object.fromEntries(Object.entries(message).filter(([, value]) => value !== null)) as Message;
}

function textParts({ content }: Message): TextPart[] | undefined {
  const isText = (part: unknown) => isPlainObject(part) && part.type === 'text';
  return Array.isArray(content) && content.every(isText) ? (content as TextPart[]) : undefined;
}

/**
 * Joins each list of text parts into a string, except where the template reads such a list itself and a string would
 * not do as well. Trial renderings tell, since a template may treat each role differently.
 */
export function joinTextParts(messages: Message[], render: (messages: Message[]) => string): Message[] {
  if (!messages.some(textParts)) return messages;
  // Noncharacters, which Unicode keeps for use inside a program.
  const textMarker = (index: number) => `\ufdd0${index}\ufdd0`;
  const dumpMarker = (index: number) => `\ufdd1${index}\ufdd1`;
  const trial = (contentOf: (index: number) => Message['content']): ((index: number) => boolean) => {
    try {
      const text = render(messages.map((one, index) => (textParts(one) ? { ...one, content: contentOf(index) } : one)));
      return (index) => text.includes(textMarker(index)) && !text.includes(dumpMarker(index));
    } catch {
      return () => false;
    }
  };
  // A key that no template knows shows only if the whole part is printed.
  const readsParts = trial((index) => [{ type: 'text', text: textMarker(index), unknown: dumpMarker(index) }]);
  const readsString = trial(textMarker);
  return messages.map((message, index) => {
    const parts = textParts(message);
    if (!parts || (readsParts(index) && (parts.length > 1 || !readsString(index)))) return message;
    return { ...message, content: parts.map(({ text }) => text).join('') };
  });
}
