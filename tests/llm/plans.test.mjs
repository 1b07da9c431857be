// The shape of a model's plans, and how they are compiled. No shader has to run, so each is swapped for an empty one.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { useModels } from './support/browser.mjs';
import { gguf } from './support/files.mjs';
import { modelFiles, tinyModel } from './support/models.mjs';

const models = useModels();

function init() {
  const { createShaderModule } = GPUDevice.prototype;
  GPUDevice.prototype.createShaderModule = function () {
    return createShaderModule.call(this, { code: '@compute @workgroup_size(1) fn main() {}' });
  };
}

function hosted(architecture, layers) {
  const { metadata, tensors } = tinyModel(architecture, { num_hidden_layers: layers });
  return `${models.host({ 'model.gguf': gguf(metadata, tensors) })}model.gguf`;
}

test('a llama layer decodes in six dispatches, and in seven with a long context', async () => {
  const { run } = await models.open({ init });
  const countSteps = async (url) => {
    const model = await weft.loadModel(url, { runtime: rt, cache: false });
    const counts = [];
    for (const length of [10, 1500]) {
      await model.logits(Array(length).fill(1));
      const before = rt.stats().dispatches;
      await model.logits(Array(length + 1).fill(1));
      counts.push(rt.stats().dispatches - before);
    }
    return counts;
  };
  const [shallow, deep] = [await run(countSteps, hosted('llama', 2)), await run(countSteps, hosted('llama', 5))];
  assert.deepEqual(
    deep.map((count, index) => (count - shallow[index]) / 3),
    [6, 7],
  );
});

test('a decode step takes no more dispatches for keeping a ring', async () => {
  const { run } = await models.open({ init });
  const countStep = async (url) => {
    const model = await weft.loadModel(url, { runtime: rt, cache: false });
    await model.logits(Array(600).fill(1));
    const before = rt.stats().dispatches;
    await model.logits(Array(601).fill(1));
    return rt.stats().dispatches - before;
  };
  for (const architecture of ['mistral', 'gemma3']) {
    const withWindow = (sliding_window) =>
      models.host(modelFiles(tinyModel(architecture, { sliding_window, max_position_embeddings: 2048 })));
    assert.equal(await run(countStep, withWindow(8)), await run(countStep, withWindow(2000)), architecture);
  }
});

test('the page runs while each kind of plan compiles, and may dispose the model meanwhile', async () => {
  const { run } = await models.open({ init });
  const layers = 8;
  const { pauses, outcomes } = await run(
    async ([decoder, encoder]) => {
      // Every look at the clock finds the slice used up.
      let time = performance.now();
      performance.now = () => (time += 100);
      const yields = weft.countCalls(MessagePort.prototype, 'postMessage');
      const calls = [
        [decoder, (model) => model.logits([1])],
        [decoder, (model) => weft.collect(model.generate([1], { maxTokens: 1 }))],
        [decoder, (model) => weft.collect(model.generate([1, 2, 3], { maxTokens: 0 }))],
        [encoder, (model) => model.embed(['a'])],
      ];
      const [pauses, outcomes] = [[], []];
      for (const [url, call] of calls) {
        const load = () => weft.loadModel(url, { runtime: rt, cache: false });
        const [model, doomed] = [await load(), await load()];
        let before = yields.count;
        await call(model);
        pauses.push(yields.count - before);
        before = yields.count;
        const outcome = weft.outcome(call(doomed));
        while (yields.count < before + 5) await scheduler.postTask(() => {});
        doomed.dispose();
        outcomes.push(await outcome);
      }
      return { pauses, outcomes };
    },
    [hosted('llama', layers), hosted('bert', layers)],
  );
  assert.ok(Math.min(...pauses) > 5 * layers, `${pauses}`);
  assert.deepEqual(outcomes, Array(4).fill('disposed: the model was disposed'));
});
