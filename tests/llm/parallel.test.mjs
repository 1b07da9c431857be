// Answers that advance together.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slowBackendTest } from '../browser/harness.mjs';
import { fixture, useModels } from './support/browser.mjs';
import { modelFiles, PROMPT, tinyModel } from './support/models.mjs';

const models = useModels();
const { greedy, penalized } = fixture('tiny').llama;
const host = (architecture) => models.host(modelFiles(tinyModel(architecture)));

slowBackendTest('calls that join and leave a batch each give what they give alone', async () => {
  const { alone, together, aborted, steps } = await models.run(
    async ({ url, prompt }) => {
      const load = (parallel) => weft.loadModel(url, { runtime: rt, cache: false, contextLength: 128, parallel });
      const [single, batched] = [await load(1), await load(5)];
      const { text } = await weft.collect(single.generate(prompt, { temperature: 0, maxTokens: 12 }));
      const calls = [
        [prompt, { temperature: 0, maxTokens: 24 }],
        [prompt, { temperature: 0, maxTokens: 24, repeatPenalty: 1.8 }],
        [prompt, { temperature: 0, maxTokens: 24, stop: text.slice(-3) }],
        [[7], { temperature: 1, seed: 1, maxTokens: 9 }],
        [prompt.slice(3, 9), { temperature: 1.5, topK: 5, seed: 2, maxTokens: 5 }],
        [prompt.slice(20), { temperature: 0.7, topP: 0.5, seed: 3, maxTokens: 14 }],
      ];
      const answer = async (model, [ids, options]) => {
        const { usage, ...rest } = await weft.collect(model.generate(ids, options));
        return rest;
      };
      const alone = await Promise.all(calls.map((call) => answer(single, call)));

      const control = new AbortController();
      const leaving = async () => {
        for await (const _ of batched.generate([9, 9], { temperature: 0, signal: control.signal }))
          control.abort('gone');
      };
      const [aborted, ...together] = await Promise.all([
        weft.outcome(leaving()),
        ...calls.map((call) => answer(batched, call)),
      ]);

      const submitsFor = async (count) => {
        const before = rt.stats().submits;
        await Promise.all(
          Array.from({ length: count }, () => answer(batched, [[1], { temperature: 0, maxTokens: 40 }])),
        );
        return rt.stats().submits - before;
      };
      // Quick steps are submitted far ahead, so that one answer can be all in flight before the next joins.
      // The first answer by this clock teaches the pacer that steps are slow.
      let slowClock = performance.now();
      performance.now = () => (slowClock += 1000);
      const ofOne = await submitsFor(1);
      const steps = (await submitsFor(3)) / ofOne;
      delete performance.now;
      for (const model of [single, batched]) model.dispose();
      return { alone, together, aborted, steps };
    },
    { url: host('llama'), prompt: PROMPT },
  );
  assert.deepEqual([together[0].tokens, together[1].tokens], [greedy, penalized]);
  assert.equal(together[2].finishReason, 'stop');
  assert.deepEqual(together, alone);
  assert.equal(aborted, 'thrown gone');
  assert.ok(steps < 2, `three answers took ${steps} times the submissions of one`);
});

test('conversations that take turns each keep their own cache, in a worker too', async () => {
  const cached = await models.run(async (url) => {
    const model = await weft.loadModel(url, { cache: false, backend: 'cpu', threads: 1, worker: true, parallel: 2 });
    const cached = [];
    for (const length of [10, 14]) {
      for (const token of [5, 6]) {
        const ids = [1, ...Array(length - 1).fill(token)];
        cached.push((await weft.collect(model.generate(ids, { maxTokens: 0 }))).usage.cachedTokens);
      }
    }
    model.dispose();
    return cached;
  }, host('llama'));
  assert.deepEqual(cached, [0, 0, 9, 9]);
});

test('parallel counts in gpuBytes, and is refused where it cannot work', async () => {
  const { grown, refusals } = await models.run(
    async ([decoder, encoder]) => {
      const bytes = async (parallel) => (await weft.inspectModel(decoder, { cache: false, parallel })).gpuBytes;
      const [one, two, five] = [await bytes(1), await bytes(2), await bytes(5)];
      const load = (url, parallel) => weft.outcome(weft.loadModel(url, { runtime: rt, cache: false, parallel }));
      const refusals = [await load(decoder, 0), await load(decoder, 65), await load(encoder, 2)];
      return { grown: (five - one) / (two - one), refusals };
    },
    [host('llama'), host('bert')],
  );
  assert.equal(grown, 4);
  for (const refusal of refusals) assert.match(refusal, /^invalid-argument: .*parallel/);
});
