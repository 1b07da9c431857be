import assert from 'node:assert/strict';
import { download, longTest, slowBackendTest } from '../browser/harness.mjs';
import { assertClose, fixture, useModels } from './support/browser.mjs';
import { MINILM, SMOLLM2 } from './support/tokenizers.mjs';

const models = useModels();
const GPT2 = 'openai-community/gpt2';
const CHECKPOINT = ['config.json', 'model.safetensors', 'tokenizer.json', 'tokenizer_config.json'];

slowBackendTest('SmolLM2 gives the logits and the greedy tokens of transformers', async (t) => {
  await download(SMOLLM2, [...CHECKPOINT, 'generation_config.json']);
  const expected = fixture('smollm2');
  const found = await models.run(
    async ({ url, text, tokens, messages }) => {
      const model = await weft.loadModel(url, { runtime: rt, cache: false, contextLength: 64 });
      const ids = model.tokenize(text);
      const all = await model.logits(ids);
      const answer = await weft.collect(model.generate(text, { temperature: 0, maxTokens: 3 }));
      const chat = model.applyChatTemplate(messages);
      model.dispose();
      return { ids, logits: tokens.map((token) => all[token]), answer, chat };
    },
    { ...expected, url: `/models/${SMOLLM2}` },
  );
  t.diagnostic(`"${expected.text}" goes on "${found.answer.text}"`);
  assert.deepEqual([found.ids, found.chat], [expected.ids, expected.chat]);
  assertClose(found.logits, expected.logits, 0.15, 'logits');
  assert.deepEqual(found.answer.tokens, expected.greedy);
});

for (const backend of ['webgpu', 'cpu']) {
  longTest(`GPT-2 gives the logits of transformers (${backend})`, async () => {
    await download(GPT2, CHECKPOINT);
    const expected = fixture('gpt2');
    const found = await models.run(
      async ({ url, backend, text, tokens }) => {
        const runtime = await weft.createRuntime({ backend });
        const model = await weft.loadModel(url, { runtime, cache: false, contextLength: 64 });
        const ids = model.tokenize(text);
        const all = await model.logits(ids);
        runtime.dispose();
        return { ids, logits: tokens.map((token) => all[token]) };
      },
      { ...expected, backend, url: `/models/${GPT2}` },
    );
    assert.deepEqual(found.ids, expected.ids);
    assertClose(found.logits, expected.logits, 0.15, 'logits');
  });
}

slowBackendTest('all-MiniLM-L6-v2 gives the reference embeddings, alone and in a padded batch', async () => {
  await download(MINILM, [...CHECKPOINT, 'modules.json', 'sentence_bert_config.json', '1_Pooling/config.json']);
  const expected = fixture('minilm');
  const texts = Object.keys(expected);
  const { vectors, contextLength } = await models.run(
    async ({ url, texts }) => {
      const model = await weft.loadModel(url, { runtime: rt, cache: false });
      const vectors = [...(await model.embed(texts)), ...(await model.embed([texts[0]]))];
      model.dispose();
      return { vectors: vectors.map((vector) => [...vector]), contextLength: model.info.contextLength };
    },
    { url: `/models/${MINILM}/`, texts },
  );
  assert.equal(contextLength, 256);
  for (const [index, text] of [...texts, texts[0]].entries()) {
    const dot = expected[text].reduce((sum, value, i) => sum + value * vectors[index][i], 0);
    assert.ok(dot / Math.hypot(...expected[text]) > 0.9999, `cosine ${dot} for "${text}"`);
    assertClose([Math.hypot(...vectors[index])], [1], 1e-5);
  }
});
