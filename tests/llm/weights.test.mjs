// Every tensor of a file is used once, known to be harmless, or refused.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { useModels } from './support/browser.mjs';
import { modelFiles, tinyModel } from './support/models.mjs';

const models = useModels();
const one = { shape: [1], data: Float32Array.of(2) };

/** `name` is a tiny model, and `extra` are tensors to add to its checkpoint, or with `file` to its GGUF file. */
function hosted(name, extra, file = '') {
  const model = tinyModel(name);
  const part = file ? 'tensors' : 'checkpoint';
  const tensors = Object.entries({ ...model[part], ...extra }).filter(([, tensor]) => tensor);
  return models.host(modelFiles({ ...model, [part]: Object.fromEntries(tensors) })) + file;
}

const inspect = (url) => models.run((url) => weft.outcome(weft.inspectModel(url, { cache: false })), url);

test('a tied table loads once, under either name or both', async () => {
  const table = tinyModel('llama3').checkpoint['model.embed_tokens.weight'];
  const layouts = [
    {},
    { 'lm_head.weight': table },
    { 'lm_head.weight': table, 'model.embed_tokens.weight': undefined },
  ];
  const [usual, ...others] = await models.run(
    async (urls) => {
      const [results, labels, { createBuffer }] = [[], [], GPUDevice.prototype];
      GPUDevice.prototype.createBuffer = function (descriptor) {
        labels.push(descriptor.label);
        return createBuffer.call(this, descriptor);
      };
      for (const url of urls) {
        const model = await weft.loadModel(url, { runtime: rt, cache: false });
        const tables = labels.splice(0).filter((label) => /lm_head|embed_tokens/.test(label)).length;
        results.push({ tables, estimate: model.info.gpuBytes, logits: [...(await model.logits([7]))] });
        model.dispose();
      }
      GPUDevice.prototype.createBuffer = createBuffer;
      return results;
    },
    layouts.map((extra) => hosted('llama3', extra)),
  );
  assert.equal(usual.tables, 1);
  assert.deepEqual(others, [usual, usual]);
});

test('a tensor that no layer uses is refused by name', async () => {
  for (const name of ['blk.0.ffn_up.scale', 'blk.1.attn_q.input_scale', 'output.scale']) {
    const outcome = await inspect(hosted('llama', { [name]: one }, 'model.gguf'));
    assert.match(outcome, new RegExp(`^unsupported: .*tensor ${name} is a scale`));
  }
  assert.match(
    await inspect(hosted('llama', { 'lm_head.weight_scale': one })),
    /^unsupported: .*weight_scale is a scale/,
  );
  for (const [model, name, file] of [
    ['llama', 'output_norm.bias', 'model.gguf'],
    ['llama', 'model.layers.0.self_attn.q_norm.weight'],
    ['llama', 'model.layers.0.self_attn.q_proj.lora_A.weight'],
    ['qwen2', 'score.weight'],
    ['bert', 'linear.weight'],
  ]) {
    assert.match(await inspect(hosted(model, { [name]: one }, file)), new RegExp(`^bad-file: .*${name} has no place`));
  }
});

test('files with buffers, a pooler or a vision tower load', async () => {
  const ids = { shape: [1, 2], type: 'i64', data: BigInt64Array.of(0n, 1n) };
  for (const [model, extra] of [
    ['llama', { 'model.layers.0.self_attn.rotary_emb.inv_freq': one, 'model.rotary_emb.inv_freq': one }],
    ['gemma3', { 'model.vision_tower.post_layernorm.bias': one, 'multi_modal_projector.mm_soft_emb_norm.weight': one }],
    ['bert', { 'embeddings.position_ids': ids, 'embeddings.token_type_ids': ids, 'pooler.dense.bias': one }],
  ]) {
    assert.equal(await inspect(hosted(model, extra)), 'ok');
  }
});
