// `weftml/openai` under the real `openai` package and the AI SDK.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { embedMany, generateText, Output, streamText, tool } from 'ai';
import OpenAI from 'openai';
import { createFetch } from 'weftml/openai';
import { z } from 'zod';
import { fixture } from '../llm/support/browser.mjs';
import { IM_END, modelFiles, PROMPT, tinyModel } from '../llm/support/models.mjs';
import { collect } from '../llm/support/page.mjs';
import { loadFiles, scripted } from '../llm/support/scripted.mjs';

const [llama, bert] = await Promise.all(['llama', 'bert'].map((name) => loadFiles(modelFiles(tinyModel(name)))));
const clientOf = (models) => new OpenAI({ fetch: createFetch(models), apiKey: 'none' });
const providerOf = (models) =>
  createOpenAICompatible({
    name: 'weft',
    baseURL: 'http://weft.invalid/v1',
    fetch: createFetch(models),
    supportsStructuredOutputs: true,
    includeUsage: true,
  });
const client = clientOf({ llama, 'org/bert': bert });
const messages = [{ role: 'user', content: 'Go' }];
const chat = { model: 'llama', messages, max_tokens: 8, logit_bias: { [IM_END]: -100 } };

test('a chat completion is the same streamed or not, with n, usage and logprobs', async () => {
  const request = { ...chat, n: 2, seed: 5, logprobs: true, top_logprobs: 2, user: 'u', stop: null };
  const whole = await client.chat.completions.create(request);
  const streamed = await client.chat.completions
    .stream({ ...request, stream_options: { include_usage: true } })
    .finalChatCompletion();
  const own = await collect(
    llama.chat(messages, { maxTokens: 8, seed: 5, temperature: 1, topK: 0, topP: 1, logitBias: chat.logit_bias }),
  );
  const [first, second] = whole.choices;
  assert.deepEqual([first.message.content, first.finish_reason, second.index], [own.text, 'length', 1]);
  assert.notEqual(second.message.content, own.text);
  assert.deepEqual(
    first.logprobs.content.flatMap(({ bytes }) => bytes),
    own.tokens.flatMap((id) => [...llama.tokenBytes(id)]),
  );
  assert.ok(
    first.logprobs.content.every(({ top_logprobs: top, logprob }) => top.length === 2 && top[0].logprob >= logprob),
  );
  const gist = ({ choices, usage }) => [
    usage.total_tokens,
    ...choices.map((it) => [it.message.content, it.logprobs.content.length]),
  ];
  assert.deepEqual(gist(streamed), gist(whole));
  assert.equal(whole.usage.total_tokens, own.usage.promptTokens + 16);
});

test("a text completion gives transformers' greedy tokens, for each prompt", async () => {
  const expected = llama.detokenize(fixture('tiny').llama.greedy.slice(0, 16));
  const request = { model: 'llama', prompt: [PROMPT, [1]], temperature: 0, logprobs: 1 };
  const { choices, usage } = await client.completions.create(request);
  assert.deepEqual(
    [choices[0].text, choices[0].logprobs.token_logprobs.length, usage.prompt_tokens],
    [expected, 16, 46],
  );
  const texts = ['', ''];
  for await (const { choices } of await client.completions.create({ ...request, stream: true }))
    texts[choices[0].index] += choices[0].text;
  assert.deepEqual(texts, [expected, choices[1].text]);
  const echoed = await client.completions.create({ model: 'llama', prompt: 'Hi', echo: true, max_tokens: 0 });
  assert.equal(echoed.choices[0].text, 'Hi');
});

test('embeddings come as base64 or as numbers, and models are listed', async () => {
  const [input, model] = [['a b', 'c'], 'org/bert'];
  const expected = (await bert.embed(input)).map((vector) => [...vector]);
  for (const encoding_format of [undefined, 'float']) {
    const { data, usage } = await client.embeddings.create({ model, input, encoding_format });
    assert.deepEqual([data.map(({ embedding }) => [...embedding]), usage.total_tokens], [expected, 7]);
  }
  const [{ embedding }] = (await client.embeddings.create({ model, input: 'c', dimensions: 4 })).data;
  assert.ok(embedding.length === 4 && Math.abs(Math.hypot(...embedding) - 1) < 1e-6);
  assert.deepEqual(
    (await embedMany({ model: providerOf(bert).embeddingModel('any'), values: input })).embeddings,
    expected,
  );
  assert.deepEqual(
    (await client.models.list()).data.map(({ id }) => id),
    ['llama', model],
  );
  assert.equal((await client.models.retrieve(model)).id, model);
});

test('calls, reasoning and schemas reach both clients', async () => {
  const parameters = z.object({ city: z.string() });
  const script = '<think>Hm.</think>\n\n<tool_call>\n{"name": "get", "arguments": {"city": "Oslo"}}\n</tool_call>';
  const template = '{# tools <tool_call> "arguments" tool_calls #}Go';
  const model = await scripted({ script, template, messages });
  const request = {
    model: 'any',
    messages,
    temperature: 0,
    tools: [{ type: 'function', function: { name: 'get', parameters: z.toJSONSchema(parameters) } }],
  };
  const { completions } = clientOf(model).chat;
  for (const { choices } of [
    await completions.create(request),
    await completions.stream(request).finalChatCompletion(),
  ]) {
    const [{ message, finish_reason }] = choices;
    const { name, arguments: values } = message.tool_calls[0].function;
    assert.deepEqual([message.content, name, values, finish_reason], [null, 'get', '{"city":"Oslo"}', 'tool_calls']);
    const result = { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'Rain' };
    await completions.create({ ...request, max_tokens: 1, messages: [...messages, message, result] });
  }
  const asked = {
    model: providerOf(model)('any'),
    messages,
    temperature: 0,
    tools: { get: tool({ inputSchema: parameters, execute: ({ city }) => `${city}!` }) },
  };
  for (const result of [await generateText(asked), streamText(asked)]) {
    assert.deepEqual([await result.reasoningText, (await result.toolResults)[0].output], ['Hm.', 'Oslo!']);
  }
  const schema = z.object({ sure: z.boolean() });
  const { output } = await generateText({
    model: providerOf(await scripted({ script: 'No', template: 'Go', messages }))('any'),
    messages,
    temperature: 0,
    output: Output.object({ schema }),
    providerOptions: { weft: { logit_bias: { 123: 100 } } },
  });
  assert.equal(typeof output.sure, 'boolean');
});

test("errors have OpenAI's statuses and shape", async () => {
  const failure = (request) =>
    request.then(assert.fail, ({ status, code, param, error }) => `${status} ${code} ${param} ${error.message}`);
  for (const [change, expected] of [
    [{ model: 'gpt' }, /^404 model_not_found model /],
    [{ reasoning_effort: 'low' }, /^400 unsupported_parameter reasoning_effort /],
    [{ modalities: ['audio'] }, /^400 invalid_value modalities /],
    [{ temperature: 3 }, /^400 invalid_value temperature /],
    [{ messages: undefined }, /^400 invalid_value messages /],
    [{ top_logprobs: 1 }, /^400 invalid_value top_logprobs /],
    [{ tools: [{ type: 'custom' }] }, /^400 invalid_value tools /],
    [{ messages: [{ role: 'user', content: 'a'.repeat(3000) }], stream: true }, /^400 context_length_exceeded /],
    [
      { response_format: { type: 'json_schema', json_schema: { schema: { not: {} } } }, stream: true },
      /^400 unsupported_value .*not/,
    ],
    [{ model: 'org/bert' }, /^400 unsupported_value /],
  ]) {
    assert.match(await failure(client.chat.completions.create({ ...chat, ...change })), expected);
  }
  assert.match(
    await failure(client.completions.create({ model: 'llama', prompt: '', suffix: 'a' })),
    /^400 .* suffix /,
  );
  assert.match(await failure(client.responses.create({ model: 'llama', input: '' })), /^404 unknown_url /);
  assert.equal(
    (await createFetch(llama)('http://weft.invalid/completions', { method: 'POST', body: '{' })).status,
    400,
  );
  assert.throws(() => createFetch({ llama: Promise.resolve(llama) }), { code: 'invalid-argument' });
});

test('an abort, or leaving a stream, stops the work', async () => {
  const long = { ...chat, max_tokens: 2000, temperature: 0 };
  const own = await collect(llama.chat(messages, { maxTokens: 500, temperature: 0, logitBias: chat.logit_bias }));
  const prompt = [...llama.tokenize(llama.applyChatTemplate(messages)), ...own.tokens];
  const cached = async () => (await collect(llama.generate(prompt, { maxTokens: 0 }))).usage.cachedTokens;
  for await (const _ of await client.chat.completions.create({ ...long, stream: true })) break;
  assert.ok((await cached()) < 400);
  const control = new AbortController();
  const request = client.chat.completions.create(long, { signal: control.signal });
  setImmediate(() => control.abort());
  await assert.rejects(request, OpenAI.APIUserAbortError);
  assert.ok((await cached()) < 400);
});
