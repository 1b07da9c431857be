// Biases, penalties, log-probabilities and masks, on both back ends. The reference applies them to `model.logits`.
import assert from 'node:assert/strict';
import { backendTest, cpuTest, slowBackendTest } from '../browser/harness.mjs';
import { assertClose, fixture, softmax, useModels } from './support/browser.mjs';
import { IM_END, modelFiles, PROMPT, tinyModel } from './support/models.mjs';

const models = useModels();
const hosted = (name) => models.host(modelFiles(tinyModel(name)));

/** Gives an answer with the logits before each of its tokens. */
async function withLogits({ url, prompt, options, load }) {
  const model = await weft.loadModel(url, { cache: false, contextLength: 128, ...(load ?? { runtime: rt }) });
  const answer = await weft.collect(model.generate(prompt, { temperature: 0, ...options }));
  const logits = [];
  for (const nth of answer.tokens.keys())
    logits.push([...(await model.logits([...prompt, ...answer.tokens.slice(0, nth)]))]);
  model.dispose();
  return { ...answer, logits };
}

/** Near ties may fall either way. */
function assertLikeliest(token, logits, among = [...logits.keys()]) {
  assert.ok(among.includes(token) && among.every((other) => logits[other] < logits[token] + 0.01), `token ${token}`);
}

backendTest("biases and penalties follow OpenAI's formula, and log-probabilities ignore them", async () => {
  const [likeliest] = fixture('tiny').llama.greedy;
  const logitBias = { 7: 9, 8: 9.5, [likeliest]: -100, [IM_END]: -100 };
  const options = { logitBias, presencePenalty: 1.5, frequencyPenalty: 0.7, logprobs: 3, maxTokens: 36 };
  const { tokens, logits, logprobs } = await models.run(withLogits, { url: hosted('llama'), prompt: PROMPT, options });
  assert.ok(tokens.filter((token) => token === 8).length > 2 && new Set(tokens).size > 2);
  for (const [nth, token] of tokens.entries()) {
    const count = (id) => tokens.slice(0, nth).filter((other) => other === id).length;
    assertLikeliest(
      token,
      logits[nth].map((logit, id) => logit + (logitBias[id] ?? 0) - 0.7 * count(id) - (count(id) ? 1.5 : 0)),
    );
    const [{ top, ...own }, expected] = [logprobs[nth], softmax(logits[nth]).map(Math.log)];
    assert.equal(own.token, token);
    assertClose(
      [own, ...top].map((it) => it.logprob),
      [own, ...top].map((it) => expected[it.token]),
      0.01,
    );
    assertClose(
      top.map((it) => it.logprob),
      expected.toSorted((a, b) => b - a).slice(0, 3),
      0.01,
    );
  }
});

const responseFormat = { type: 'regex', pattern: String.raw`\d{9}-forced-[a-j]{2}\d{4}` };
const SHAPE = 'ddddddddd-forced-aadddd';

for (const name of ['llama', 'qwen35']) {
  slowBackendTest(`${name} goes back over refused drafts, and keeps its penalties`, async () => {
    const options = { responseFormat, frequencyPenalty: 2 };
    const { text, tokens, logits, finishReason } = await models.run(withLogits, {
      url: hosted(name),
      prompt: [1, 2, 3],
      options,
    });
    assert.deepEqual([RegExp(responseFormat.pattern).exec(text)[0], finishReason], [text, 'stop']);
    for (const [nth, token] of tokens.entries()) {
      if (nth >= 9 && nth < 17) continue;
      const among = Array.from({ length: 10 }, (_, offset) => (SHAPE[nth] === 'd' ? 48 : 97) + offset);
      const count = (id) => tokens.slice(0, nth).filter((other) => other === id).length;
      assertLikeliest(
        token,
        logits[nth].map((logit, id) => logit - 2 * count(id)),
        among,
      );
    }
  });
}

cpuTest('a hybrid still reuses the prompt of a structured answer', async () => {
  const cached = await models.run(
    async ({ url, prompt, responseFormat }) => {
      const model = await weft.loadModel(url, { runtime: rt, cache: false, contextLength: 128 });
      await weft.collect(model.generate(prompt, { responseFormat, temperature: 0, frequencyPenalty: 2 }));
      return (await weft.collect(model.generate([...prompt, 5], { maxTokens: 0 }))).usage.cachedTokens;
    },
    { url: hosted('qwen35'), prompt: [1, 2, 3], responseFormat },
  );
  assert.equal(cached, 2);
});

slowBackendTest(
  'structured answers are the same in a worker, side by side with others, and after an abort',
  async () => {
    const [alone, together] = await models.run(
      async ({ url, responseFormat }) => {
        const asks = [{ responseFormat, logprobs: 1 }, { maxTokens: 20 }, { responseFormat }];
        const all = async (options) => {
          const model = await weft.loadModel(url, { cache: false, contextLength: 64, ...options });
          for await (const _ of model.generate([4], { responseFormat })) break;
          const answers = await Promise.all(
            asks.map((ask, nth) => weft.collect(model.generate([nth], { ...ask, seed: 1 }))),
          );
          model.dispose();
          return answers.map(({ text }) => text);
        };
        return [await all({ runtime: rt }), await all({ worker: true, parallel: 3, backend: rt.info.backend })];
      },
      { url: hosted('llama'), responseFormat },
    );
    assert.deepEqual(together, alone);
  },
);

cpuTest('the grammar engine is fetched on first use, and a failed fetch is named and tried again', async () => {
  const { page, run } = await models.open();
  let requests = 0;
  await page.route('**/grammar.wasm', (route) =>
    ++requests === 1 ? route.fulfill({ status: 404 }) : route.continue(),
  );
  const ask = (options) =>
    run((options) => weft.outcome(weft.collect(model.generate([1], { maxTokens: 0, ...options }))), options);
  await run(async (url) => {
    globalThis.model = await weft.loadModel(url, { runtime: rt, cache: false });
  }, hosted('llama'));
  assert.deepEqual([await ask({ splitReasoning: true }), requests], ['ok', 0]);
  assert.match(await ask({ responseFormat }), /^network: .*grammar\.wasm/);
  assert.deepEqual([await ask({ responseFormat }), await ask({ responseFormat }), requests], ['ok', 'ok', 2]);
  await page.close();
});
