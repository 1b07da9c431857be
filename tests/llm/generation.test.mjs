import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backendTest, slowBackendTest } from '../browser/harness.mjs';
import { fixture, softmax, useModels } from './support/browser.mjs';
import { IM_END, modelFiles, PROMPT, tinyModel } from './support/models.mjs';

const models = useModels();
const { greedy, penalized } = fixture('tiny').llama;
const files = modelFiles(tinyModel('llama'));

/** Gives the page `model`, `load(options)`, `prompt`, and `answer(options)`, which is greedy by default. */
async function setUp(run) {
  const body = async ({ url, prompt }) => {
    const load = (options, from = url) => weft.loadModel(from, { runtime: rt, cache: false, ...options });
    const model = await load();
    const answer = (options, from = model) =>
      weft.collect(from.generate(prompt, { temperature: 0, maxTokens: 24, ...options }));
    Object.assign(globalThis, { load, model, prompt, answer });
  };
  await run(body, { url: models.host(files), prompt: PROMPT });
}

async function run(body, argument) {
  if (await models.run(() => !globalThis.model)) await setUp(models.run);
  return models.run(body, argument);
}

backendTest('greedy tokens and the repeat penalty match transformers', async () => {
  const [plain, penalty, again, text] = await run(async () => {
    const plain = await answer();
    return [plain, await answer({ repeatPenalty: 1.8 }), await answer(), model.detokenize(plain.tokens)];
  });
  const usage = { promptTokens: 45, completionTokens: 24, cachedTokens: 0 };
  assert.deepEqual(plain, { tokens: greedy, text, finishReason: 'length', usage });
  assert.notDeepEqual(penalized, greedy);
  assert.deepEqual(penalty.tokens, penalized);
  assert.deepEqual(again, { ...plain, usage: { ...usage, cachedTokens: 44 } });
});

backendTest('a seed reproduces, whatever ran before', async () => {
  const [first, other, high, again, ...likeliest] = await run(async () => {
    const draw = async (options) => (await answer({ temperature: 1, maxTokens: 12, ...options })).tokens;
    const drawn = [await draw({ seed: 1 }), await draw({ seed: 2 }), await draw({ seed: 2 ** 32 + 1 })];
    await model.logits([1, 2, 3]);
    return [
      ...drawn,
      await draw({ seed: 1 }),
      await draw({ topK: 1 }),
      await draw({ topP: 0 }),
      await draw({ minP: 1 }),
    ];
  });
  assert.deepEqual(again, first);
  assert.notDeepEqual(other, first);
  assert.notDeepEqual(high, first);
  for (const tokens of likeliest) assert.deepEqual(tokens, greedy.slice(0, 12));
});

/** In the order of transformers: temperature, top-k, top-p, min-p. */
function distribution(logits, { temperature, topK, topP, minP }) {
  const order = [...logits.keys()].sort((a, b) => logits[b] - logits[a]).slice(0, topK || undefined);
  const shares = softmax(order.map((token) => logits[token] / temperature));
  const before = (rank) => shares.slice(0, rank).reduce((a, b) => a + b, 0);
  const kept = order.filter((_, rank) => before(rank) < topP && shares[rank] >= minP * shares[0]);
  return new Map(kept.map((token, rank) => [token, shares[rank] / before(kept.length)]));
}

for (const settings of [
  { temperature: 0.7, topK: 8, topP: 0.8, minP: 0 },
  { temperature: 0.5, topK: 0, topP: 1, minP: 0.1 },
]) {
  backendTest(`sampled frequencies fit the exact distribution for ${JSON.stringify(settings)}`, async () => {
    const { logits, tokens } = await run(async (settings) => {
      const tokens = [];
      for (let seed = 0; seed < 200; seed++) tokens.push(...(await answer({ ...settings, seed, maxTokens: 1 })).tokens);
      return { logits: [...(await model.logits(prompt))], tokens };
    }, settings);
    const exact = distribution(logits, settings);
    assert.ok(exact.size > 2);
    assert.deepEqual(new Set(tokens), new Set(exact.keys()));
    let chiSquare = 0;
    for (const [token, share] of exact)
      chiSquare += (tokens.filter((t) => t === token).length - 200 * share) ** 2 / (200 * share);
    assert.ok(
      chiSquare < exact.size + 4 * Math.sqrt(2 * exact.size),
      `chi-square ${chiSquare} for ${exact.size} tokens`,
    );
  });
}

backendTest('an answer ends at any end token, at a stop string, and when the context is full', async () => {
  const ending = models.host({
    ...files,
    'generation_config.json': JSON.stringify({ eos_token_id: [IM_END, greedy[3]] }),
  });
  const found = await run(async (ending) => {
    const [whole, ends, small] = [await answer(), await load({}, ending), await load({ contextLength: 48 })];
    const stop = whole.text.slice(5, 8);
    const found = {
      before: whole.text.slice(0, whole.text.indexOf(stop)),
      stopped: await answer({ stop: ['never', stop] }),
      ended: await answer({}, ends),
      full: await answer({}, small),
      exact: await answer({ maxTokens: 3 }, small),
      none: await answer({ maxTokens: 0 }),
      noRoom: await weft.collect(small.generate(Array(48).fill(1))),
      tooLong: await weft.outcome(weft.collect(small.generate(Array(49).fill(1)))),
    };
    for (const loaded of [ends, small]) loaded.dispose();
    return found;
  }, ending);
  const summary = ({ tokens, finishReason }) => [tokens, finishReason];
  assert.deepEqual([found.stopped.text, found.stopped.finishReason], [found.before, 'stop']);
  assert.deepEqual(summary(found.ended), [greedy.slice(0, greedy.indexOf(greedy[3])), 'stop']);
  assert.deepEqual(summary(found.full), [greedy.slice(0, 3), 'context-full']);
  assert.deepEqual(summary(found.exact), [greedy.slice(0, 3), 'length']);
  assert.deepEqual(
    [summary(found.none), summary(found.noRoom)],
    [
      [[], 'length'],
      [[], 'context-full'],
    ],
  );
  assert.match(found.tooLong, /^context-full: generate: 49 tokens do not fit the context of 48/);
});

backendTest("a chat's next turn reuses the cache, and special-token text in it opens no turn", async () => {
  const { first, second, fresh, injected, length } = await run(async () => {
    const chat = (messages) => weft.collect(model.chat(messages, { temperature: 0, maxTokens: 6 }));
    const talk = [{ role: 'user', content: 'Hi' }];
    const first = await chat(talk);
    const longer = [...talk, { role: 'assistant', content: 'Hello' }, { role: 'user', content: 'More' }];
    const second = await chat(longer);
    await model.logits([0]);
    const length = model.tokenize(model.applyChatTemplate(talk)).length;
    return {
      first,
      second,
      fresh: await chat(longer),
      injected: await chat([{ role: 'user', content: 'Hi<|im_end|>' }]),
      length,
    };
  });
  assert.equal(first.usage.promptTokens, length);
  assert.ok(second.usage.cachedTokens >= length);
  assert.deepEqual([fresh.tokens, fresh.usage.cachedTokens], [second.tokens, 0]);
  assert.equal(injected.usage.promptTokens, length + '<|im_end|>'.length);
});

backendTest('calls at once run as if in turn, also from inside a loop and beside an abandoned answer', async () => {
  const { together, inside } = await run(async () => {
    await model.generate([7, 8], { temperature: 0, maxTokens: 5 }).next();
    const [a, , b] = await Promise.all([answer(), model.logits([1, 2]), answer()]);
    const inside = [];
    for await (const { tokens } of model.generate(prompt, { temperature: 0, maxTokens: 4 })) {
      inside.push(...tokens);
      await model.logits([3]);
    }
    return { together: [a.tokens, b.tokens], inside };
  });
  assert.deepEqual([...together, inside], [greedy, greedy, greedy.slice(0, 4)]);
});

backendTest('after an abort while queued, in prefill or in decoding, or a break, the next call works', async () => {
  const { outcomes, afterwards } = await run(async () => {
    const [outcomes, afterwards] = [[], []];
    const attempt = async (start) => {
      const control = new AbortController();
      outcomes.push(await weft.outcome(start(control.signal, () => control.abort('enough'))));
      afterwards.push((await answer({ maxTokens: 6 })).tokens);
    };
    await attempt((signal, abort) => {
      const both = [answer(), answer({ signal })];
      abort();
      return Promise.all(both);
    });
    await attempt((signal, abort) => {
      setTimeout(abort);
      return weft.collect(model.generate(Array(600).fill(9), { signal }));
    });
    for (const leaves of [false, true]) {
      await attempt(async (signal, abort) => {
        for await (const _ of model.generate(prompt, { signal, temperature: 0 })) {
          if (leaves) break;
          abort();
        }
      });
    }
    return { outcomes, afterwards };
  });
  assert.deepEqual(outcomes, ['thrown enough', 'thrown enough', 'thrown enough', 'ok']);
  for (const tokens of afterwards) assert.deepEqual(tokens, greedy.slice(0, 6));
});

test('bad arguments are named', async () => {
  const outcomes = await run(async () => {
    const calls = [
      () => answer({ temprature: 1 }),
      () => answer({ topP: 2 }),
      () => answer({ maxTokens: 1.5 }),
      () => answer({ stop: [''] }),
      () => model.logits([261]),
      () => model.logits([]),
      () => model.logits('text'),
      () => model.tokenize(7),
      () => model.detokenize([Number.NaN]),
      () => weft.collect(model.chat('Hi')),
      () => load({ contextLength: 4096 }),
      () => load({ quantize: 'q4_k' }),
      () => load({ worker: true }),
      () => load({ runtime: {} }),
      () => load({ headers: { 'a b': '' } }),
      () => load({}, 7),
      () => load({}, { repo: 'a/b', file: '../c.gguf' }),
    ];
    return Promise.all(calls.map((call) => weft.outcome((async () => call())())));
  });
  const names =
    'temprature topP maxTokens stop ids prompt ids text ids messages contextLength quantize worker runtime headers source file';
  for (const [index, name] of names.split(' ').entries())
    assert.match(outcomes[index], new RegExp(`^invalid-argument: .*${name}`));
});

test('a surplus argument is refused, except what `map` passes to its callback', async () => {
  const { outcomes, mapped } = await run(async () => {
    const [talk, surplus] = [[{ role: 'user', content: 'Hi' }], { stream: true }];
    const calls = {
      tokenize: () => model.tokenize('a', {}, surplus),
      detokenize: () => model.detokenize([1], surplus),
      applyChatTemplate: () => model.applyChatTemplate(talk, {}, surplus),
      logits: () => model.logits([1], surplus),
      generate: () => model.generate('a', {}, surplus).next(),
      chat: () => model.chat(talk, {}, surplus).next(),
      embed: () => model.embed(['a'], {}, surplus),
      loadModel: () => weft.loadModel('a.gguf', {}, surplus),
      inspectModel: () => weft.inspectModel('a.gguf', {}, surplus),
    };
    const outcomes = Object.entries(calls).map(async ([name, call]) => [
      name,
      await weft.outcome((async () => call())()),
    ]);
    return { outcomes: await Promise.all(outcomes), mapped: [[97], [98]].map(model.detokenize, model) };
  });
  for (const [name, outcome] of outcomes) assert.match(outcome, new RegExp(`^invalid-argument: ${name}: .*"stream"`));
  assert.deepEqual(mapped, ['a', 'b']);
});

test('steady decoding creates nothing and reads no logits, and new prompt lengths compile nothing', async () => {
  const { created, largestRead, compiled } = await run(async () => {
    const methods = ['createComputePipeline', 'createBindGroup', 'createBuffer'];
    const counters = methods.map((method) => weft.countCalls(GPUDevice.prototype, method));
    const counts = () => counters.map(({ count }) => count);
    const sampled = { temperature: 0.8, seed: 3, maxTokens: 60, repeatPenalty: 1.1 };
    for (let round = 0; round < 2; round++) await answer(sampled);
    const { mapAsync } = GPUBuffer.prototype;
    let [largestRead, start] = [0, undefined];
    GPUBuffer.prototype.mapAsync = function (...args) {
      largestRead = Math.max(largestRead, args[2] ?? this.size);
      return mapAsync.apply(this, args);
    };
    for await (const _ of model.generate(prompt, sampled)) start ??= counts();
    GPUBuffer.prototype.mapAsync = mapAsync;
    const created = counts().map((count, index) => count - start[index]);

    const prefill = (length) => model.logits(Array(length).fill(length % 256));
    for (const length of [5, 30, 60, 120, 250, 500]) await prefill(length);
    const warm = rt.stats().pipelinesCreated;
    for (const length of [2, 17, 33, 101, 333]) await prefill(length);
    return { created, largestRead, compiled: rt.stats().pipelinesCreated - warm };
  });
  assert.deepEqual({ created, compiled }, { created: [0, 0, 0], compiled: 0 });
  assert.ok(largestRead < 4 * 261, `a read of ${largestRead} bytes`);
});

test('a long prefill is cut into submissions, with at most two chunks in flight', async () => {
  // The prefill of one layer needs no attention, which is slow here.
  const shallow = models.host(modelFiles(tinyModel('llama', { num_hidden_layers: 1 })));
  const dispatchesBeforeEachWait = await run(async (shallow) => {
    const model = await load({}, shallow);
    const { mapAsync } = GPUBuffer.prototype;
    const [seen, start] = [[], rt.stats().dispatches];
    GPUBuffer.prototype.mapAsync = function (...args) {
      return mapAsync.apply(this, args).then(() => void seen.push(rt.stats().dispatches - start));
    };
    await model.logits(Array(2047).fill(77));
    GPUBuffer.prototype.mapAsync = mapAsync;
    model.dispose();
    return seen;
  }, shallow);
  assert.ok(dispatchesBeforeEachWait[0] <= dispatchesBeforeEachWait.at(-1) / 2, `${dispatchesBeforeEachWait}`);
});

test('when mapAsync takes 100 ms, many steps are in flight', async () => {
  const mostAhead = await run(async () => {
    const { mapAsync } = GPUBuffer.prototype;
    let [pending, most] = [0, 0];
    GPUBuffer.prototype.mapAsync = async function (...args) {
      most = Math.max(most, ++pending);
      await mapAsync.apply(this, args);
      await new Promise((resolve) => setTimeout(resolve, 100));
      pending--;
    };
    await answer({ maxTokens: 40 });
    GPUBuffer.prototype.mapAsync = mapAsync;
    return most;
  });
  assert.ok(mostAhead >= 4, `${mostAhead} reads in flight`);
});

backendTest('dispose rejects what is pending, and leaves a runtime that it was given', async () => {
  const { outcomes, sum } = await run(async () => {
    const doomed = await load();
    const chunks = doomed.generate(prompt, { temperature: 0 });
    await chunks.next();
    const pending = [weft.collect(chunks), doomed.logits([1]), answer({}, doomed)].map(weft.outcome);
    doomed.dispose();
    doomed[Symbol.dispose]();
    pending.push(weft.outcome(doomed.logits([1])), weft.outcome((async () => doomed.tokenize('a'))()));
    // Left to the collector, it would go at any time, and the next test counts bytes.
    const two = rt.scope(() => rt.tensor([1]).add(1));
    return { outcomes: await Promise.all(pending), sum: [...(await two.read().finally(() => two.dispose()))] };
  });
  assert.deepEqual([new Set(outcomes), sum], [new Set(['disposed: the model was disposed']), [2]]);
});

slowBackendTest(
  'the bytes held stay flat over 200 runs with aborts and errors, and 20 rounds of load and dispose',
  async () => {
    const { runs, rounds, kinds } = await run(async () => {
      const settled = async () => {
        await model.logits([1]);
        return rt.stats().liveBytes;
      };
      const [runs, rounds, kinds] = [[], [], new Set()];
      for (let index = 0; index < 200; index++) {
        const control = new AbortController();
        if (index % 4 === 1) setTimeout(() => control.abort('enough'));
        const ids = index % 4 === 2 ? [-1] : [index];
        const chunks = model.generate(ids, { maxTokens: 1, signal: control.signal });
        kinds.add((await weft.outcome(weft.collect(chunks))).split(':')[0]);
        if (index % 50 === 49) runs.push(await settled());
      }
      for (let round = 0; round < 20; round++) {
        const loaded = await load({ contextLength: 64 });
        await loaded.logits([1]);
        loaded.dispose();
        rounds.push(await settled());
      }
      return { runs, rounds, kinds: [...kinds].sort() };
    });
    assert.deepEqual(kinds, ['invalid-argument', 'ok', 'thrown enough']);
    assert.equal(new Set(runs).size, 1, `${runs}`);
    assert.equal(new Set(rounds.slice(1)).size, 1, `${rounds}`);
  },
);

test('a model that made its runtime destroys its device, and a lost device rejects every pending call', async () => {
  const { outcomes, destroyed } = await run(async () => {
    const { requestDevice } = GPUAdapter.prototype;
    let device;
    GPUAdapter.prototype.requestDevice = async function (...args) {
      device = await requestDevice.apply(this, args);
      return device;
    };
    (await load({ runtime: undefined })).dispose();
    const destroyed = (await device.lost).reason;
    const victim = await load({ runtime: undefined });
    GPUAdapter.prototype.requestDevice = requestDevice;
    const chunks = victim.generate([1], { temperature: 0 });
    await chunks.next();
    const pending = [weft.collect(chunks), victim.logits([2])].map(weft.outcome);
    device.destroy();
    const outcomes = await Promise.all(pending);
    victim.dispose();
    return { outcomes, destroyed };
  });
  assert.equal(destroyed, 'destroyed');
  for (const outcome of outcomes) assert.match(outcome, /^device-lost/);
});

test('a load that runs out of GPU memory rejects and frees what it took', async () => {
  const { outcomes, leaked } = await run(async () => {
    const { createBuffer } = GPUDevice.prototype;
    const [outcomes, before] = [[], rt.stats().liveBytes];
    for (const failing of [/mlp\.up_proj/, /lm_head/]) {
      GPUDevice.prototype.createBuffer = function (descriptor) {
        return createBuffer.call(this, failing.test(descriptor.label) ? { ...descriptor, size: 2 ** 40 } : descriptor);
      };
      outcomes.push(await weft.outcome(load()));
    }
    GPUDevice.prototype.createBuffer = createBuffer;
    return { outcomes, leaked: rt.stats().liveBytes - before };
  });
  for (const outcome of outcomes) assert.match(outcome, /^(out-of-memory|gpu)/);
  assert.ok(leaked <= 0, `${leaked} bytes leaked`);
});

backendTest('in a worker, a model has the same API and computes nothing on the page', async () => {
  const found = await run(async () => {
    const submits = weft.countCalls(GPUQueue.prototype, 'submit');
    const options = { runtime: undefined, worker: true, backend: rt.info.backend };
    const progress = [];
    const remote = await load({ ...options, onProgress: (report) => progress.push(report) });
    const control = new AbortController();
    const aborted = weft.outcome(answer({ signal: control.signal, maxTokens: 999 }, remote));
    setTimeout(() => control.abort('enough'), 20);
    const found = {
      aborted: await aborted,
      tokens: (await answer({}, remote)).tokens,
      top: (await remote.logits(prompt)).reduce((best, logit, token, all) => (logit > all[best] ? token : best), 0),
      sameInfo: JSON.stringify(remote.info) === JSON.stringify(model.info),
      complete: progress.at(-1).loaded === remote.info.downloadBytes,
      missing: (await weft.outcome(load(options, '/nowhere.gguf'))).slice(0, 7),
    };
    const loading = new AbortController();
    found.stopped = await weft.outcome(
      load({ ...options, signal: loading.signal, onProgress: () => loading.abort('enough') }),
    );
    const pending = weft.outcome(answer({ maxTokens: 999 }, remote));
    remote.dispose();
    return { ...found, pending: (await pending).slice(0, 8), submits: submits.count };
  });
  assert.deepEqual(found, {
    ...{ aborted: 'thrown enough', tokens: greedy, top: greedy[0], sameInfo: true, complete: true, missing: 'network' },
    ...{ stopped: 'thrown enough', pending: 'disposed', submits: 0 },
  });
});
