// Times an exported model as an app would run it: tensors from the CPU in, and tensors on the CPU out.
import { ortFeeds, readCases } from '../../scripts/onnx/cases.mjs';
import { once, time, unit } from './measure.mjs';

/** @typedef {Pick<typeof import('onnxruntime-common'), 'env' | 'InferenceSession' | 'Tensor'>} Ort */
/** @typedef {{ set: string, name: string, threads?: number }} Size */

const WITNESS_LENGTH = 256;
/** A model that allows a larger error has no values that two engines must share. */
const WITNESSED_ERROR = 1e-3;

/** @param {Size} size */
async function caseOf({ set, name }) {
  const found = (await readCases('/cache', set)).find((it) => it.name === name);
  if (!found) throw new Error(`there is no case ${name}`);
  return found;
}

/** @param {Ort} ort @param {import('../../scripts/onnx/cases.mjs').Case} it @param {number} [threads] */
function open({ env, InferenceSession }, { model, external, outputs, feeds }, threads) {
  env.wasm.numThreads = threads;
  env.webgpu.powerPreference = 'high-performance';
  const isDecoder = outputs.length > 3 && Object.keys(feeds).length > 3;
  return InferenceSession.create(String(model), {
    executionProviders: [threads ? 'wasm' : 'webgpu'],
    externalData: external.map((path) => ({ path, data: new URL(path, new URL(String(model), location.href)).href })),
    preferredOutputLocation: isDecoder && !threads ? 'gpu-buffer' : 'cpu',
  });
}

/**
 * A decoder is fed its own cache, which stays on the GPU and is a token longer at each call. So no shape comes twice.
 * @param {Ort} ort @param {import('onnxruntime-common').InferenceSession} session
 * @param {Record<string, import('onnxruntime-common').Tensor>} feeds @param {boolean} grows
 */
async function call(ort, session, feeds, grows) {
  const [[, mask, ...pasts], [first, ...presents]] = [session.inputNames, session.outputNames];
  const outputs = await session.run(feeds);
  const values = /** @type {Float32Array} */ (await outputs[first].getData(true));
  for (const [nth, present] of presents.entries()) {
    (grows ? feeds[pasts[nth]] : outputs[present]).dispose();
    if (grows) feeds[pasts[nth]] = outputs[present];
  }
  if (grows) feeds[mask] = new ort.Tensor(new BigInt64Array(feeds[mask].size + 1).fill(1n), [1, feeds[mask].size + 1]);
  return values;
}

/** @param {Ort} ort @param {Size} size */
export async function steady(ort, size) {
  const it = await caseOf(size);
  const [session, feeds, grows] = [
    await open(ort, it, size.threads),
    ortFeeds(ort, it.feeds),
    it.name.endsWith('step'),
  ];
  try {
    const values = await call(ort, session, feeds, grows);
    const step = Math.ceil(values.length / WITNESS_LENGTH);
    const witness =
      (it.error ?? 0) > WITNESSED_ERROR ? undefined : unit(values.filter((_, index) => index % step === 0));
    return {
      samples: await time(
        () => call(ort, session, feeds, grows),
        (ms) => ms,
      ),
      witness,
    };
  } finally {
    await session.release();
  }
}

/** Counts the fetching of the engine's wasm and of the model, from this machine. @param {() => Promise<Ort>} load @param {Size} size */
export async function first(load, size) {
  const it = await caseOf(size);
  const work = async () => {
    const ort = await load();
    await call(ort, await open(ort, it), ortFeeds(ort, it.feeds), false);
  };
  return { samples: [await once(work)] };
}
