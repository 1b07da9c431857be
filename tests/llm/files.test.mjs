// Files as people really have them, and files that are not what they should be.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sendBytes, useModels } from './support/browser.mjs';
import { float, gguf, safetensors, shardedSafetensors, splitGguf } from './support/files.mjs';
import { modelFiles, tinyModel } from './support/models.mjs';
import { quantize } from './support/quantize.mjs';

const models = useModels();
const llama = tinyModel('llama');
const files = modelFiles(llama);
const HTML = '<!DOCTYPE html><html><body>An app</body></html>';
const LFS = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n';

const loadOutcome = (url) => models.run((url) => weft.outcome(weft.loadModel(url, { runtime: rt, cache: false })), url);

/** What `openWeights` gives, as plain data. It runs in the page. */
async function contents(source) {
  const weights = await weft.openWeights(rt, source, { cache: false });
  const read = async ([name, tensor]) => [
    name,
    [tensor.dtype, [...tensor.shape], Array.from(await tensor.read(), Number)],
  ];
  const tensors = Object.fromEntries(await Promise.all([...weights.tensors].map(read)));
  weights.dispose();
  return {
    tensors,
    metadata: weights.metadata,
    afterwards: await weft.outcome((async () => [...weights.tensors.values()][0].read())()),
  };
}

const matrix = { shape: [2, 3], data: Float32Array.of(1, 2, 3, 4, 5, 6) };
const HOSTILE_NAME = '*/ } \n@compute fn <img src=x>';

test('openWeights gives the names, types, shapes and metadata of a GGUF file', async () => {
  const { blocks, values } = quantize(
    { shape: [2, 32], data: Float32Array.from({ length: 64 }, (_, i) => i - 20) },
    'q8_0',
  );
  const metadata = {
    text: 'é🔥',
    yes: true,
    half: float(0.5),
    words: ['a', '\ufffd', ''],
    wide: BigUint64Array.of(5n, 2n ** 60n),
  };
  const folder = models.host(splitGguf('w', metadata, { [HOSTILE_NAME]: matrix, blocks }, 2));
  const found = await models.run(contents, `${folder}w-00001-of-00002.gguf`);
  assert.deepEqual(found.tensors, {
    [HOSTILE_NAME]: ['f32', [2, 3], [1, 2, 3, 4, 5, 6]],
    blocks: ['q8_0', [2, 32], [...values.data].map((x) => x + 0)],
  });
  const split = { 'split.no': 0, 'split.count': 2, 'split.tensors.count': 2 };
  assert.deepEqual(found.metadata, { ...metadata, half: 0.5, wide: [5, 2n ** 60n], ...split });
  assert.match(found.afterwards, /^disposed/);
});

test('openWeights gives those of safetensors, sharded or not', async () => {
  const tensors = {
    odd: { shape: [3], type: 'bf16', data: Uint16Array.of(0x3f80, 0x4000, 0xc040) },
    matrix,
    empty: { shape: [0, 4], data: new Float32Array() },
    count: { shape: [], type: 'i64', data: BigInt64Array.of(7n) },
  };
  const expected = {
    odd: ['bf16', [3], [1, 2, -3]],
    matrix: ['f32', [2, 3], [1, 2, 3, 4, 5, 6]],
    empty: ['f32', [0, 4], []],
    count: ['i64', [], [7]],
  };
  const folder = models.host({
    ...shardedSafetensors(tensors, 2),
    'one.safetensors': safetensors(tensors),
    blob123: safetensors(tensors),
  });
  for (const source of [
    `${folder}one.safetensors`,
    `${folder}blob123`,
    folder,
    `${folder}model.safetensors.index.json`,
  ]) {
    const found = await models.run(contents, source);
    assert.deepEqual([found.tensors, found.metadata], [expected, { format: 'pt' }]);
  }
});

test('a local file of many pieces loads amid garbage collections, with or without a byte stream', async () => {
  const length = 13e6;
  const values = { shape: [length], type: 'i32', data: Int32Array.from({ length }, (_, index) => index) };
  const results = await models.run(
    async (url) => {
      const [file, { stream }, results] = [await weft.fetchFile(url), Blob.prototype, []];
      for (const replacement of [() => new ReadableStream(), stream]) {
        Blob.prototype.stream = replacement;
        const collecting = setInterval(() => globalThis.gc({ type: 'major', execution: 'async' }), 10);
        const weights = await weft.openWeights(rt, file).finally(() => clearInterval(collecting));
        results.push((await weights.tensors.get('values').read()).findIndex((value, index) => value !== index));
        weights.dispose();
      }
      return results;
    },
    `${models.host({ w: safetensors({ values }) })}w`,
  );
  assert.deepEqual(results, [-1, -1]);
});

test('a tensor past byte 2^32 loads, and the wasm heap stays small', async () => {
  const parts = gguf({}, { far: matrix }, { gap: 2 ** 32 }).map((part) => [...part]);
  const init = () => {
    const { instantiate } = WebAssembly;
    WebAssembly.instantiate = async (...args) => {
      const result = await instantiate(...args);
      globalThis.heap = (result.instance ?? result).exports.memory;
      return result;
    };
  };
  const { page, run } = await models.open({ init });
  const found = await run(async ([header, data]) => {
    const zeros = Array(256).fill(new Blob([new Uint8Array(2 ** 24)]));
    const { tensors } = await weft.openWeights(
      rt,
      new Blob([Uint8Array.from(header), ...zeros, Uint8Array.from(data)]),
    );
    return { values: [...(await tensors.get('far').read())], heapBytes: heap.buffer.byteLength };
  }, parts);
  await page.close();
  assert.deepEqual(found.values, [1, 2, 3, 4, 5, 6]);
  assert.ok(found.heapBytes < 64e6, `${found.heapBytes}`);
});

test('JSON files load the same with a BOM, CRLF, another key order, nulls, or optional keys and files missing', async () => {
  const reversed = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;
  const eachJson = (change) =>
    Object.fromEntries(
      Object.entries(files).map(([name, data]) => [name, name.endsWith('.json') ? change(data) : data]),
    );
  const { normalizer, post_processor, decoder, version, ...bareTokenizer } = llama.tokenizer;
  const { tie_word_embeddings, bos_token_id, pad_token_id, ...bareConfig } = llama.config;
  const { chat_template } = JSON.parse(files['tokenizer_config.json']);
  const variants = [
    files,
    eachJson((text) => `\ufeff${JSON.stringify(JSON.parse(text), reversed, '\t').replaceAll('\n', '\r\n')}`),
    eachJson((text) => Buffer.from(`\ufeff${text}`, 'utf16le')),
    {
      ...files,
      'config.json': JSON.stringify({ ...llama.config, head_dim: null, rope_scaling: null, hidden_act: null }),
    },
    { ...files, 'config.json': JSON.stringify(bareConfig), 'tokenizer.json': JSON.stringify(bareTokenizer) },
    {
      ...files,
      'tokenizer_config.json': files['tokenizer_config.json'].replace('{', '{"model_max_length": Infinity,'),
    },
    { ...files, 'tokenizer_config.json': undefined, 'chat_template.jinja': chat_template.replaceAll('\n', '\r\n') },
  ];
  // A development server answers with the app's page for every file that it lacks.
  const withFallback = models.host(files, (request, response, name) =>
    sendBytes(request, response, files[name] ?? HTML),
  );
  const results = await models.run(
    async (urls) => {
      const results = [];
      for (const url of urls) {
        const model = await weft.loadModel(url, { runtime: rt, cache: false });
        const ids = model.tokenize(model.applyChatTemplate([{ role: 'user', content: '~~é' }]));
        results.push({ ids, info: model.info, logits: [...(await model.logits(ids.slice(0, 1)))] });
        model.dispose();
      }
      return results;
    },
    [...variants.map((variant) => models.host(variant)), withFallback],
  );
  for (const result of results) assert.deepEqual(result, results[0]);
});

test('what is not the file it should be gets a message that names the cause', async () => {
  const withTensor = (name, tensor) => {
    const { [name]: _, ...others } = llama.tensors;
    return gguf(llama.metadata, { ...others, ...(tensor && { [name]: tensor }) });
  };
  const asGguf = (data, name = 'model.gguf') => models.host({ [name]: data }) + name;
  const indexTo = (shard) => ({
    'model.safetensors': undefined,
    'model.safetensors.index.json': JSON.stringify({ weight_map: { a: shard } }),
  });
  const folder = (changes) => models.host({ ...files, ...changes });
  const [[firstPart, partData]] = Object.entries(splitGguf('s', llama.metadata, llama.tensors, 2));
  const cases = [
    [asGguf(LFS), /^bad-file: .*Git LFS pointer/],
    [folder({ 'model.safetensors': LFS }), /^bad-file: .*model.safetensors is a Git LFS pointer/],
    [folder({ 'tokenizer.json': LFS }), /^bad-file: .*tokenizer.json is a Git LFS pointer/],
    [asGguf(HTML), /^bad-file: .*HTML page/],
    [asGguf(HTML, 'blob/main/model.gguf'), /^bad-file: .*replace \/blob\/ with \/resolve\//],
    [asGguf(undefined), /^network: .*model.gguf: HTTP 404/],
    [asGguf(''), /^bad-file: .*cut short/],
    [asGguf('PK\x03\x04 and more'), /^unsupported: .*PyTorch/],
    [asGguf('just some text'), /^bad-file: .*magic number is "just"/],
    [asGguf(files['model.gguf'].subarray(0, 900)), /^bad-file: .*cut short.* inside tokenizer.ggml.tokens/],
    [asGguf(files['model.gguf'].subarray(0, 500_000)), /^bad-file: .*cut short.* tensor blk/],
    [asGguf(gguf({ ...llama.metadata, 'general.alignment': 0 }, llama.tensors)), /^bad-file: .*general.alignment is 0/],
    [asGguf(withTensor('odd', { ...matrix, type: 99 })), /^unsupported: .*tensor odd has ggml type 99/],
    [asGguf(withTensor('blk.1.attn_q.weight', matrix)), /^bad-file: .*attn_q.weight has shape \[2, 3\].*\[128, 128\]/],
    [asGguf(withTensor('blk.1.ffn_up.weight', undefined)), /^bad-file: .*blk.1.ffn_up.weight is missing/],
    [asGguf(withTensor('blk.2.ffn_up.weight', matrix)), /^bad-file: .*blk.2.ffn_up.weight has no place/],
    [asGguf(partData), /^bad-file: .*one of 2 parts/],
    [asGguf(partData, firstPart), /^network: .*s-00002-of-00002.gguf: HTTP 404/],
    [folder({ 'config.json': '{"model_type": ' }), /^bad-file: .*config.json is not valid JSON/],
    [folder({ 'config.json': undefined }), /^network: .*config.json: HTTP 404/],
    [folder({ 'tokenizer.json': undefined }), /^network: .*tokenizer.json: HTTP 404/],
    [folder({ 'model.safetensors': undefined }), /^network: .*for a GGUF file, name the file/],
    [folder(indexTo('gone.safetensors')), /^network: .*gone.safetensors: HTTP 404/],
    ...['../a', '/a', '//127.0.0.1/a', 'http://127.0.0.1/a', '%2e%2e/a', '..\\a'].map((shard) => [
      folder(indexTo(shard)),
      /^bad-file: .*outside its folder/,
    ]),
  ];
  for (const [url, expected] of cases) assert.match(await loadOutcome(url), expected);
});

test('a header cut at any byte is bad-file', async () => {
  const folder = models.host({ a: gguf({ words: ['a'] }, { matrix }).subarray(0, -8), b: safetensors({ matrix }) });
  const outcomes = await models.run(async (folder) => {
    const outcomes = new Set();
    for (const file of await Promise.all(['a', 'b'].map((name) => weft.fetchFile(folder + name)))) {
      for (let size = 0; size < file.size; size++)
        outcomes.add((await weft.outcome(weft.openWeights(rt, file.slice(0, size)))).split(':')[0]);
    }
    return [...outcomes];
  }, folder);
  assert.deepEqual(outcomes, ['bad-file']);
});

test('inspectModel, and the refusal of an unknown model, read only the header', async () => {
  const variants = {
    'good.gguf': {},
    'architecture.gguf': { 'general.architecture': 'mamba' },
    'pre.gguf': { 'tokenizer.ggml.pre': 'future' },
  };
  const ranges = new Set();
  const folder = models.host({}, (request, response, name) => {
    ranges.add(request.headers.range);
    sendBytes(request, response, gguf({ ...llama.metadata, ...variants[name] }, llama.tensors));
  });
  const info = await models.run((url) => weft.inspectModel(url, { contextLength: 16 }), `${folder}good.gguf`);
  assert.match(await loadOutcome(`${folder}architecture.gguf`), /^unsupported: .*"mamba"/);
  assert.match(await loadOutcome(`${folder}pre.gguf`), /^unsupported: .*"future"/);
  assert.deepEqual([...ranges], ['bytes=0-262143']);

  const { gpuBytes, ...rest } = info;
  const downloadBytes = files['model.gguf'].length;
  assert.deepEqual(rest, {
    architecture: 'llama',
    contextLength: 16,
    maxContextLength: 2048,
    embeddingSize: 128,
    vocabSize: 261,
    layers: 2,
    downloadBytes,
  });
  const used = await models.run(async (url) => {
    const before = rt.stats().liveBytes;
    const model = await weft.loadModel(url, { runtime: rt, cache: false, contextLength: 16 });
    const after = rt.stats().liveBytes;
    model.dispose();
    return after - before;
  }, `${folder}good.gguf`);
  assert.ok(gpuBytes >= used && gpuBytes < 1.1 * used, `${gpuBytes} estimated, ${used} used`);
});

test('inspectModel refuses the tokenizers that loadModel does', async () => {
  const withModel = (model) => JSON.stringify({ ...llama.tokenizer, model });
  for (const [tokenizer, refusal] of [
    [withModel({ type: 'WordLevel', vocab: [['a', 0]] }), /^unsupported: .*"WordLevel"/],
    [withModel({ ...llama.tokenizer.model, merges: [7] }), /^bad-file: .*merges/],
    [undefined, /^network: .*tokenizer.json/],
  ]) {
    const url = models.host({ ...files, 'tokenizer.json': tokenizer });
    const inspected = await models.run((url) => weft.outcome(weft.inspectModel(url)), url);
    assert.match(inspected, refusal);
    assert.equal(await loadOutcome(url), inspected);
  }
});

test('the addresses of Hub pages, and { repo }, lead to the files', async () => {
  const requested = await models.run(async () => {
    const [original, requested] = [fetch, []];
    globalThis.fetch = async (url) => {
      requested.push(String(url));
      return new Response('', { status: 429, headers: { 'Retry-After': '3600' } });
    };
    const hub = 'https://huggingface.co/a/b';
    const sources = [
      `${hub}/blob/main/c.gguf?download=true`,
      hub,
      `${hub}/tree/v1`,
      { repo: 'a/b' },
      { repo: 'a/b', file: 'd/' },
      { repo: 'a/b', file: 'd/c #.gguf', revision: 'refs/pr/1' },
    ];
    for (const source of sources) await weft.outcome(weft.inspectModel(source));
    globalThis.fetch = original;
    return requested;
  });
  const paths = [
    'main/c.gguf',
    'main/config.json',
    'v1/config.json',
    'main/config.json',
    'main/d/config.json',
    'refs%2Fpr%2F1/d/c%20%23.gguf',
  ];
  assert.deepEqual(
    requested,
    paths.map((path) => `https://huggingface.co/a/b/resolve/${path}`),
  );
});
