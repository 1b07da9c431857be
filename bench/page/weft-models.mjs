// Weft's model rows, through the public API.
import { openWeights } from 'weftml';
import { loadModel } from 'weftml/llm';
import { llama } from './llama.mjs';
import { ensure, ensureClose, modelFile, once, promptOf, time } from './measure.mjs';
import { MINILM, sentences } from './problems.mjs';
import { runtimeFor } from './runtime.mjs';

/** @typedef {{ prompt: number, tokens: number, context: number, sampled?: boolean, portable?: boolean, threads?: number, parallel?: number, matrices?: boolean, profile: boolean }} Size */
/** @typedef {Awaited<ReturnType<typeof loadModel>>} Model */

/** @type {{ rt: import('weftml').Runtime, model: Model, portable: boolean } | undefined} */
let loaded;

/** The page's model, kept from row to row. @param {Size} size */
async function open({ context, threads, parallel, matrices, portable = false }) {
  if (loaded?.portable === portable) return loaded;
  loaded?.rt.dispose();
  const rt = await runtimeFor({ threads, portable, matrices });
  loaded = {
    rt,
    model: await loadModel(modelFile(), { runtime: rt, contextLength: context, ...(parallel && { parallel }) }),
    portable,
  };
  return loaded;
}

/** @param {Model} model @param {string} prompt @param {number} maxTokens */
async function generate(model, prompt, maxTokens, sampled = false) {
  const sampling = sampled ? { temperature: 0.8, topK: 40, topP: 0.95, seed: 1 } : { temperature: 0 };
  const output = { text: '', tokens: /** @type {number[]} */ ([]), cached: 0 };
  for await (const { text, tokens, usage } of model.generate(prompt, { maxTokens, ...sampling })) {
    output.text += text;
    output.tokens.push(...tokens);
    output.cached = usage?.cachedTokens ?? 0;
  }
  ensure(output.tokens.length === maxTokens, `${output.tokens.length} tokens of ${maxTokens}`);
  return output;
}

/**
 * The last token must rank among the best `rank` when the whole text goes through prefill, which uses other kernels.
 * @param {Model} model @param {string} prompt @param {number[]} tokens @param {number} rank
 */
async function checkLastToken(model, prompt, tokens, rank) {
  // Another prompt first, or the cache would answer.
  await model.logits(model.tokenize('?'));
  const logits = await model.logits([...model.tokenize(prompt), ...tokens.slice(0, -1)]);
  const chosen = logits[tokens[tokens.length - 1]];
  const better = logits.filter((logit) => !(logit < chosen + 0.02)).length;
  ensure(better < rank, `prefill ranks ${better} tokens above the last one generated`);
}

/** The time covers the whole call, with the prompt's last token. @param {Size} size */
export async function decode(size) {
  const { rt, model } = await open(size);
  const prompt = promptOf(size.prompt);
  let output = await generate(model, prompt, 2, size.sampled);
  const work = async () => {
    output = await generate(model, prompt, size.tokens, size.sampled);
  };
  const samples = await time(work, (ms) => (size.tokens * 1000) / ms);
  const profile =
    size.profile && !size.portable ? await rt.profile(() => generate(model, prompt, 4, size.sampled)) : undefined;
  await checkLastToken(model, prompt, output.tokens, size.sampled ? 40 : 1);
  const rate = samples.toSorted((a, b) => a - b)[samples.length >> 1];
  return {
    samples,
    profile,
    text: output.text,
    note: `${Math.round((rate * modelFile().size) / 1e9)} GB/s of the file`,
  };
}

const NAME = { type: 'string', maxLength: 40 };
const RECORD = {
  properties: {
    name: NAME,
    age: { type: 'integer', minimum: 0, maximum: 120 },
    role: { enum: ['admin', 'guest'] },
    city: NAME,
  },
  required: ['name', 'age', 'role', 'city'],
  type: 'object',
};
/** None can end within a row's tokens. @type {Record<string, import('weftml/llm').ResponseFormat>} */
const FORMATS = {
  records: { type: 'json', schema: { type: 'array', items: RECORD, minItems: 100 } },
  text: { type: 'json', schema: { type: 'array', items: { type: 'string' }, minItems: 500 } },
  pattern: { type: 'regex', pattern: '[a-m ]{5000}' },
};

/** Random weights know no format, so they are corrected far more often than real ones. @param {Size & { format: string }} size */
export async function structured(size) {
  const { model } = await open(size);
  const options = { responseFormat: FORMATS[size.format], maxTokens: size.tokens, seed: 1 };
  let [text, count] = ['', 0];
  const work = async () => {
    [text, count] = ['', 0];
    for await (const chunk of model.generate(promptOf(size.prompt), options)) {
      text += chunk.text;
      count += chunk.tokens.length;
    }
  };
  await work();
  const samples = await time(work, (ms) => (size.tokens * 1000) / ms);
  ensure(count === size.tokens && /^(\["|\[\{"name": "|[a-m ]+$)/.test(text), `${count} tokens: ${text}`);
  return { samples, text };
}

/** @param {Size} size */
export async function prefill(size) {
  const { rt, model } = await open(size);
  let prompt = '';
  let tokens = [0];
  const work = async () => {
    prompt = promptOf(size.prompt, true);
    const output = await generate(model, prompt, 1);
    ensure(output.cached <= 1, `${output.cached} tokens came from the cache`);
    tokens = output.tokens;
  };
  const samples = await time(work, (ms) => (size.prompt * 1000) / ms);
  const profile = size.profile ? await rt.profile(work) : undefined;
  // The same token must come when the prompt's end is decoded instead.
  await model.logits(model.tokenize(prompt).slice(0, -1));
  const logits = await model.logits(model.tokenize(prompt));
  ensure(
    logits.every((logit) => logit < logits[tokens[0]] + 0.02),
    'decoding prefers another token',
  );
  return { samples, profile };
}

/** @param {Size} size */
export async function prompt(size) {
  const { samples, profile } = await prefill(size);
  return { samples: samples.map((rate) => (size.prompt * 1000) / rate), profile };
}

/** The rate of all answers together, each to a prompt of its own. @param {Size} size */
export async function together(size) {
  const { rt, model } = await open(size);
  const prompts = Array.from({ length: size.parallel ?? 1 }, (_, index) => `${index} ${promptOf(size.prompt)}`);
  const all = (tokens = size.tokens) => Promise.all(prompts.map((prompt) => generate(model, prompt, tokens)));
  const samples = await time(all, (ms) => (prompts.length * size.tokens * 1000) / ms);
  const profile = size.profile ? await rt.profile(() => all(4)) : undefined;
  await checkLastToken(model, prompts[1], (await all())[1].tokens, 1);
  return { samples, profile };
}

/** The rate over as many tokens as the other rows decode, and the longest wait for any of nine times as many. @param {Size} size */
export async function firstAnswer(size) {
  const { model } = await open(size);
  const [start, times] = [performance.now(), /** @type {number[]} */ ([])];
  for await (const _ of model.generate(promptOf(size.prompt), { maxTokens: 9 * size.tokens, temperature: 0 })) {
    times.push(performance.now() - start);
  }
  const pauses = times.map((time, index) => time - (times[index - 1] ?? 0));
  const longest = Math.max(...pauses);
  const note = `longest pause ${Math.round(longest)} ms, before token ${pauses.indexOf(longest)}`;
  return { samples: [(size.tokens * 1000) / times[size.tokens - 1]], note };
}

/** @param {Size} size */
export async function firstToken(size) {
  let loadMs = 0;
  const total = await once(async () => {
    loadMs = await once(() => open(size));
    await generate((await open(size)).model, promptOf(size.prompt), 1);
  });
  return { samples: [total], note: `${Math.round(loadMs)} ms of it loading` };
}

/** All GPU bytes held after a full-sized prefill, as a share of the budget. @param {Size} size */
export async function memory(size) {
  const { rt, model } = await open(size);
  await generate(model, promptOf(size.context - 8, true), 4);
  const { reservedBytes, heapBytes } = rt.stats();
  const { metadata, dispose } = await openWeights(rt, modelFile());
  dispose();
  const [layers, kvHeads, headSize] = ['block_count', 'attention.head_count_kv', 'rope.dimension_count'].map((key) =>
    Number(metadata[`llama.${key}`]),
  );
  const kvBytes = 2 * layers * kvHeads * headSize * size.context * 2;
  const megabytes = (/** @type {number} */ bytes) => `${Math.round(bytes / 1e6)} MB`;
  const note = `${megabytes(reservedBytes)} for a file of ${megabytes(modelFile().size)}, wasm heap ${megabytes(heapBytes)}`;
  return { samples: [reservedBytes / (1.1 * modelFile().size + kvBytes + 128e6)], note };
}

/** @param {Size} size */
export async function decodeInJs(size) {
  const { rt, model } = await open(size);
  const weights = await openWeights(rt, modelFile());
  const decoder = llama(rt, weights, size.context);
  const [first] = model.tokenize('w');
  let tokens = [0];
  const work = async (count = size.tokens) => {
    tokens = await decoder(first, count);
    model.detokenize(tokens);
  };
  const samples = await time(work, (ms) => (size.tokens * 1000) / ms);
  await checkLastToken(model, 'w', tokens, 1);
  const profile = size.profile ? await rt.profile(() => work(4)) : undefined;
  weights.dispose();
  return { samples, profile };
}

/** The time includes tokenizing and pooling. @param {import('./problems.mjs').EmbedSize & { profile: boolean }} size */
export async function embed(size) {
  const { texts, ids } = await sentences(size);
  const rt = await runtimeFor(size);
  const model = await loadModel(new URL(MINILM, location.href).href, { runtime: rt, cache: false });
  ensure(texts.flatMap((text) => [...model.tokenize(text)]).join() === ids.join(), 'the token ids differ');
  const samples = await time(
    () => model.embed(texts),
    (ms) => ms,
  );
  const profile = size.profile ? await rt.profile(() => model.embed(texts)) : undefined;
  const [[together], [alone]] = [await model.embed(texts), await model.embed(texts.slice(0, 1))];
  ensureClose(together, alone, 1e-2);
  rt.dispose();
  return { samples, profile, witness: [...together] };
}
