import assert from 'node:assert/strict';
import { test } from 'node:test';
import { random } from './support/files.mjs';
import { fixture, sources, textFromGguf, textFromJson } from './support/node.mjs';
import { digest, TEXTS } from './support/texts.mjs';
import { allTokenizers, END_TOKENS, SETTINGS } from './support/tokenizers.mjs';

const kinds = await allTokenizers();
const expected = fixture('tokenizers');

function resultOf(tokenizer, text) {
  const ids = tokenizer.addSpecialTokens(tokenizer.encode(text, true));
  return digest(`${ids};${tokenizer.encode(text, false)};${tokenizer.decode(ids)}`);
}

for (const [kind, { json, gguf }] of Object.entries(kinds)) {
  const routes = { 'tokenizer.json': () => textFromJson(json), ...(gguf && { GGUF: () => textFromGguf(gguf) }) };
  for (const [route, load] of Object.entries(routes)) {
    test(`${kind} from ${route} gives Hugging Face's ids and text for ${TEXTS.length} strings`, async () => {
      const { tokenizer } = await load();
      const wrong = TEXTS.filter((text, index) => resultOf(tokenizer, text) !== expected[kind].substr(4 * index, 4));
      assert.deepEqual(wrong, []);
    });
  }
}

for (const [name, [kind, modelType, settings]] of Object.entries(SETTINGS)) {
  test(`tokenizer_config.json with ${name} gives the ids of transformers`, async () => {
    const { tokenizer } = await textFromJson(kinds[kind].json, settings, modelType);
    const both = (text) => [tokenizer.addSpecialTokens(tokenizer.encode(text, true)), tokenizer.encode(text, false)];
    assert.equal(digest(TEXTS.flatMap(both).join(';')), fixture('tokenizer-settings')[name]);
  });
}

test("a GGUF file's answers end where llama.cpp ends them, whatever the type of the token", async () => {
  for (const [name, metadata] of Object.entries(END_TOKENS)) {
    const { endIds } = await textFromGguf(metadata);
    assert.deepEqual(endIds, new Set(fixture('end-tokens')[name]), name);
  }
  const { tokenizer } = await textFromGguf(END_TOKENS.turns);
  assert.deepEqual(tokenizer.encode('<|eot_id|>', true), [257]);
  assert.equal(tokenizer.encode('<|eot_id|>', false).length, '<|eot_id|>'.length);
});

test('long runs of combining marks are normalized as the engine would, but reach it in order', async (t) => {
  const marks = [...'\u0301\u0323\u0334\u0345\u0344\u0f73\u0300\u093e\u0dd9\u0dcf\u05b0\uff9e\u{1d165}'];
  const next = random(1);
  const run = (count) => Array.from({ length: 400 }, () => marks[Math.floor(next() * count)]).join('');
  const text = marks.map((_, index) => `é${run(index + 1)}`).join('');
  for (const form of ['NFC', 'NFD', 'NFKC', 'NFKD'])
    assert.equal(sources.normalizeUnicode(text, form), text.normalize(form), form);

  // Marks out of order are what takes the engine quadratic time.
  const tokenizers = await Promise.all(['qwen2', 'wordpiece'].map((kind) => textFromJson(kinds[kind].json)));
  const normalize = t.mock.method(String.prototype, 'normalize');
  for (const { tokenizer } of tokenizers) tokenizer.encode(`a${'\u0301\u0323'.repeat(100)}`, true);
  const long = normalize.mock.calls.map((call) => String(call.this)).filter(({ length }) => length > 100);
  assert.deepEqual(long, Array(2).fill(`a${'\u0323'.repeat(100)}${'\u0301'.repeat(100)}`));
});

test('streaming gives whole characters, and U+FFFD for bytes that are not UTF-8', async () => {
  for (const [kind, firstByte] of [
    ['gpt2', 0],
    ['gemma3', 3],
  ]) {
    const { tokenizer } = await textFromJson(kinds[kind].json);
    const next = tokenizer.decoder(true);
    const pieces = Array.from(Buffer.from('🔥你好'), (byte) => next(firstByte + byte));
    assert.deepEqual(pieces, ['', '', '', '🔥', '', '', '你', '', '', '好']);
    assert.equal(tokenizer.decode([0xff, 0x61, 0xe4, 0xbd].map((byte) => firstByte + byte)), '\ufffda\ufffd');
  }
});

test('detokenizing leaves spaces before punctuation alone', async () => {
  for (const kind of ['smollm', 'llama2', 'wordpiece']) {
    const { tokenizer } = await textFromJson(kinds[kind].json);
    assert.equal(tokenizer.decode(tokenizer.encode('a , b', true)), 'a , b');
  }
});

test('SentencePiece takes a long text, and a lone surrogate', async () => {
  const { tokenizer } = await textFromGguf(kinds.llama2.gguf);
  const long = 'Hello the world '.repeat(20_000);
  assert.equal(tokenizer.decode(tokenizer.encode(long, true)), long);
  assert.equal(tokenizer.decode(tokenizer.encode('a\ud83db', true)), 'a\ufffdb');
});

test('a large tokenizer.json is parsed in small pieces, whatever its tokens hold and however it is laid out', async (t) => {
  const { json } = kinds.gpt2;
  const first = Object.keys(json.model.vocab).length + 100;
  const names = Array.from(
    { length: 60_000 },
    (_, i) => `${['"', '\\', '},', ']', '"merges":[', '\ufeff'][i % 6]}${i}`,
  );
  const vocab = { ...json.model.vocab, ...Object.fromEntries(names.map((name, i) => [name, first + i])) };
  const merges = [...names.map((name) => [name, name]), ...json.model.merges];
  // Tables of the same names elsewhere are not the model's.
  const file = { decoder: { vocab: { a: 1 } }, ...json, model: { ...json.model, merges, vocab }, last: { merges: [] } };
  const ids = (await textFromJson(json)).tokenizer.encode(TEXTS.join(' '), true);
  const parse = t.mock.method(JSON, 'parse');
  for (const text of [JSON.stringify(file), `\ufeff${JSON.stringify(file, null, 2).replaceAll('\n', '\r\n')}`]) {
    const { tokenizer } = await textFromJson(text);
    assert.deepEqual(tokenizer.encode(TEXTS.join(' '), true), ids);
    assert.equal(tokenizer.decode([...names.keys()].map((i) => first + i)), names.join(''));
  }
  assert.ok(parse.mock.calls.every((call) => call.arguments[0].length < 300_000));
  const text = JSON.stringify(file);
  for (const damaged of [text.slice(0, text.length / 2), text.replace(`:${first + 50_000},`, ':,')])
    await assert.rejects(textFromJson(damaged), { code: 'bad-file', message: /tokenizer.json.* is not valid JSON/ });
});

test('what is not supported is refused by name, and what is damaged is bad-file', async () => {
  const { json, gguf } = kinds.gpt2;
  const nested = (depth) => (depth ? { type: 'Sequence', normalizers: [nested(depth - 1)] } : { type: 'NFC' });
  const cases = [
    [textFromGguf({ ...gguf, 'tokenizer.ggml.pre': 'future' }), 'unsupported', /pre-tokenizer "future"/],
    [textFromGguf({ ...gguf, 'tokenizer.ggml.model': 'rwkv' }), 'unsupported', /"rwkv"/],
    [textFromGguf({ ...gguf, 'tokenizer.ggml.tokens': 7 }), 'bad-file', /tokenizer.ggml.tokens/],
    [textFromGguf({ ...gguf, 'tokenizer.ggml.token_type': Int32Array.of(1) }), 'bad-file', /token_type has 1 values/],
    [textFromJson({ ...json, pre_tokenizer: { type: 'Future' } }), 'unsupported', /pre-tokenizer "Future"/],
    [textFromJson({ ...json, pre_tokenizer: { use_regex: true } }), 'bad-file', /pre_tokenizer.type is missing/],
    [textFromJson({ ...json, model: { type: 'WordLevel' } }), 'unsupported', /"WordLevel"/],
    [textFromJson({ ...json, normalizer: nested(20) }), 'bad-file', /nest past/],
    [textFromJson({ ...json, pre_tokenizer: { type: 'Split', pattern: { Regex: '(' } } }), 'bad-file', /pattern/],
    [textFromJson({ ...json, model: { ...json.model, vocab: { a: 2 ** 40 } } }), 'bad-file', /model.vocab.a/],
    [textFromJson({ ...json, model: { ...json.model, merges: [3] } }), 'bad-file', /merges\[0\]/],
  ];
  await Promise.all(cases.map(([loading, code, message]) => assert.rejects(loading, { code, message })));
});

test('a stop string across pieces ends the text, and none of it is shown', () => {
  const run = (stops, pieces) => {
    const filter = new sources.StopFilter(stops);
    return [...pieces.map((piece) => filter.push(piece)), filter.push('', true), filter.stopped];
  };
  assert.deepEqual(run(['END'], ['aE', 'N', 'Db', 'c']), ['a', '', '', '', '', true]);
  assert.deepEqual(run(['END'], ['aE', 'Nx', 'EN']), ['a', 'ENx', '', 'EN', false]);
  assert.deepEqual(run(['cd', 'bcde'], ['abcdef']), ['a', '', true]);
  assert.deepEqual(run(['aab'], ['a', 'a', 'a', 'b']), ['', '', 'a', '', '', true]);
});
