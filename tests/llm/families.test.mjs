// What the newer architectures have beyond their logits after one prompt.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backendTest, cpuTest, slowBackendTest } from '../browser/harness.mjs';
import { assertClose, everyFourth, fixture, useModels } from './support/browser.mjs';
import { modelFiles, PROMPT, tinyModel } from './support/models.mjs';

const models = useModels();
const expected = fixture('tiny');
/** As in architectures.test.mjs. */
const BOUND = 0.01;
const scalar = { shape: [1], data: new Float32Array(1) };

/** The logits after the last of the prompts. */
async function logitsOf(url, { prompts = [PROMPT], ...options } = {}) {
  const body = async ({ url, prompts, options }) => {
    const model = await weft.loadModel(url, { runtime: rt, cache: false, ...options });
    let logits;
    for (const prompt of prompts) logits = await model.logits(prompt);
    model.dispose();
    return [...logits];
  };
  return everyFourth(await models.run(body, { url, prompts, options }));
}

for (const name of ['lfm3', 'qwen35', 'gemma4', 'gpt2']) {
  slowBackendTest(`${name}: a prompt that comes in pieces, and goes back once, matches transformers`, async () => {
    const upTo = (...lengths) => lengths.map((length) => PROMPT.slice(0, length));
    const prompts = [...upTo(20), [...PROMPT.slice(0, 24), 7, 7, 7], ...upTo(41, 42, 43, 44, 45)];
    const logits = await logitsOf(models.host(modelFiles(tinyModel(name))), { prompts });
    assertClose(logits, expected[name].transformers, BOUND);
  });
}

for (const name of ['lfm2', 'qwen35']) {
  slowBackendTest(`${name}: a chat's prefix is reused, and a stop or an abort leaves no trace`, async () => {
    const body = async ({ url, prompt }) => {
      const model = await weft.loadModel(url, { runtime: rt, cache: false });
      const answer = (ids, options) => weft.collect(model.generate(ids, { temperature: 0, maxTokens: 24, ...options }));
      const fresh = await answer(prompt);
      await answer(prompt, { stop: [fresh.text.slice(3, 5)] });
      const afterStop = await answer(prompt);
      const control = new AbortController();
      const aborted = async () => {
        for await (const _ of model.generate(prompt, { temperature: 0, signal: control.signal }))
          control.abort('enough');
      };
      const outcome = await weft.outcome(aborted());
      const afterAbort = await answer(prompt);
      const continued = await answer([...prompt, ...fresh.tokens.slice(0, 10)], { maxTokens: 14 });
      model.dispose();
      return { fresh, afterStop, outcome, afterAbort, continued };
    };
    const found = await models.run(body, { url: models.host(modelFiles(tinyModel(name))), prompt: PROMPT });
    const { greedy } = expected[name];
    assert.match(found.outcome, /enough/);
    for (const { tokens } of [found.fresh, found.afterStop, found.afterAbort]) assert.deepEqual(tokens, greedy);
    assert.deepEqual(found.continued.tokens, greedy.slice(10));
    for (const { usage } of [found.afterStop, found.afterAbort, found.continued]) assert.ok(usage.cachedTokens >= 44);
  });
}

function multimodal(model, model_type, others) {
  const renamed = Object.entries(model.checkpoint).map(([name, it]) => [
    name.replace('model.', 'model.language_model.'),
    it,
  ]);
  const checkpoint = Object.fromEntries([...renamed, ...others.map((name) => [name, scalar])]);
  return { ...model, config: { model_type, text_config: model.config }, checkpoint };
}

cpuTest('checkpoints load in the shapes that they are published in', async () => {
  const gpt2 = tinyModel('gpt2');
  const bare = Object.entries(gpt2.checkpoint).map(([name, it]) => [name.replace('transformer.', ''), it]);
  const own = { global_head_dim: undefined, per_layer_config: { '02': { head_dim: 64 }, '04': { head_dim: 64 } } };
  const unused = ['model.audio_tower.output_proj.bias', 'model.language_model.layers.4.self_attn.k_proj.weight'];
  for (const [name, model] of [
    [
      'gpt2',
      { ...gpt2, checkpoint: { ...Object.fromEntries(bare), 'h.0.attn.bias': scalar, 'h.0.attn.masked_bias': scalar } },
    ],
    ['qwen35', multimodal(tinyModel('qwen35'), 'qwen3_5', ['model.visual.merger.norm.weight', 'mtp.fc.weight'])],
    ['gemma4', multimodal(tinyModel('gemma4', own), 'gemma4', unused)],
  ]) {
    assertClose(await logitsOf(models.host(modelFiles(model))), expected[name].transformers, BOUND, name);
  }
});

cpuTest('the drafting block of a Qwen3.5 GGUF file is left out', async () => {
  const model = tinyModel('qwen35');
  Object.assign(model.metadata, { 'qwen35.block_count': 3, 'qwen35.nextn_predict_layers': 1 });
  Object.assign(model.tensors, { 'blk.2.attn_norm.weight': scalar, 'blk.2.nextn.enorm.weight': scalar });
  assertClose(await logitsOf(`${models.host(modelFiles(model))}model.gguf`), expected.qwen35.llamaCpp, BOUND);
});

backendTest("Gemma 4's table for the layers may come in pieces, as a large one does", async () => {
  const model = tinyModel('gemma4');
  const { 'per_layer_token_embd.weight': table, ...tensors } = model.tensors;
  const width = table.shape[1];
  for (const nth of [0, 1, 2]) {
    const data = table.data.slice(nth * 100 * width, (nth + 1) * 100 * width);
    tensors[`per_layer_token_embd.weight#${nth}`] = { shape: [data.length / width, width], data };
  }
  const folder = models.host(modelFiles({ ...model, tensors }));
  assertClose(await logitsOf(`${folder}model.gguf`), expected.gemma4.llamaCpp, BOUND);
});

cpuTest('quantize and kvType convert transposed matrices and shared caches', async () => {
  for (const name of ['gpt2', 'gptoss', 'gemma4']) {
    const logits = await logitsOf(models.host(modelFiles(tinyModel(name))), { quantize: 'q8_0', kvType: 'q8_0' });
    // Eight bits move a logit by some hundredths; a wrong layout moves it by more than its deviation of 1.
    assertClose(logits, expected[name].transformers, 0.2, name);
  }
});

test('what these architectures cannot do is refused by name', async () => {
  const outcome = (name, changes, options) =>
    models.run(
      ([url, options]) => weft.outcome(weft.loadModel(url, { runtime: rt, cache: false, ...options })),
      [models.host(modelFiles({ ...tinyModel(name), config: { ...tinyModel(name).config, ...changes } })), options],
    );
  assert.match(await outcome('lfm2', {}, { parallel: 2 }), /^unsupported: .*parallel .* hybrid/);
  assert.match(await outcome('lfm2', { conv_L_cache: 1 }), /^bad-file: .*conv_L_cache/);
  assert.match(await outcome('gpt2', { n_head: 'four' }), /^bad-file: .*n_head must be/);
  assert.match(await outcome('gpt2', { scale_attn_by_inverse_layer_idx: true }), /^unsupported: .*inverse_layer_idx/);
  assert.match(await outcome('gptoss', { rope_scaling: null }), /^bad-file: .*rope_parameters is missing/);
  assert.match(await outcome('gemma4', { use_bidirectional_attention: 'all' }), /^unsupported: .*bidirectional/);
  assert.match(await outcome('gemma4', { num_kv_shared_layers: 3 }), /^bad-file: .*shares a cache/);
});
