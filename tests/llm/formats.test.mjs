// `responseFormat`, on random weights.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { z } from 'zod';
import { modelFiles, tinyModel } from './support/models.mjs';
import { collect, outcome } from './support/page.mjs';
import { assertFits, SCHEMAS } from './support/schemas.mjs';
import { hurried, loadFiles, said } from './support/scripted.mjs';

const SEEDS = process.env.WEFT_FULL ? 60 : 4;
const model = await loadFiles(modelFiles(tinyModel('llama')));
const messages = [{ role: 'user', content: 'Go' }];
const ask = (responseFormat, options) => collect(model.chat(messages, { responseFormat, maxTokens: 1500, ...options }));

/** The texts of the answers that end with `'stop'`, which most must. */
async function stopped(format, logitBias = hurried(model)) {
  const texts = [];
  for (let seed = 0; seed < SEEDS; seed++) {
    const sampling = { seed, temperature: [1, 1.5, 2][seed % 3], topK: seed % 2 ? 40 : 0, topP: 1 };
    const { text, finishReason } = await ask(format, { ...sampling, logitBias });
    if (finishReason === 'stop') texts.push(text);
  }
  assert.ok(texts.length > SEEDS / 2, `${texts.length} of ${SEEDS} ended`);
  return texts;
}

for (const [name, schema] of Object.entries(SCHEMAS)) {
  test(`answers fit the schema ${name}`, async () => {
    for (const text of await stopped({ type: 'json', schema })) assertFits(schema, JSON.parse(text));
  });
}

test('with no schema, an answer is an object', async () => {
  for (const text of await stopped({ type: 'json' })) assertFits({ type: 'object' }, JSON.parse(text));
});

test('answers match a pattern as JavaScript reads it, or are one of the choices', async () => {
  for (const pattern of [
    String.raw`^\d{3}/\w\W\s\S$`,
    '.{40}',
    String.raw`(?<a>[^\d\s[&&]){9}|é😀?`,
    ' a{2,}',
    String.raw`\p{Lu}\u0041\x42[\-\]]`,
    '',
  ]) {
    for (const text of await stopped({ type: 'regex', pattern }))
      assert.match(text, new RegExp(`^(?:${pattern})$`, 'u'));
  }
  const choices = ['yes', 'yes, "but"', '', 'né\n😀', '<|im_start|>'];
  const texts = await stopped({ type: 'choice', choices }, {});
  assert.ok(new Set(texts).size > 1 && texts.every((text) => choices.includes(text)), texts);
});

test('answers follow a grammar, in GBNF or in Lark', async () => {
  const gbnf = String.raw`# Lists of lists
    root ::= "[" (item ("," item){0,2})? "]"
    item ::= root |
      one-word
    one-word ::= "\"" [a-c\]] "/\n"`;
  const lark = String.raw`start: list
    list: "[" (item ("," item){0,2})? "]"
    item: list | "\"" /[a-c\]]/ "/\n"`;
  for (const grammar of [gbnf, lark]) {
    for (const text of await stopped({ type: 'grammar', grammar })) {
      let rest = text.replace(/"[a-c\]]\/\n/g, 'x');
      for (let before; before !== rest; ) [before, rest] = [rest, rest.replace(/\[(x(,x){0,2})?\]/, 'x')];
      assert.equal(rest, 'x', text);
    }
  }
});

test('a greedy answer takes the likeliest token that is allowed, through drafts and corrections', async () => {
  const [prompt, digits, letters] = [[1, 2, 3], ...['0123456789', 'abcdefghij'].map((text) => model.tokenize(text))];
  const expected = [];
  for (let place = 0; place < 30; place++) {
    const logits = await model.logits([...prompt, ...expected]);
    expected.push((place % 15 < 12 ? digits : letters).toSorted((a, b) => logits[b] - logits[a])[0]);
  }
  const responseFormat = { type: 'regex', pattern: String.raw`(\d{12}[a-j]{3}){2}` };
  const { tokens, finishReason } = await collect(model.generate(prompt, { responseFormat, temperature: 0 }));
  assert.deepEqual([tokens, finishReason], [expected, 'stop']);
});

test('an answer that is cut says so, and a forced run keeps to the limit', async () => {
  const { text, finishReason, usage } = await ask(
    { type: 'choice', choices: ['a long forced text'] },
    { maxTokens: 9 },
  );
  assert.deepEqual([text, finishReason, usage.completionTokens], ['a long fo', 'length', 9]);
});

test('what a model says within the format is left as it is, after its thinking', async () => {
  const [json, responseFormat] = ['{"a": [1, "</think>"]}', { type: 'json' }];
  const setting = { script: `<think>\nHm {.\n</think>\n\n${json}`, markers: ['</think>'], messages };
  const { text, reasoning, finishReason } = await said({
    ...setting,
    options: { responseFormat, splitReasoning: true },
  });
  assert.deepEqual([reasoning, text, finishReason], ['Hm {.', json, 'stop']);
  // The template opens a thinking, for which the text has no place.
  const unsplit = await said({ ...setting, script: json, template: 'Q<think>\n', options: { responseFormat } });
  assert.deepEqual([unsplit.text, unsplit.usage.promptTokens], [json, 5]);
});

test('what cannot be enforced is refused by name, and what is too large at once', async () => {
  const keywords = {
    uniqueItems: true,
    contains: {},
    not: {},
    if: {},
    dependentRequired: {},
    unevaluatedProperties: false,
    propertyNames: { maxLength: 1 },
  };
  const refusals = [
    ...Object.entries(keywords).map(([key, value]) => [
      { properties: { a: { [key]: value } }, 'x-guidance': { lenient: true } },
      `unsupported: .*${key}`,
    ]),
    [{ oneOf: [{ type: 'number' }, { type: 'integer' }] }, 'unsupported: .*oneOf'],
    [{ type: 'string', format: 'password' }, 'unsupported: .*format.*password'],
    [z.toJSONSchema(z.string().regex(/a(?=b)/)), 'unsupported: .*pattern'],
    [{ $ref: 'other.json' }, '(unsupported|invalid-argument): .*other.json'],
    [{ type: 'integer', minimum: 2, maximum: 1 }, 'invalid-argument: .*minimum'],
    [{ enum: ['a'.repeat(100_000)] }, 'unsupported: .*at most 100000'],
    [Array.from({ length: 40 }).reduce((items) => ({ items }), {}), 'unsupported: .*32 deep'],
    [z.object({}), 'invalid-argument: .*a JSON schema'],
  ].map(([schema, error]) => [{ type: 'json', schema }, error]);
  const chain = Array.from({ length: 7000 }, (_, nth) => `A${nth}: A${nth + 1}`).join('\n');
  for (const [format, error] of [
    ...refusals,
    [{ type: 'regex', pattern: '(' }, 'invalid-argument: .*regex'],
    [{ type: 'regex' }, 'invalid-argument: .*needs pattern'],
    [{ type: 'choice', choices: [] }, 'invalid-argument: .*choices'],
    [{ type: 'grammar', grammar: 'root ::= other' }, 'invalid-argument: .*"other"'],
    [{ type: 'grammar', grammar: 'start: (' }, 'invalid-argument: '],
    [{ type: 'grammar', grammar: `start: A0\n${chain}` }, '(unsupported|invalid-argument): '],
    [{ type: 'xml' }, 'invalid-argument: .*type'],
  ]) {
    assert.match(await outcome(ask(format)), new RegExp(`^${error}`));
  }
  assert.match(await outcome(ask({ type: 'json' }, { stop: '}' })), /^invalid-argument: .*stop/);
  assert.equal((await ask({ type: 'choice', choices: ['still'] })).text, 'still');
});
