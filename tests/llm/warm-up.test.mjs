import assert from 'node:assert/strict';
import { test } from 'node:test';
import { useModels } from './support/browser.mjs';
import { gguf } from './support/files.mjs';
import { tinyModel, toBf16 } from './support/models.mjs';

const models = useModels();

/** Poses as a real GPU, and notes how each pipeline is asked for. Every shader is swapped for an empty one, to save time. */
function init() {
  Object.defineProperty(GPUAdapterInfo.prototype, 'isFallbackAdapter', { value: false });
  globalThis.asked = { createComputePipeline: [], createComputePipelineAsync: [] };
  const described = new WeakMap();
  const wrap = (method, around) => {
    const original = GPUDevice.prototype[method];
    GPUDevice.prototype[method] = function (descriptor) {
      return around(descriptor, (changed = descriptor) => original.call(this, changed));
    };
  };
  const noting = (object, description) => described.set(object, description) && object;
  wrap('createShaderModule', ({ code }, create) =>
    noting(create({ code: '@compute @workgroup_size(1) fn main() {}' }), code),
  );
  wrap('createBindGroupLayout', ({ entries }, create) =>
    noting(
      create(),
      entries.map(({ buffer }) => buffer.type),
    ),
  );
  wrap('createPipelineLayout', ({ bindGroupLayouts }, create) => noting(create(), described.get(bindGroupLayouts[0])));
  for (const [method, list] of Object.entries(asked)) {
    wrap(method, ({ label, layout, compute }, create) => {
      list.push({ label, key: `${described.get(layout)} ${described.get(compute.module)}` });
      return create();
    });
  }
}

function hosted() {
  const { metadata, tensors } = tinyModel('llama', { num_hidden_layers: 6 });
  for (const name of ['blk.2.attn_v.weight', 'blk.4.attn_v.weight']) tensors[name] = toBf16(tensors[name]);
  return `${models.host({ 'model.gguf': gguf(metadata, tensors) })}model.gguf`;
}

/** The labels of the shaders that some answers ask for after a load and a wait, and of those that a plan compiles itself. */
async function lateShaders({ url, lengths, waits }) {
  const model = await weft.loadModel(url, { runtime: rt, cache: false });
  const keys = () => new Set(asked.createComputePipelineAsync.map(({ key }) => key));
  for (let known = 0; waits && known < keys().size; await new Promise((resolve) => setTimeout(resolve, 3000))) {
    known = keys().size;
  }
  const early = asked.createComputePipelineAsync.length;
  asked.createComputePipeline.length = 0;
  for (const [index, length] of lengths.entries()) {
    const options = { temperature: length > 256 ? 0 : index % 2, maxTokens: 2 };
    await weft.collect(model.generate(Array(length).fill(length % 256), options));
  }
  const labels = (list) => list.map(({ label }) => label);
  const blocking = asked.createComputePipeline.filter(({ key }) => !keys().has(key));
  return { late: labels(asked.createComputePipelineAsync.slice(early)), blocking: labels(blocking) };
}

test("on a real GPU, a load compiles a short prompt's shaders, and a wait after it those of longer ones", async () => {
  for (const [lengths, waits] of [
    [[5, 30], false],
    [[60, 100, 250, 500], true],
  ]) {
    const { run } = await models.open({ init });
    assert.deepEqual(await run(lateShaders, { url: hosted(), lengths, waits }), { late: [], blocking: [] });
  }
});

test('on a real GPU, no plan compiles its shaders on the thread that takes submissions', async () => {
  const { run } = await models.open({ init });
  const { late, blocking } = await run(lateShaders, { url: hosted(), lengths: [60, 500], waits: false });
  assert.ok(late.length > 0);
  assert.deepEqual(blocking, []);
});
