// Embeddings and scores, against sentence-transformers and transformers.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadTokenizer } from 'weftml/llm';
import { backendTest, cpuTest, download, longTest, slowBackendTest } from '../browser/harness.mjs';
import { assertClose, fixture, useModels } from './support/browser.mjs';
import { listedFiles } from './support/listed.mjs';
import { CHAT_TEMPLATE, modelFiles, tinyModel } from './support/models.mjs';

const models = useModels();
const { inputs, ...expected } = fixture('search');
const hosted = (name) => models.host(listedFiles(expected[name].listed));

/** The result of each `[method, ...arguments]`, or how it failed. */
function call(url, ...calls) {
  const body = async ([url, calls]) => {
    const [model, results] = [await weft.loadModel(url, { runtime: rt, cache: false }), []];
    for (const [method, ...given] of calls) {
      const working = model[method](...given).then((all) => all.map((it) => (it.buffer ? [...it] : it)));
      results.push(await working.catch(() => weft.outcome(working)));
    }
    model.dispose();
    return results;
  };
  return models.run(body, [url, calls]);
}

function assertLabels(found, right) {
  const flat = (lists, key) => lists.flat().map((it) => it[key]);
  assert.deepEqual(flat(found, 'label'), flat(right, 'label'));
  assertClose(flat(found, 'score'), flat(right, 'score'), 1e-3);
}

function assertAligned(found, right) {
  const cosines = right.map(
    (vector, nth) => vector.reduce((sum, value, at) => sum + value * found[nth][at], 0) / Math.hypot(...vector),
  );
  assert.ok(Math.min(...cosines) >= 0.9999, `cosines ${cosines}`);
  return cosines;
}

for (const name of ['roberta', 'mpnet', 'distilbert', 'modernbert']) {
  (name === 'mpnet' ? backendTest : slowBackendTest)(
    `a tiny ${name} classifies texts and pairs as transformers does`,
    async () => {
      const texts = [...inputs.tinyTexts, [inputs.tinyTexts[2], inputs.tinyTexts[1]]];
      const [labels, ...refusals] = await call(
        hosted(name),
        ['classify', texts, { truncate: true }],
        ['classify', texts],
        ['embed', ['a']],
        ['rerank', 'a', ['b']],
      );
      assertLabels(labels, expected[name].labels);
      assert.match(refusals[0], /^context-full: classify: texts\[2\].*truncate/);
      for (const refusal of refusals.slice(1)) assert.match(refusal, /^unsupported: .*3 labels; use classify/);
    },
  );
}

for (const name of ['qwen3', 'dense']) {
  slowBackendTest(`${name}: embed gives the vectors of sentence-transformers, with its prompts`, async () => {
    const [vectors, named, given, ...refusals] = await call(
      hosted(name),
      ['embed', inputs.tinyTexts, { truncate: true }],
      ['embed', ['a'], { promptName: 'query', dimensions: 8 }],
      ['embed', ['a'], { prompt: 'Find: ', dimensions: 8 }],
      ['embed', ['a'], { promptName: 'other' }],
      ['classify', ['a']],
    );
    assertAligned(
      [...vectors, ...named, ...given],
      [...expected[name].vectors, ...expected[name].asked, ...expected[name].asked],
    );
    assert.match(refusals.join('\n'), /^invalid-argument: .*"other".*query.*\nunsupported: .*use embed$/);
  });
}

cpuTest('a decoder that embeds still generates, and one that names no pooling does not embed', async () => {
  const files = modelFiles(tinyModel('qwen3'));
  const { 'modules.json': modules, '1_Pooling/config.json': pooling } = listedFiles(expected.qwen3.listed);
  const urls = [files, { ...files, 'modules.json': modules, '1_Pooling/config.json': pooling }].map((it) =>
    models.host(it),
  );
  const [plain, pooled] = [
    await call(urls[0], ['logits', [1, 2]], ['embed', ['a']]),
    await call(urls[1], ['logits', [1, 2]], ['embed', ['a']]),
  ];
  assert.deepEqual([pooled[0], pooled[1][0].length], [plain[0], 128]);
  assert.match(plain[1], /^unsupported: embed: .*name no pooling/);
});

cpuTest('many texts of mixed lengths embed with progress, each as it does alone, until an abort', async () => {
  const { all, some, progress, aborted } = await models.run(async (url) => {
    const [model, progress, control] = [
      await weft.loadModel(url, { runtime: rt, cache: false }),
      [],
      new AbortController(),
    ];
    const texts = Array.from({ length: 900 }, (_, nth) => `${nth}`.padEnd((nth * 7) % 55, 'ab'));
    const all = await model.embed(texts, { onProgress: ({ loaded, total }) => progress.push(loaded / total) });
    const aborted = await weft.outcome(
      model.embed(texts, { signal: control.signal, onProgress: () => control.abort('enough') }),
    );
    const [picks, some] = [[0, 5, 450, 899], []];
    for (const nth of picks) some.push([...(await model.embed([texts[nth]]))[0]]);
    model.dispose();
    return { all: picks.map((nth) => [...all[nth]]), some, progress, aborted };
  }, hosted('dense'));
  assertAligned(all, some);
  assert.ok(
    progress.length > 10 && progress.at(-1) === 1 && progress.every((share, nth) => share > (progress[nth - 1] ?? 0)),
  );
  assert.equal(aborted, 'thrown enough');
});

const [RERANKER, CLASSIFIER] = [
  'cross-encoder/ms-marco-MiniLM-L6-v2',
  'distilbert/distilbert-base-uncased-finetuned-sst-2-english',
];
const MULTILINGUAL = 'sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2';
const REPOS = Object.keys(expected).filter((name) => name.includes('/'));
const textFiles = (repo) => [
  'config.json',
  'tokenizer_config.json',
  repo === CLASSIFIER ? 'vocab.txt' : 'tokenizer.json',
];

async function real(repo) {
  const modules = /^(sentence|intfloat)/.test(repo)
    ? ['modules.json', 'sentence_bert_config.json', '1_Pooling/config.json']
    : [];
  await download(repo, [...textFiles(repo), ...modules, 'model.safetensors']);
  return `/models/${repo}`;
}

for (const repo of REPOS) {
  ([MULTILINGUAL, RERANKER, CLASSIFIER].includes(repo) ? test : longTest)(
    `the tokenizer of ${repo} gives Hugging Face's ids`,
    async () => {
      const tokenizer = await loadTokenizer(await download(repo, textFiles(repo)));
      assert.deepEqual(
        inputs.hardTexts.map((text) => tokenizer.tokenize(text)),
        expected[repo].ids,
      );
      assert.deepEqual(tokenizer.tokenizePair(inputs.query, inputs.documents[0]), expected[repo].pair);
    },
  );
}

test("loadTokenizer takes a tokenizer's own files, or a GGUF file", async () => {
  const { 'tokenizer.json': json, 'model.gguf': gguf } = modelFiles(tinyModel('llama'));
  const files = [new File([json], 'tokenizer.json'), new File([CHAT_TEMPLATE], 'chat_template.jinja')];
  for (const tokenizer of [await loadTokenizer(files), await loadTokenizer(new Blob([gguf]))]) {
    assert.deepEqual([tokenizer.tokenize('a~~'), tokenizer.detokenize([97, 256])], [[97, 256], 'a~~']);
    assert.match(tokenizer.applyChatTemplate([{ role: 'user', content: 'Hi' }]), /^<\|im_start\|>user\nHi/);
  }
  const folder = await download(MULTILINGUAL, textFiles(MULTILINGUAL));
  const damaged = readFileSync(join(folder, 'tokenizer.json'), 'utf8').replace(/"precompiled_charsmap": ?"/, '$&!');
  await assert.rejects(loadTokenizer(new File([damaged], 'tokenizer.json')), { code: 'bad-file', message: /charsmap/ });
});

slowBackendTest('ms-marco-MiniLM reranks, and says so to embed', async () => {
  const [scores, refusal] = await call(
    await real(RERANKER),
    ['rerank', inputs.query, inputs.documents],
    ['embed', ['a']],
  );
  assertClose(scores, expected[RERANKER].scores, 2e-3);
  assert.match(refusal, /^unsupported: embed: .*use rerank/);
});

if (process.env.WEFT_FULL) {
  backendTest("DistilBERT's SST-2 classifies", async () => {
    assertLabels((await call(await real(CLASSIFIER), ['classify', inputs.documents]))[0], expected[CLASSIFIER].labels);
  });
  for (const repo of REPOS.filter((repo) => expected[repo].vectors)) {
    backendTest(`${repo} embeds`, async (context) => {
      const [vectors] = await call(await real(repo), ['embed', inputs.texts, { truncate: true }]);
      context.diagnostic(`cosines ${assertAligned(vectors, expected[repo].vectors)}`);
    });
  }
}
