// Transformers.js on onnxruntime-web's WebGPU.
import { time } from './measure.mjs';
import { mixedTexts } from './problems.mjs';

const ONNXRUNTIME = new URL('/peers/onnxruntime-web/dist/', location.href);
/** It has no batching of its own. These are of texts of like lengths, as Weft's are. */
const BATCH = 128;

async function library() {
  const code = await (await fetch('/cache/tools/transformers.js/package/dist/transformers.web.js')).text();
  const linked = code.replace(/from "onnxruntime-(common|web\/webgpu)"/g, `from "${ONNXRUNTIME}ort.webgpu.min.mjs"`);
  return import(URL.createObjectURL(new Blob([linked], { type: 'text/javascript' })));
}

/** @param {{ repos: string[], texts: number }} size */
export async function embedMany(size) {
  const [{ env, pipeline }, texts] = [await library(), await mixedTexts(size.texts)];
  Object.assign(env, {
    allowLocalModels: true,
    allowRemoteModels: false,
    localModelPath: '/models/',
    useBrowserCache: false,
  });
  env.backends.onnx.wasm.wasmPaths = ONNXRUNTIME.href;
  const embed = await pipeline('feature-extraction', size.repos[1], { device: 'webgpu', dtype: 'fp32' });
  const options = { pooling: 'mean', normalize: true };
  const work = async () => {
    const sorted = texts.toSorted((a, b) => a.length - b.length);
    while (sorted.length > 0) await embed(sorted.splice(0, BATCH), options);
  };
  return { samples: await time(work, (ms) => ms), witness: [...(await embed(texts[0], options)).data] };
}
