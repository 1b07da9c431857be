// The page's side of run.mjs. Each check gives its figures, and whether they meet their bounds.
import { createRuntime, openWeights } from 'weftml';
import { loadModel } from 'weftml/llm';
import { once } from '../page/measure.mjs';
import { runtimeFor } from '../page/runtime.mjs';

/** @typedef {import('weftml/llm').Model} Model */

const backend = location.hash === '#cpu' ? 'cpu' : 'webgpu';

/** The CPU, or the GPU as a visitor has it unless `matrices` are asked for. @param {boolean} [matrices] */
const openRuntime = (matrices) => (backend === 'cpu' ? createRuntime({ backend }) : runtimeFor({ matrices }));

/** @type {WebAssembly.Memory | undefined} */
let heap;
WebAssembly.instantiate = new Proxy(WebAssembly.instantiate, {
  async apply(instantiate, self, args) {
    const result = await Reflect.apply(instantiate, self, args);
    heap = (result.instance ?? result).exports.memory;
    return result;
  },
});

/** Shown as it comes, so that a check that is stopped still tells something. @param {object} state */
const progress = (state) => console.info(`${Math.round(performance.now())} ms`, JSON.stringify(state));
const heapBytes = () => heap?.buffer.byteLength ?? Number.NaN;
const pickedFiles = () => /** @type {{ files: FileList }} */ (document.querySelector('input')).files;

/** @param {AsyncIterable<import('weftml/llm').Chunk>} chunks */
async function timed(chunks) {
  const start = performance.now();
  let [text, tokens, first] = ['', 0, 0];
  for await (const chunk of chunks) {
    first ||= performance.now();
    text += chunk.text;
    tokens += chunk.tokens.length;
  }
  const tokensPerSecond = Math.round((1000 * (tokens - 1)) / (performance.now() - first));
  return { text, tokens, firstTokenMs: Math.round(first - start), tokensPerSecond };
}

/** The logarithms of the probabilities, and the likeliest token. @param {Float32Array} logits */
function normalise(logits) {
  let [top, total] = [0, 0];
  for (let i = 0; i < logits.length; i++) if (logits[i] > logits[top]) top = i;
  for (let i = 0; i < logits.length; i++) total += Math.exp(logits[i] - logits[top]);
  return { logits, top, shift: logits[top] + Math.log(total) };
}

class Agreement {
  count = 0;
  divergence = 0;
  sameTop = 0;

  /** @param {ReturnType<typeof normalise>} p The reference. @param {ReturnType<typeof normalise>} q */
  add(p, q) {
    let sum = 0;
    for (let i = 0; i < p.logits.length; i++) {
      const logShare = p.logits[i] - p.shift;
      sum += Math.exp(logShare) * (logShare - q.logits[i] + q.shift);
    }
    this.count++;
    this.divergence += sum;
    this.sameTop += Number(p.top === q.top);
  }

  /** @param {number} mostDivergence @param {number} leastSameTop */
  summary(mostDivergence, leastSameTop) {
    const [kl, top] = [this.divergence / this.count, this.sameTop / this.count];
    return {
      positions: this.count,
      kl: kl.toExponential(1),
      top: `${(100 * top).toFixed(1)}%`,
      passed: kl < mostDivergence && top >= leastSameTop,
    };
  }
}

/** @param {{ type: string, texts: number[][], matrices: boolean }} settings */
export async function accuracy({ type, texts, matrices }) {
  const runtime = await openRuntime(matrices);
  const load = (/** @type {'f16' | 'q8_0'} */ kvType) =>
    loadModel(`/cache/accuracy/${type}.gguf`, { runtime, kvType, cache: false, contextLength: 512 });
  const [model, smallCache] = await Promise.all([load('f16'), load('q8_0')]);
  const [decoded, quantized, prefilled] = [new Agreement(), new Agreement(), new Agreement()];
  const { vocabSize } = model.info;
  const summary = () => ({
    decode: decoded.summary(5e-5, 0.99),
    q8Cache: quantized.summary(1e-3, 0.98),
    prefill: prefilled.summary(5e-5, 0.99),
  });
  progress({ type, loaded: true });
  for (const [index, ids] of texts.entries()) {
    const all = new Float32Array(await (await fetch(`/cache/accuracy/${type}-${index}.f32`)).arrayBuffer());
    const prompts = ids.map((_, position) => ids.slice(0, position + 1));
    // A prompt that grows by one token is one decode step. Calls run in turn, while the loop below compares.
    const steps = prompts.map((prompt) => model.logits(prompt));
    const smallSteps = prompts.map((prompt) => smallCache.logits(prompt));
    for (const position of ids.keys()) {
      const reference = normalise(all.subarray(position * vocabSize, (position + 1) * vocabSize));
      decoded.add(reference, normalise(await steps[position]));
      quantized.add(reference, normalise(await smallSteps[position]));
    }
    // Another prompt goes before each, so that the prefill starts from an empty cache.
    const prefills = prompts.slice(1).map((prompt) => Promise.all([model.logits([0]), model.logits(prompt)]));
    for (const [before, prefill] of prefills.entries())
      prefilled.add(normalise(await steps[before + 1]), normalise((await prefill)[1]));
    progress({ type, ...summary() });
  }
  return { type, ...summary(), passed: Object.values(summary()).every(({ passed }) => passed) };
}

export async function answer() {
  const model = await loadModel('/cache/models/HuggingFaceTB/SmolLM2-135M-Instruct/', { backend, cache: false });
  const messages = [{ role: 'user', content: 'Explain in a few paragraphs why the sky is blue.' }];
  const ask = () => timed(model.chat(messages, { temperature: 0, maxTokens: 100 }));
  const [first, second] = [await ask(), await ask()];
  return { ...second, passed: second.tokens === 100 && first.text === second.text };
}

/** @param {{ expected: Record<string, number[]> }} settings */
export async function embeddings({ expected }) {
  const model = await loadModel('/cache/models/sentence-transformers/all-MiniLM-L6-v2/', { backend, cache: false });
  const texts = Object.keys(expected);
  const alone = await Promise.all(texts.map((text) => model.embed([text])));
  const cosines = [...(await model.embed(texts)), ...alone.flat()].map((vector, index) => {
    const reference = expected[texts[index % texts.length]];
    return reference.reduce((sum, value, i) => sum + value * vector[i], 0) / Math.hypot(...reference);
  });
  return { leastCosine: Math.min(...cosines), passed: cosines.every((cosine) => cosine > 0.9999) };
}

/** A longer run, less a shorter one, gives a step's time without the tracing. @param {{ ids: number[] }} settings */
export async function lora({ ids }) {
  const { trainAdapter } = await import('/examples/lora.ts');
  const runtime = await openRuntime();
  const weights = await openWeights(runtime, '/cache/accuracy/Q4_K_M.gguf', { cache: false });
  const train = (/** @type {number} */ steps) => trainAdapter(runtime, weights, ids, steps);
  let losses = [0];
  const firstRunMs = await once(async () => ({ losses } = await train(30)));
  const [shorter, longer] = [await once(() => train(30)), await once(() => train(130))];
  const [before, after] = [losses[0], losses[losses.length - 1]];
  return { before, after, firstRunMs, stepMs: (longer - shorter) / 100, passed: after < before / 10 };
}

/** @param {{ name: string }} settings */
export async function load({ name }) {
  const start = performance.now();
  const now = () => Math.round(performance.now() - start);
  /** @type {PerformanceEntry[]} */
  const tasks = [];
  new PerformanceObserver((list) => tasks.push(...list.getEntries())).observe({ type: 'longtask' });
  const runtime = await createRuntime({ backend });
  // When each phase ended.
  const phasesMs = { runtime: now(), header: 0, upload: 0, load: 0 };
  let gigabytes = 0;
  const onProgress = (/** @type {{ loaded: number }} */ { loaded }) => {
    phasesMs[loaded === 0 ? 'header' : 'upload'] = now();
    if (loaded >= gigabytes * 1e9) progress({ name, gigabytes: gigabytes++ });
  };
  const model = await loadModel(pickedFiles(), { runtime, onProgress });
  phasesMs.load = now();
  progress({ name, phasesMs, heapBytes: heapBytes() });
  // Long enough for several sizes of prefill, and for decoding to pass from one plan to the next.
  const prompt = model.tokenize('word '.repeat(200)).slice(0, 150);
  const { text: _, ...generated } = await timed(model.generate(prompt, { temperature: 0, maxTokens: 128 }));
  await new Promise((resolve) => setTimeout(resolve, 100));
  const memory = {
    fileBytes: model.info.downloadBytes,
    heapBytes: heapBytes(),
    gpuBytes: runtime.stats().reservedBytes,
    estimate: model.info.gpuBytes,
  };
  // The browser reports only tasks of 50 ms or more.
  const longTasks = tasks.map(({ duration, startTime }) => `${duration} ms at ${Math.round(startTime - start)}`);
  const passed = generated.tokens === 128 && heapBytes() < 64e6 && tasks.every(({ duration }) => duration < 100);
  return { name, phasesMs, ...generated, ...memory, longTasks, passed };
}

/** One generation, of which one in four is aborted, one in eight left early and one in eight refused. @param {Model} model @param {number} run */
async function troubledRun(model, run) {
  const control = new AbortController();
  const prompt = Array.from(
    { length: run % 8 === 7 ? model.info.contextLength + 1 : 1 + ((run * 37) % 120) },
    (_, i) => (run + i) % 128,
  );
  if (run % 8 === 1) setTimeout(() => control.abort());
  try {
    for await (const _ of model.generate(prompt, {
      maxTokens: 6,
      temperature: run % 3 ? 0.8 : 0,
      signal: control.signal,
    })) {
      if (run % 8 === 3) control.abort();
      if (run % 8 === 5) break;
    }
  } catch (error) {
    if (error !== control.signal.reason && Object(error).code !== 'context-full') throw error;
  }
}

/** @param {{ runs: number }} settings */
export async function soak({ runs }) {
  const runtime = await createRuntime({ backend });
  const open = () => loadModel(pickedFiles(), { runtime, contextLength: 512 });
  const measure = async (/** @type {Model} */ model) => {
    const speeds = [];
    for (let i = 0; i < 5; i++)
      speeds.push((await timed(model.generate('soak', { temperature: 0, maxTokens: 128 }))).tokensPerSecond);
    const sample = {
      gpuBytes: runtime.stats().reservedBytes,
      heapBytes: heapBytes(),
      tokensPerSecond: speeds.sort((a, b) => a - b)[2],
    };
    progress(sample);
    return sample;
  };
  const [generations, rounds] = [[], []];
  const model = await open();
  for (let run = 1; run <= runs; run++) {
    await troubledRun(model, run);
    if (run % (runs / 4) === 0) generations.push(await measure(model));
  }
  model.dispose();
  for (let round = 1; round <= 20; round++) {
    const loaded = await open();
    if (round % 5 === 0) rounds.push(await measure(loaded));
    else await loaded.logits([1, 2, 3]);
    loaded.dispose();
  }
  const flat = (/** @type {Awaited<ReturnType<typeof measure>>[]} */ [first, , , last]) =>
    // The pool of read-back buffers follows the most reads that were ever in flight.
    last.gpuBytes <= first.gpuBytes + 4096 &&
    last.heapBytes <= 1.05 * first.heapBytes &&
    last.tokensPerSecond > 0.8 * first.tokensPerSecond;
  return { generations, rounds, passed: flat(generations) && flat(rounds) };
}
