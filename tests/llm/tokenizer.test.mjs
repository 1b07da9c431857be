import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { fixture, sources, textFromGguf, textFromJson } from './support/node.mjs';
import { TEXTS } from './support/texts.mjs';
import { allTokenizers } from './support/tokenizers.mjs';

const kinds = await allTokenizers();
const expected = fixture('tokenizers');

/** As scripts/fixtures/models.py makes it from Hugging Face's results. */
function digest(tokenizer, text) {
  const ids = tokenizer.wrap(tokenizer.encode(text, true));
  const summary = `${ids};${tokenizer.encode(text, false)};${tokenizer.decode(ids)}`;
  return createHash('sha256').update(summary).digest('hex').slice(0, 4);
}

for (const [kind, { json, gguf }] of Object.entries(kinds)) {
  const routes = { 'tokenizer.json': () => textFromJson(json), ...(gguf && { GGUF: () => textFromGguf(gguf) }) };
  for (const [route, load] of Object.entries(routes)) {
    test(`${kind} from ${route} gives Hugging Face's ids and text for ${TEXTS.length} strings`, async () => {
      const { tokenizer } = await load();
      const wrong = TEXTS.filter((text, index) => digest(tokenizer, text) !== expected[kind].substr(4 * index, 4));
      assert.deepEqual(wrong, []);
    });
  }
}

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
    [textFromJson({ ...json, model: { type: 'Unigram' } }), 'unsupported', /"Unigram"/],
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
