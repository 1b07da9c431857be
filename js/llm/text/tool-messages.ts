// Brings tools, calls and their results into the form that a chat template knows. What it lacks is written as text.
import { isPlainObject, mismatch } from '../../check.js';
import type { Json } from '../../files/json.js';
import { spacedJson, writeArguments } from '../structure/notations.js';
import { type CallSyntax, callSyntax, HERMES } from '../structure/syntax.js';
import type { Tool, ToolCall } from '../types.js';
import type { Message } from './conversation.js';

const textOf = ({ content }: Message): string =>
  Array.isArray(content) ? content.map((part) => (part as Json | null)?.text ?? '').join('') : (content ?? '');

/** In Weft's form, or in that of OpenAI and transformers. */
function callsOf(message: Message, what: string): ToolCall[] {
  const calls = message.toolCalls ?? message.tool_calls ?? [];
  if (!Array.isArray(calls)) throw mismatch(`${what}.toolCalls`, 'an array', calls);
  return calls.map((call, nth) => {
    const { name, arguments: given = {} } = call?.function ?? call ?? {};
    if (typeof name !== 'string') throw mismatch(`${what}.toolCalls[${nth}].name`, 'a string', name);
    try {
      const values: unknown = typeof given === 'string' ? JSON.parse(given || '{}') : given;
      if (isPlainObject(values)) return { id: call.id, name, arguments: values };
    } catch {}
    throw mismatch(`${what}.toolCalls[${nth}].arguments`, 'an object, or its JSON', given);
  });
}

function writeCalls(syntax: CallSyntax, calls: ToolCall[]): string {
  const each = calls.map((call) => call.name + syntax.afterName + writeArguments(syntax.arguments, call.arguments));
  return syntax.trigger + syntax.first + each.join(syntax.next) + syntax.last;
}

function instructions(tools: readonly Tool[]): string {
  const example = writeCalls(HERMES, [{ id: '', name: 'tool_name', arguments: { parameter: 'value' } }]);
  return `You may use these tools:\n${tools.map(spacedJson).join('\n')}\n\nTo call a tool, answer like this:\n${example}`;
}

function withText(message: Message, text: string): Message {
  const { content } = message;
  if (Array.isArray(content)) return { ...message, content: [{ type: 'text', text }, ...content] };
  return { ...message, content: text + (content ?? '') };
}

/** Each run of results becomes one message of the user's. */
function withResultsAsText(messages: Message[]): Message[] {
  const result: Message[] = [];
  for (const [index, message] of messages.entries()) {
    const text = `<tool_response>\n${textOf(message)}\n</tool_response>`;
    if (message.role !== 'tool') result.push(message);
    else if (messages[index - 1]?.role === 'tool') result[result.length - 1].content += `\n${text}`;
    else result.push({ role: 'user', content: text });
  }
  return result;
}

/** Gives the messages for `template`, and its variable `tools`. */
export function forTemplate(
  template: string,
  given: Message[],
  tools: readonly Tool[],
  what: string,
): { messages: Message[]; tools: Json[] | null } {
  const [syntax, names] = [callSyntax(template), new Map<unknown, string>()];
  const messages = given.map((message, index): Message => {
    const { toolCalls, tool_calls, toolCallId = message.tool_call_id, ...rest } = message;
    if (message.role === 'tool') return { name: names.get(toolCallId), ...rest, tool_call_id: toolCallId };
    const calls = callsOf(message, `${what}[${index}]`);
    for (const { id, name } of calls) names.set(id, name);
    if (calls.length === 0) return rest;
    if (!syntax || !template.includes('tool_calls'))
      return { ...rest, content: textOf(message) + writeCalls(syntax ?? HERMES, calls) };
    const written = calls.map(({ id, ...call }) => ({ id, type: 'function', function: call }));
    return { ...rest, content: rest.content ?? '', tool_calls: written };
  });
  // Some templates fail on a tool with no description or parameters.
  const listed = tools.map(({ name, description = '', parameters = { type: 'object', properties: {} } }) => ({
    type: 'function',
    function: { name, description, parameters },
  }));
  if (syntax) return { messages: JSON.parse(JSON.stringify(messages)), tools: tools.length > 0 ? listed : null };
  const [first, ...rest] = withResultsAsText(messages);
  return { messages: [tools.length > 0 ? withText(first, `${instructions(tools)}\n\n`) : first, ...rest], tools: null };
}
