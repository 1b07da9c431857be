// wllama: llama.cpp with ggml's WebGPU backend. Its rates are its own timers', which leave out its JavaScript.
import { Wllama } from '/peers/@wllama/wllama/esm/index.js';
import { collect, ensure, modelFile, once, promptOf } from './measure.mjs';

/** @typedef {{ prompt: number, tokens: number, context: number }} Size */

/** @param {Size} size @param {object} [settings] */
async function load({ context }, settings) {
  const engine = new Wllama({ default: '/peers/@wllama/wllama/esm/wasm/wllama.wasm' });
  await engine.loadModel([modelFile()], { n_ctx: context, n_parallel: 1, ...settings });
  return engine;
}

/** @param {Wllama} engine @param {number} length @param {number} count */
async function complete(engine, length, count) {
  const request = {
    prompt: promptOf(length),
    max_tokens: count,
    temperature: 0,
    ignore_eos: true,
    cache_prompt: false,
  };
  const { timings, choices } = await engine.createCompletion(request);
  ensure(
    timings.predicted_n === count && timings.prompt_n >= length,
    `ran ${timings.prompt_n} + ${timings.predicted_n} tokens`,
  );
  return { ...timings, text: choices[0].text };
}

/** @type {Promise<{ engine: Wllama, note: string }> | undefined} */
let loaded;

/** The model with flash attention on or off, whichever decodes faster in a short trial. @param {Size} size */
async function loadBest(size) {
  const trials = [];
  for (const flash of [true, false]) {
    const engine = await load(size, { flash_attn: flash });
    await complete(engine, size.prompt, 2);
    const rate = (await complete(engine, 8, Math.min(size.tokens, 16))).predicted_per_second;
    trials.push({ engine, rate, note: `flash attention ${flash ? 'on' : 'off'}` });
  }
  const [best, other] = trials.sort((a, b) => b.rate - a.rate);
  await other.engine.exit();
  return best;
}

/** @param {Size} size */
export async function decode(size) {
  loaded ??= loadBest(size);
  const { engine, note } = await loaded;
  const runs = await collect(
    () => complete(engine, size.prompt, size.tokens),
    () => complete(engine, size.prompt, 2),
  );
  return { samples: runs.map((run) => run.predicted_per_second), text: runs[0].text, note };
}

/** @param {Size} size */
export async function prefill(size) {
  loaded ??= loadBest(size);
  const { engine, note } = await loaded;
  const runs = await collect(
    () => complete(engine, size.prompt, 1),
    () => complete(engine, Math.min(size.prompt, 512), 1),
  );
  return { samples: runs.map((run) => run.prompt_per_second), note };
}

/** @param {Size} size */
export async function firstToken(size) {
  return { samples: [await once(async () => complete(await load(size, { warmup: false }), size.prompt, 1))] };
}
