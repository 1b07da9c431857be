// What hosts.test.mjs runs in each host: `program.mjs <job> <JSON argument>` prints the job's result as JSON.
// No job calls `process.exit`, so a thread that kept the process alive would be a timeout.
import { pathToFileURL } from 'node:url';
import * as weft from '../llm/support/page.mjs';

const { collect, createRuntime, loadModel, outcome } = weft;

async function logitsOf(source, options, prompt) {
  const model = await loadModel(source, { contextLength: 128, ...options });
  const logits = [...(await model.logits(prompt))];
  model.dispose();
  return logits;
}

async function square(options) {
  const rt = await createRuntime(options);
  const x = rt.arange(4).cast('f32').reshape([2, 2]);
  const found = { backend: rt.info.backend, values: [...(await x.matmul(x).read())] };
  // The CPU's is left open on purpose.
  if (rt.info.backend === 'webgpu') rt.dispose();
  return found;
}

const JOBS = {
  async cpu({ folder, prompt }) {
    const options = { backend: 'cpu', threads: 2 };
    const sources = [folder, pathToFileURL(`${folder}/config.json`), './model.safetensors'];
    const rt = await createRuntime(options);
    const weights = await weft.openWeights(rt, `${folder}/model.gguf`);
    return {
      square: await square({ backend: 'auto' }),
      threads: rt.info.threads,
      checkpoint: await Promise.all(sources.map((source) => logitsOf(source, { runtime: rt }, prompt))),
      gguf: await logitsOf(pathToFileURL(`${folder}/model.gguf`).href, { ...options, worker: true }, prompt),
      architecture: weights.metadata['general.architecture'],
      missing: await outcome(loadModel('owner/name', options)),
    };
  },

  /** The Hub's address is pointed at the test's server. */
  async hub({ server, prompt }) {
    const original = fetch;
    globalThis.fetch = (url, init) => original(String(url).replace('https://huggingface.co', server), init);
    const logits = await logitsOf({ repo: 'owner/name' }, { backend: 'cpu' }, prompt);
    return { logits, cachedBytes: await weft.cacheSize() };
  },

  async clear() {
    await weft.clearCache();
    return weft.cacheSize();
  },

  async gpu({ folder, prompt }) {
    if (!globalThis.Deno) {
      const { create, globals } = await import('webgpu');
      Object.assign(globalThis, globals);
      globalThis.navigator ??= {};
      navigator.gpu = create([]);
    }
    const found = { square: await square(), logits: await logitsOf(folder, {}, prompt) };
    delete navigator.gpu;
    return found;
  },

  async chat({ folder, messages }) {
    const model = await loadModel(folder, { backend: 'auto' });
    const { text } = await collect(model.chat(messages, { maxTokens: 8, temperature: 0 }));
    return { backend: model.info.backend, text };
  },
};

console.log(JSON.stringify(await JOBS[process.argv[2]](JSON.parse(process.argv[3]))));
