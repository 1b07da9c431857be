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

test('on a real GPU, the shaders of a first answer are compiled during the load', async () => {
  const { metadata, tensors } = tinyModel('llama', { num_hidden_layers: 6 });
  for (const name of ['blk.2.attn_v.weight', 'blk.4.attn_v.weight']) tensors[name] = toBf16(tensors[name]);
  const { run } = await models.open({ init });
  const { early, late } = await run(
    async (url) => {
      const model = await weft.loadModel(url, { runtime: rt, cache: false });
      const early = new Set(asked.createComputePipelineAsync.map(({ key }) => key));
      asked.createComputePipeline.length = 0;
      for (const [length, temperature] of [
        [9, 0],
        [60, 1],
        [250, 0],
        [500, 0],
      ]) {
        await weft.collect(
          model.generate(Array(length).fill(length % 256), { temperature, maxTokens: length > 256 ? 0 : 1 }),
        );
      }
      return {
        early: early.size,
        late: asked.createComputePipeline.filter(({ key }) => !early.has(key)).map(({ label }) => label),
      };
    },
    `${models.host({ 'model.gguf': gguf(metadata, tensors) })}model.gguf`,
  );
  assert.ok(early > 10 && late.every((label) => /^(copy|zeros)/.test(label)), `${early} early; late: ${late}`);
});
