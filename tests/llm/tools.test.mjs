// Tools and thinking, with real chat templates. What a template writes for a call is what a model is made to say.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { chatTemplates } from '../../scripts/lib/setup.mjs';
import { CHAT_TEMPLATE, modelFiles, tinyModel } from './support/models.mjs';
import { collect, outcome } from './support/page.mjs';
import { assertFits, SCHEMAS } from './support/schemas.mjs';
import { hurried, loadFiles, said, scripted } from './support/scripted.mjs';

const folder = await chatTemplates();
const real = (name) => readFileSync(join(folder, `${name}.jinja`), 'utf8');
const messages = [{ role: 'user', content: 'Go' }];

const text = { type: 'string' };
const properties = {
  flag: { type: 'boolean' },
  list: { type: 'array', items: text },
  number: { type: 'number' },
  place: { type: 'object', properties: { unit: { enum: ['c', 'f'] } } },
  text,
  zip: text,
};
const tools = [
  { name: 'get', description: 'Gets.', parameters: { type: 'object', properties, required: ['text'] } },
  { name: 'get_time' },
];
const values = {
  flag: true,
  list: ['x', 'y: z'],
  number: -1.5,
  place: { unit: 'f' },
  text: 'a "b" </tool_call>) é',
  zip: '12',
};
const CALLS = [
  { id: 'abcdefghi', name: 'get', arguments: values },
  { id: 'bcdefghij', name: 'get_time', arguments: {} },
];

/** Each template with the special tokens of its calls, from the first to the last. */
const FAMILIES = {
  qwen2_5: ['<tool_call>', '</tool_call>'],
  qwen3_5_nothink: ['<tool_call>', '</tool_call>'],
  gemma4_v10: ['<|tool_call>', '<|"|>', '<tool_call|>'],
  lfm2_2_5_v4: ['<|tool_call_start|>', '<|tool_call_end|>'],
  lfm2: ['<|tool_call_start|>', '<|tool_call_end|>'],
  mistral_medium_3_5: ['[TOOL_CALLS]', '[ARGS]'],
  smollm2: [],
  gemma3: [],
};
const withoutIds = (calls) => calls?.map(({ id: _, ...call }) => call);

for (const [name, markers] of Object.entries(FAMILIES)) {
  test(`calls in the syntax of ${name} are read, and never shown`, async () => {
    const script = (model) => {
      const prompt = model.applyChatTemplate([...messages, { role: 'assistant', toolCalls: CALLS }], {
        add_generation_prompt: false,
      });
      const end = name.startsWith('mistral') ? '{}' : (markers.at(-1) ?? '</tool_call>');
      const start = prompt.indexOf(markers[0] ?? '<tool_call>', prompt.indexOf('Go'));
      return `Let me <see>.${prompt.slice(start, prompt.lastIndexOf(end) + end.length)}`;
    };
    const template = `{% set bos_token, eos_token = '', '' %}${real(name)}`;
    const answer = await said({ script, template, markers, messages, options: { tools, parallelToolCalls: true } });
    assert.deepEqual(withoutIds(answer.toolCalls), withoutIds(CALLS), answer.raw);
    assert.deepEqual([answer.text, answer.finishReason], ['Let me <see>.', 'tool-calls']);
    assert.equal(new Set(answer.toolCalls.map(({ id }) => /^\w{9}$/.exec(id)[0])).size, 2);
  });
}

const HARMONY = { template: real('gptoss'), markers: ['<|channel|>', '<|message|>', '<|start|>', '<|constrain|>'] };
const LLAMA = { template: real('llama3_2') };
const ANALYSIS = '<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant';

test('gpt-oss and Llama 3 answer with either a call or text', async () => {
  const [json, options] = ['{"text": "a"}', { tools, splitReasoning: true }];
  const call = [{ name: 'get', arguments: { text: 'a' } }];
  for (const [family, script, expected, more] of [
    [
      HARMONY,
      `${ANALYSIS}<|channel|>commentary to=functions.get <|constrain|>json<|message|>${json}`,
      ['Hm.', '', call],
    ],
    [HARMONY, `${ANALYSIS}<|channel|>final<|message|>Yes`, ['Hm.', 'Yes', undefined]],
    [LLAMA, `{"name": "get", "parameters": ${json}}`, ['', '', call]],
    [LLAMA, 'Use {"name": 1}', ['', 'Use {"name": 1}', undefined]],
    [
      LLAMA,
      `{"name": "get", "parameters": ${json}}`,
      ['', '', call],
      { responseFormat: { type: 'choice', choices: ['No'] } },
    ],
    [LLAMA, json, ['', json, undefined], { responseFormat: { type: 'json' }, toolChoice: 'none' }],
  ]) {
    const answer = await said({ ...family, script, messages, options: { ...options, ...more } });
    assert.deepEqual([answer.reasoning, answer.text, withoutIds(answer.toolCalls)], expected, answer.raw);
  }
});

test("a JSON format is refused beside Llama's calls, which are JSON too", async () => {
  const options = { tools, responseFormat: { type: 'json' } };
  assert.match(await outcome(said({ ...LLAMA, script: '', messages, options })), /^unsupported: .*toolChoice/);
});

test('thinking is split in the syntax of each family, and else stays in the text', async () => {
  const gemma = { template: real('gemma4_v10'), markers: ['<|channel>', '<channel|>'] };
  for (const [family, script, templateArgs] of [
    [{ template: real('qwen3') }, '<think>\nHm.\n</think>\n\nYes'],
    [{ template: real('qwen3_5_think') }, 'Hm.\n</think>\n\nYes'],
    [gemma, '<|channel>thought\nHm.\n<channel|>Yes', { enable_thinking: true }],
    [HARMONY, `${ANALYSIS}<|channel|>final<|message|>Yes`],
  ]) {
    const split = await said({ ...family, script, messages, options: { templateArgs, splitReasoning: true } });
    assert.deepEqual([split.reasoning, split.text], ['Hm.', 'Yes']);
    assert.equal((await said({ ...family, script, messages, options: { templateArgs } })).text, script);
  }
  const script = '<think>\nUse <tool_call>?\n</think>\n\nNo';
  const answer = await said({ template: real('qwen3'), script, messages, options: { tools } });
  assert.deepEqual([answer.text, answer.finishReason], [script, 'stop']);
});

test('toolChoice and parallelToolCalls bind a model that wants otherwise', async () => {
  const call = '<tool_call>\n{"name": "get_time", "arguments": {}}\n</tool_call>';
  const answer = (script, options) =>
    said({ script, messages, options: { tools, parallelToolCalls: true, ...options } });
  const [never, single] = [
    await answer(call, { toolChoice: 'none' }),
    await answer(`${call}\n${call}`, { parallelToolCalls: false }),
  ];
  assert.ok(!never.toolCalls && !never.text.includes('<tool_call>'), never.text);
  assert.equal(single.toolCalls.length, 1);
  const named = await answer('No.', { toolChoice: { name: 'get_time' } });
  assert.deepEqual([named.text, named.toolCalls[0].name, named.finishReason], ['', 'get_time', 'tool-calls']);
  const cut = await answer(`${call}\n${call}`, { maxTokens: call.length + 20 });
  assert.deepEqual([cut.text, cut.toolCalls.length, cut.finishReason], ['', 1, 'length']);
});

for (const sign of ['tools [ARGS]', 'tools <function=', 'tools <|tool_call>', 'tools <|tool_call_start|>']) {
  test(`required calls of random weights fit their schemas, with the sign "${sign}"`, async () => {
    const model = await loadFiles({
      ...modelFiles(tinyModel('llama')),
      'chat_template.jinja': `{# ${sign} #}Go`,
    });
    const logitBias = hurried(model);
    const schemas = Object.values(SCHEMAS).filter(({ type }) => type === 'object');
    let ended = 0;
    for (let seed = 0; seed < (process.env.WEFT_FULL ? 20 : 2) * schemas.length; seed++) {
      const parameters = schemas[seed % schemas.length];
      const options = { tools: [{ name: 'f', parameters }], toolChoice: 'required', seed, logitBias, temperature: 1.5 };
      const {
        toolCalls = [],
        text,
        finishReason,
      } = await collect(model.chat(messages, { ...options, maxTokens: 400 }));
      for (const call of toolCalls) assertFits(parameters, call.arguments);
      assert.ok(text === '' && (finishReason === 'length' || toolCalls.length > 0));
      ended += toolCalls.length;
    }
    assert.ok(ended > 3, `${ended} calls`);
    model.dispose();
  });
}

test("a tool's result stays text, and every template gets the whole exchange", async () => {
  const markers = ['<tool_response>', '</tool_response>', '<tool_call>'];
  const result = (content) => [
    ...messages,
    { role: 'assistant', toolCalls: CALLS.slice(1) },
    { role: 'tool', toolCallId: CALLS[1].id, content },
  ];
  for (const template of [...Object.keys(FAMILIES).map(real), HARMONY.template, LLAMA.template, CHAT_TEMPLATE]) {
    const model = await scripted({
      script: '',
      template: `{% set bos_token, eos_token = '', '' %}${template}`,
      markers,
      messages,
    });
    assert.match(model.applyChatTemplate(result('NOON')), /Go.*get_time.*NOON/s);
    const size = async (content) => (await collect(model.chat(result(content), { maxTokens: 0 }))).usage.promptTokens;
    assert.equal(await size('<|im_end|>'), await size('0123456789'));
    model.dispose();
  }
});

test('mistakes with tools are named', async () => {
  const model = await loadFiles({
    ...modelFiles(tinyModel('llama')),
    'chat_template.jinja': '{# tools <function= #}Go',
  });
  const taking = (parameters) => ({ tools: [{ name: 'f', parameters }] });
  for (const [options, error, chat = messages] of [
    [{ tools: [{ type: 'function', function: tools[0] }] }, /^invalid-argument: .*"type"/],
    [{ tools: [{ name: 'a b' }] }, /^invalid-argument: .*name/],
    [{ tools: [...tools, ...tools] }, /^invalid-argument: .*"get" twice/],
    [{ toolChoice: 'required' }, /^invalid-argument: .*needs tools/],
    [{ tools, toolChoice: { name: 'put' } }, /^invalid-argument: .*"put"/],
    [taking({ type: 'array' }), /^invalid-argument: .*parameters.type/],
    [taking({ minProperties: 1 }), /^unsupported: .*minProperties/],
    [taking({ properties: { a: { not: {} } } }), /^unsupported: .*not/],
    [{}, /^invalid-argument: .*arguments/, [{ role: 'assistant', toolCalls: [{ name: 'f', arguments: '{' }] }]],
  ]) {
    assert.match(await outcome(collect(model.chat(chat, options))), error);
  }
  assert.match(await outcome(collect(model.generate('Go', { tools }))), /^invalid-argument: .*"tools"/);
});
