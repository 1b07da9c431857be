// wllama: llama.cpp with ggml's WebGPU or CPU backend. Its rates are its own timers', which leave out its JavaScript.
import { Wllama } from '/peers/@wllama/wllama/esm/index.js';
import { collect, ensure, modelFile, once, promptOf } from './measure.mjs';

/** @typedef {{ prompt: number, tokens: number, context: number, peerTokens?: number, threads?: number, settings?: { flash_attn: boolean } }} Size */

/** @param {Size} size @param {object} [settings] */
async function load({ context, threads }, settings) {
  const engine = new Wllama({ default: '/peers/@wllama/wllama/esm/wasm/wllama.wasm' });
  const device = threads && { n_gpu_layers: 0, n_threads: threads };
  await engine.loadModel([modelFile()], { n_ctx: context, n_parallel: 1, ...device, ...settings });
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

/** @type {Promise<{ engine: Wllama, settings: { flash_attn: boolean } }> | undefined} */
let loaded;

/** The run's first model tries flash attention on and off, and keeps whichever decodes faster. @param {Size} size */
async function loadBest(size) {
  if (size.settings) return { engine: await load(size, size.settings), settings: size.settings };
  const trials = [];
  for (const settings of [{ flash_attn: true }, { flash_attn: false }]) {
    const engine = await load(size, settings);
    await complete(engine, 8, 2);
    trials.push({
      engine,
      settings,
      rate: (await complete(engine, 8, Math.min(size.tokens, 16))).predicted_per_second,
    });
  }
  const [best, other] = trials.sort((a, b) => b.rate - a.rate);
  await other.engine.exit();
  return best;
}

const describe = (/** @type {{ flash_attn: boolean }} */ settings) =>
  `flash attention ${settings.flash_attn ? 'on' : 'off'}`;

/** `peerTokens` saves time on large models; a shorter context can only help wllama. @param {Size} size */
export async function decode(size) {
  loaded ??= loadBest(size);
  const { engine, settings } = await loaded;
  const count = size.peerTokens ?? size.tokens;
  const runs = await collect(
    () => complete(engine, size.prompt, count),
    () => complete(engine, size.prompt, 4),
  );
  const note = `${describe(settings)}, ${count} tokens`;
  return { samples: runs.map((run) => run.predicted_per_second), text: runs[0].text, settings, note };
}

/** @param {Size} size */
export async function prefill(size) {
  loaded ??= loadBest(size);
  const { engine, settings } = await loaded;
  const runs = await collect(
    () => complete(engine, size.prompt, 1),
    () => complete(engine, Math.min(size.prompt, size.threads ? 16 : 512), 1),
  );
  return { samples: runs.map((run) => run.prompt_per_second), settings, note: describe(settings) };
}

/** @param {Size} size */
export async function firstToken(size) {
  return {
    samples: [await once(async () => complete(await load(size, { ...size.settings, warmup: false }), size.prompt, 1))],
  };
}
