// POST /chat/completions.
import { arrayOf, boolean, check, integer, oneOf, string } from '../check.js';
import type { Model } from '../llm/model.js';
import type { ChatMessage, Chunk, GenerateOptions, Logprob, ResponseFormat, Tool } from '../llm/types.js';
import { ApiError } from './errors.js';
import { type Body, object, optionsOfChoices, readParameters, SAMPLING } from './parameters.js';
import { type Exchange, type Kind, respond } from './respond.js';

function part(value: unknown, what: string): unknown {
  const { type, image_url } = object(value, what);
  if (type !== 'image_url') return value;
  const { url, detail } = object(image_url, `${what}.image_url`);
  oneOf('auto', 'high')(detail ?? 'auto', `${what}.image_url.detail`);
  return { type: 'image', image: string(url, `${what}.image_url.url`) };
}

function message(value: unknown, what: string): ChatMessage {
  const { role, tool_calls: toolCalls, tool_call_id: toolCallId, ...rest } = object(value, what);
  oneOf('system', 'developer', 'user', 'assistant', 'tool')(role, `${what}.role`);
  if (Array.isArray(rest.content)) rest.content = arrayOf(part)(rest.content, `${what}.content`);
  const calls = { ...(toolCalls ? { toolCalls } : {}), ...(toolCallId ? { toolCallId } : {}) };
  return { ...rest, ...calls, role: role === 'developer' ? 'system' : role } as ChatMessage;
}

function responseFormat(value: unknown, what: string): ResponseFormat | undefined {
  const { type, json_schema } = object(value, what);
  if (oneOf('text', 'json_object', 'json_schema')(type, `${what}.type`) === 'text') return undefined;
  const { schema } = type === 'json_schema' ? object(json_schema, `${what}.json_schema`) : { schema: undefined };
  return { type: 'json', schema: (schema ?? undefined) as Body | undefined };
}

/** Arguments always follow the schema, whatever `strict` says. */
function tool(value: unknown, what: string): Tool {
  oneOf('function')(object(value, what).type, `${what}.type`);
  const { name, description, parameters } = object(object(value, what).function, `${what}.function`);
  return { name, description: description ?? undefined, parameters: parameters ?? undefined } as Tool;
}

function toolChoice(value: unknown, what: string): GenerateOptions['toolChoice'] {
  if (typeof value === 'string') return oneOf('auto', 'required', 'none')(value, what);
  return { name: string(tool(value, what).name, `${what}.function.name`) };
}

const PARAMETERS = {
  ...SAMPLING,
  messages: arrayOf(message),
  max_completion_tokens: integer(0),
  logprobs: boolean,
  top_logprobs: integer(0, 20),
  response_format: responseFormat,
  tools: arrayOf(tool),
  tool_choice: toolChoice,
  parallel_tool_calls: boolean,
  modalities: check("['text']", (value) => String(value) === 'text'),
  chat_template_kwargs: object,
};

function chatKind(model: Model): Kind {
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  const spelled = ({ token, logprob }: Logprob) => {
    const bytes = model.tokenBytes(token);
    return { token: decoder.decode(bytes), logprob, bytes: [...bytes] };
  };
  const logprobsOf = ({ logprobs }: Chunk) =>
    logprobs
      ? { content: logprobs.map((it) => ({ ...spelled(it), top_logprobs: it.top.map(spelled) })), refusal: null }
      : null;
  const extrasOf = ({ reasoning, toolCalls }: Chunk, isStreamed: boolean) => ({
    reasoning_content: reasoning || undefined,
    tool_calls: toolCalls?.map(({ id, name, arguments: values }, index) => ({
      ...(isStreamed && { index }),
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(values) },
    })),
  });
  return {
    idPrefix: 'chatcmpl-',
    object: 'chat.completion',
    streamedObject: 'chat.completion.chunk',
    whole: (answer) => ({
      message: {
        role: 'assistant',
        content: answer.text || (answer.toolCalls ? null : ''),
        refusal: null,
        ...extrasOf(answer, false),
      },
      logprobs: logprobsOf(answer),
    }),
    piece: (chunk, _, before) => ({
      delta: {
        ...(before === undefined && { role: 'assistant' }),
        content: chunk.text || undefined,
        ...extrasOf(chunk, true),
      },
      logprobs: logprobsOf(chunk),
    }),
  };
}

export function completeChat(model: Model, body: Body, exchange: Exchange): Promise<Response> {
  const given = readParameters(body, PARAMETERS, 'messages');
  if (given.top_logprobs !== undefined && !given.logprobs)
    throw new ApiError(400, 'top_logprobs needs logprobs to be true', 'invalid_value', 'top_logprobs');
  const answers = optionsOfChoices(given, exchange.control.signal).map((options) =>
    model.chat(given.messages ?? [], {
      ...options,
      maxTokens: given.max_completion_tokens ?? options.maxTokens,
      logprobs: given.logprobs ? (given.top_logprobs ?? 0) : undefined,
      responseFormat: given.response_format,
      tools: given.tools,
      toolChoice: given.tool_choice,
      parallelToolCalls: given.parallel_tool_calls,
      templateArgs: given.chat_template_kwargs,
      splitReasoning: true,
    }),
  );
  return respond(chatKind(model), answers, given, exchange);
}
