import assert from 'node:assert/strict';
import { backendTest, slowBackendTest } from '../browser/harness.mjs';
import { assertClose, everyFourth, fixture, softmax, useModels } from './support/browser.mjs';
import { FAMILIES } from './support/families.mjs';
import { gguf, safetensors } from './support/files.mjs';
import { CONFIGS, modelFiles, otherLayouts, PROMPT, SENTENCES, tinyModel } from './support/models.mjs';
import { quantize } from './support/quantize.mjs';

const models = useModels();
const expected = fixture('tiny');
/** The logits have a deviation of about 1. This much is left for the f16 KV cache. */
const BOUND = 0.01;

/** The logits after each of the prompts, in turn. `names` makes the source a list of files. */
function logitsOf(url, { prompts = [PROMPT], names, ...options } = {}) {
  const body = async ({ url, names, prompts, options }) => {
    const source = names ? await Promise.all(names.map((name) => weft.fetchFile(url + name))) : url;
    const model = await weft.loadModel(source, { runtime: rt, cache: false, contextLength: 128, ...options });
    const rows = [];
    for (const prompt of prompts) rows.push([...(await model.logits(prompt))]);
    model.dispose();
    return rows;
  };
  return models.run(body, { url, names, prompts, options });
}

async function assertLogits(url, reference, options) {
  assertClose(everyFourth((await logitsOf(url, options))[0]), reference, BOUND, `the logits of ${url}`);
}

for (const name of Object.keys(CONFIGS).filter((name) => name !== 'bert')) {
  const declare = name in FAMILIES ? slowBackendTest : backendTest;
  declare(`${name}: the checkpoint matches transformers, and the GGUF file llama.cpp`, async () => {
    const folder = models.host(modelFiles(tinyModel(name)));
    await assertLogits(folder, expected[name].transformers);
    await assertLogits(`${folder}model.gguf`, expected[name].llamaCpp ?? expected[name].transformers);
  });
}

backendTest('shards, split files, mixed types, GGUF version 2 and alignment 64, by URL and as Files', async () => {
  const files = otherLayouts(tinyModel('llama3'));
  const folder = models.host(files);
  const { transformers, llamaCpp } = expected.llama3;
  const names = (pattern) =>
    Object.keys(files)
      .filter((name) => pattern.test(name))
      .reverse();
  await assertLogits(folder, transformers);
  await assertLogits(folder, transformers, { names: names(/json|safetensors/) });
  await assertLogits(`${folder}model.gguf`, llamaCpp);
  await assertLogits(`${folder}split-00002-of-00003.gguf`, llamaCpp);
  await assertLogits(folder, llamaCpp, { names: names(/^split/) });
});

backendTest('a multimodal Gemma checkpoint loads its text model', async () => {
  const model = tinyModel('gemma3');
  const renamed = Object.entries(model.checkpoint).map(([name, tensor]) => [`language_model.${name}`, tensor]);
  const vision = { 'vision_tower.encoder.layers.0.self_attn.q_proj.weight': { shape: [2], data: new Float32Array(2) } };
  const config = { model_type: 'gemma3', text_config: model.config };
  const files = modelFiles({ ...model, config, checkpoint: { ...vision, ...Object.fromEntries(renamed) } });
  await assertLogits(models.host(files), expected.gemma3.transformers);
});

backendTest('experts load from fused tensors too', async () => {
  const model = tinyModel('qwen3moe');
  const checkpoint = Object.fromEntries(
    Object.entries(model.checkpoint).filter(([name]) => !name.includes('.experts.')),
  );
  for (const layer of [0, 1]) {
    const prefix = `model.layers.${layer}.mlp.experts`;
    const pair = (_, expert) =>
      ['gate', 'up'].flatMap((x) => [...model.checkpoint[`${prefix}.${expert}.${x}_proj.weight`].data]);
    checkpoint[`${prefix}.gate_up_proj`] = {
      shape: [12, 64, 128],
      data: Float32Array.from(Array.from({ length: 12 }, pair).flat()),
    };
    checkpoint[`${prefix}.down_proj`] = model.tensors[`blk.${layer}.ffn_down_exps.weight`];
  }
  await assertLogits(models.host(modelFiles({ ...model, checkpoint })), expected.qwen3moe.transformers);
});

backendTest('a prompt of several chunks matches transformers', async () => {
  const long = Array.from({ length: 1100 }, (_, index) => PROMPT[index % PROMPT.length]);
  await assertLogits(models.host(modelFiles(tinyModel('llama'))), expected.llama.long, {
    prompts: [long],
    contextLength: 1100,
  });
});

backendTest(
  'a sliding window keeps a ring, and a prompt is right whether or not the ring reaches back to it',
  async () => {
    const folder = models.host(modelFiles(tinyModel('mistral', { max_position_embeddings: 2048 })));
    // Two layers with a window of 8 see only the last 15 tokens, and RoPE only their distances.
    const after = (count) => [...Array(count).fill(3), ...PROMPT.slice(-16)];
    // The first has its last tokens on both sides of the ring's end. The third is within the ring, and the fourth past it.
    const prompts = [after(510), after(560), after(550), after(20)];
    for (const logits of await logitsOf(folder, { prompts, contextLength: 2048 })) {
      assertClose(everyFourth(logits), expected.mistral.transformers, BOUND);
    }
    const bytes = async (contextLength) =>
      (await models.run(([url, options]) => weft.inspectModel(url, options), [folder, { contextLength }])).gpuBytes;
    assert.equal(await bytes(2048), await bytes(1024));
  },
);

function assertAgree(rows, references, bound, what) {
  const divergence = (row, index) => {
    const [p, q] = [softmax(references[index]), softmax(row)];
    return p.reduce((sum, share, token) => sum + share * Math.log(share / q[token]), 0);
  };
  const mean = rows.map(divergence).reduce((a, b) => a + b) / rows.length;
  assert.ok(mean < bound, `${what}: mean KL divergence ${mean}`);
}

/** Each prompt extends the one before, so that it is one decode step. */
const GROWING = PROMPT.slice(0, 20).map((_, index) => PROMPT.slice(0, index + 1));

function convertMatrices(tensors, type, form) {
  const convert = ([name, tensor]) => [
    name,
    tensor.shape.length > 1 && !name.includes('mlp.gate.') ? quantize(tensor, type)[form] : tensor,
  ];
  return Object.fromEntries(Object.entries(tensors).map(convert));
}

for (const type of ['q8_0', 'q4_0']) {
  slowBackendTest(`${type} weights, from a file or by quantize, give the logits of their values`, async () => {
    const { metadata, tensors } = tinyModel('llama');
    const file = (form) => gguf(metadata, convertMatrices(tensors, type, form));
    const folder = models.host({
      'values.gguf': file('values'),
      'blocks.gguf': file('blocks'),
      'f32.gguf': gguf(metadata, tensors),
    });
    const prompts = [...GROWING, PROMPT];
    const reference = await logitsOf(`${folder}values.gguf`, { prompts });
    assertAgree(await logitsOf(`${folder}blocks.gguf`, { prompts }), reference, 5e-5, 'the file');
    assertAgree(await logitsOf(`${folder}f32.gguf`, { prompts, quantize: type }), reference, 5e-5, 'quantize');
  });
}

backendTest('quantize stacks the experts of a checkpoint', async () => {
  const model = tinyModel('qwen3moe');
  const values = safetensors(convertMatrices(model.checkpoint, 'q8_0', 'values'));
  const reference = await logitsOf(models.host({ ...modelFiles(model), 'model.safetensors': values }));
  assertAgree(await logitsOf(models.host(modelFiles(model)), { quantize: 'q8_0' }), reference, 5e-5, 'quantize');
});

backendTest('prefill agrees with decoding, with an f16 and a q8_0 KV cache, across a sliding window', async () => {
  const folder = models.host(modelFiles(tinyModel('mistral')));
  const decoded = await logitsOf(folder, { prompts: GROWING });
  // A prompt of another first token empties the cache.
  const afresh = GROWING.slice(-6).flatMap((prompt) => [[0], prompt]);
  const prefilled = async (options) =>
    (await logitsOf(folder, { prompts: afresh, ...options })).filter((_, index) => index % 2);
  assertAgree(await prefilled(), decoded.slice(-6), 5e-5, 'prefill');
  assertAgree(await prefilled({ kvType: 'q8_0' }), decoded.slice(-6), 1e-3, 'prefill with q8_0');
  assertAgree(await logitsOf(folder, { prompts: GROWING, kvType: 'q8_0' }), decoded, 1e-3, 'decoding with q8_0');
});

function embed(url, texts, options) {
  const body = async ({ url, texts, options }) => {
    const model = await weft.loadModel(url, { runtime: rt, cache: false });
    const embedding = model.embed(texts, options);
    const result = await embedding.then(
      (vectors) => vectors.map((vector) => [...vector]),
      () => weft.outcome(embedding),
    );
    model.dispose();
    return result;
  };
  return models.run(body, { url, texts, options });
}

backendTest(
  'bert: the checkpoint matches transformers, and the GGUF file llama.cpp, with the pooling named',
  async () => {
    const files = modelFiles(tinyModel('bert'));
    const folder = models.host(files);
    assertClose((await embed(folder, SENTENCES)).flat(), expected.bert.transformers.flat(), 5e-4);
    assertClose((await embed(`${folder}model.gguf`, SENTENCES)).flat(), expected.bert.llamaCpp.flat(), 5e-4);
    const byFirstToken = models.host({ ...files, '1_Pooling/config.json': '{"pooling_mode_cls_token": true}' });
    assertClose((await embed(byFirstToken, [SENTENCES[0]]))[0], expected.bert.firstToken, 5e-4);
  },
);

backendTest('embed refuses a text that is too long, unless it may truncate', async () => {
  const folder = models.host(modelFiles(tinyModel('bert')));
  assert.match(await embed(folder, ['a', 'a '.repeat(99)]), /^context-full: embed: texts\[1\]: 101 tokens .* 60/);
  const [cut, fitting] = await embed(folder, ['a '.repeat(99), 'a '.repeat(58)], { truncate: true });
  assertClose(cut, fitting, 1e-6);
  assert.deepEqual(await embed(folder, []), []);
  assert.match(
    await embed(models.host(modelFiles(tinyModel('llama'))), ['a']),
    /^unsupported: embed: this model generates text/,
  );
});
