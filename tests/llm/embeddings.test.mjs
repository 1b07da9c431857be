import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slowBackendTest } from '../browser/harness.mjs';
import { assertClose, everyFourth, fixture, useModels } from './support/browser.mjs';
import { modelFiles, tinyModel } from './support/models.mjs';
import { SENTENCE, SENTENCE_MODELS } from './support/sentences.mjs';

const models = useModels();
const expected = fixture('sentences');

/** The model's context and its vector of the sentence, or how it failed. */
function embed(url) {
  const body = async ({ url, text }) => {
    let found;
    const work = async () => {
      const model = await weft.loadModel(url, { runtime: rt, cache: false });
      const [vector] = await model.embed([text], { truncate: true }).finally(() => model.dispose());
      found = { contextLength: model.info.contextLength, vector: [...vector] };
    };
    return weft.outcome(work()).then((outcome) => found ?? outcome);
  };
  return models.run(body, { url, text: SENTENCE });
}

for (const [name, files] of Object.entries(SENTENCE_MODELS)) {
  slowBackendTest(`with ${name}, embed gives the vector of sentence-transformers`, async () => {
    const { contextLength, vector } = await embed(models.host(files()));
    assert.equal(contextLength, expected[name].contextLength);
    assertClose(everyFourth(vector), expected[name].vector, 5e-4);
  });
}

test('a default prompt that the model lacks is bad-file', async () => {
  const files = {
    ...modelFiles(tinyModel('bert')),
    'config_sentence_transformers.json': '{"default_prompt_name": "x"}',
  };
  assert.match(await embed(models.host(files)), /^bad-file: .*default_prompt_name is "x"/);
});

test("embed says what a model with a task's head is, and passes over the heads of pre-training", async () => {
  const bert = tinyModel('bert');
  const row = { shape: [1, 128], data: new Float32Array(128) };
  const inside = Object.entries(bert.checkpoint).map(([name, tensor]) => [`bert.${name}`, tensor]);
  const withHead = (name) =>
    modelFiles({
      ...bert,
      checkpoint: { ...Object.fromEntries(inside), 'bert.pooler.dense.weight': row, [name]: row },
    });
  const metadata = { ...bert.metadata, 'bert.pooling_type': undefined };
  const ggufFiles = modelFiles({ ...bert, metadata, tensors: { ...bert.tensors, 'cls.output.weight': row } });

  assert.match(await embed(models.host(withHead('classifier.weight'))), /^unsupported: embed: .* a cross-encoder/);
  assert.match(await embed(`${models.host(ggufFiles)}model.gguf`), /^unsupported: embed: .* a cross-encoder/);
  assert.match(await embed(models.host(withHead('qa_outputs.weight'))), /^unsupported: embed: .* question answering/);
  const plain = await embed(models.host(modelFiles(bert)));
  assert.deepEqual(await embed(models.host(withHead('cls.predictions.decoder.weight'))), plain);
  const pooled = { ...withHead('classifier.weight'), '1_Pooling/config.json': '{"pooling_mode": "mean"}' };
  assert.deepEqual(await embed(models.host(pooled)), plain);
});
